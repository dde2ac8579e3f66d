//! Every check that can fail. Scripts rely on the names, so one is never changed or reused.

use crate::words::words;

words! {
    Check "a check" {
        Admin = "admin", Admins = "admins", AgentsMarkers = "agents_markers", AlreadyZoned = "already_zoned",
        Alternative = "alternative", AmbiguousId = "ambiguous_id", Anchor = "anchor", Approval = "approval",
        Audit = "audit", Authority = "authority", Baseline = "baseline", Behind = "behind", Block = "block",
        Board = "board", Branch = "branch", Bundle = "bundle", Busy = "busy", Citation = "citation",
        Citations = "citations", Claim = "claim", ClaudeCode = "claude-code", Clock = "clock", Codex = "codex", Confirm = "confirm",
        Content = "content", Copilot = "copilot", Corrupt = "corrupt", Credential = "credential", Criteria = "criteria", Csrf = "csrf",
        CutOut = "cut_out", Decision = "decision", Declined = "declined", Demo = "demo", Denied = "denied", Deploy = "deploy", Dir = "dir",
        Draft = "draft", Email = "email", Event = "event", Events = "events", Evidence = "evidence",
        Expired = "expired", Fault = "fault", Fields = "fields", Files = "files", Filter = "filter", Floor = "floor",
        Format = "format", Git = "git", Goal = "goal", Grant = "grant", GuardChange = "guard_change",
        GuardFile = "guard_file", Guest = "guest", HardwareKey = "hardware_key", Held = "held", History = "history", Hook = "hook", Host = "host",
        Import = "import", Index = "index", Input = "input", Io = "io", Join = "join", Key = "key", Keys = "keys",
        LastAdmin = "last_admin", Lesson = "lesson", Limit = "limit", Locked = "locked", Locks = "locks", Loop = "loop",
        Map = "map", Masked = "masked", Mcp = "mcp", Member = "member", Mode = "mode", Moved = "moved", NoTask = "no_task",
        NonGoals = "non_goals", NotFetched = "not_fetched", Note = "note", Origin = "origin", Overlap = "overlap", Owner = "owner",
        Path = "path", Pattern = "pattern", Person = "person", Playbook = "playbook", Policy = "policy", Port = "port",
        PushRefused = "push_refused", Query = "query", Qwen = "qwen", Random = "random", ReadOnly = "read_only",
        Reason = "reason", Record = "record", Records = "records", Rejected = "rejected", Remote = "remote",
        Removed = "removed", Repository = "repository", Request = "request", Reserved = "reserved", Reset = "reset",
        Reverted = "reverted", Revision = "revision", Route = "route", Secret = "secret", SelfApproval = "self_approval", SetupFile = "setup_file",
        Shallow = "shallow", SignOff = "sign_off", Spike = "spike", SpikeCleanup = "spike_cleanup", SpikeVerify = "spike_verify",
        State = "state", Subject = "subject", Switch = "switch", Symlink = "symlink", Task = "task", Timeout = "timeout", Title = "title",
        Token = "token", Tools = "tools", Topic = "topic", Ttl = "ttl", TwoBoards = "two_boards",
        UnknownId = "unknown_id", Unobserved = "unobserved", Unreadable = "unreadable", Usage = "usage", Void = "void",
        Waiting = "waiting", Windsurf = "windsurf", WorkTree = "work_tree", Zone = "zone", ZoneMap = "zone_map",
        Zones = "zones",
    }
}
