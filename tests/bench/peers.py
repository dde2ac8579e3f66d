"""Other tools on the same tasks and tool calls. Here cycle is the baseline, so a ratio is how much longer a peer takes."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boards
from hook import HOOK, payload
from rig import ANSWERS, NOTHING, Rig, Row, Timing

MOST_TASKS = 10_000
BACKLOG, SAFETY_NET = "1.52.0", "2.4.5"
# A peer is run this often, or until it has taken this many seconds.
RUNS, SECONDS = 20, 2
TITLE = "Send reminders for overdue invoices"

Task = dict[str, Any]


def install(rig: Rig) -> tuple[str, str]:
    """The programs of Backlog.md and cc-safety-net. They are kept beside the boards, and no install script is run."""
    for program, package in (("task", "taskwarrior"), ("npm", "npm")):
        if shutil.which(program) is None:
            raise SystemExit(f"{program} is not on PATH: install it, as with `apt-get install {package}`")
    folder = rig.settings.boards / f"peers-{BACKLOG}-{SAFETY_NET}"
    if not (folder / "package-lock.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        # npm needs the caller's own settings to reach its registry.
        npm = Rig(rig.root / "npm", rig.settings)
        npm.env = dict(os.environ)
        packages = (f"backlog.md@{BACKLOG}", f"cc-safety-net@{SAFETY_NET}")
        npm.run(folder, "npm", "install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", *packages)
    # The native program, which spares Backlog.md the start of Node.
    native = next(folder.glob("node_modules/backlog.md-*/backlog"), None)
    if native is None:
        raise SystemExit(f"Backlog.md has no program for this platform in {folder}")
    return str(native), str(folder / "node_modules/.bin/cc-safety-net")


def is_open(task: Task) -> bool:
    return task["state"].lower() not in ("done", "canceled")


def description(task: Task) -> str:
    return "\n\n".join(filter(None, [task["goal"], task["non_goals"]]))


def fill_taskwarrior(rig: Rig, tasks: list[Task]) -> None:
    home, when = rig.root / "home", "20260101T000000Z"
    rig.write(home / ".taskrc", f"data.location={home / '.task'}\nconfirmation=off\nnews.version=2.6.0\n")

    def record(number: int, task: Task) -> Task:
        text = " ".join([description(task), *task["acceptance_criteria"]]).replace("\n", " ").strip()
        status = {"status": "pending"} if is_open(task) else {"status": "completed", "end": when}
        notes = {"annotations": [{"entry": when, "description": text}]} if text else {}
        named = {"uuid": str(uuid.UUID(int=number, version=4)), "description": task["title"], "tags": task["topics"]}
        return {**named, "entry": when, **status, **notes}

    rig.write(home / "tasks.json", json.dumps([record(number, task) for number, task in enumerate(tasks, 1)]))
    rig.run(home, "task", "import", "tasks.json")
    assert rig.run(home, "task", "count").strip() == str(len(tasks))


def fill_backlog(rig: Rig, backlog: str, tasks: list[Task]) -> Path:
    """It has no import, so this writes the files that `backlog task create` would."""
    repo = rig.root / "backlog"
    rig.run(rig.root, "git", "init", "--quiet", repo.name)
    offline = ("--check-branches", "false", "--include-remote", "false")
    rig.run(repo, backlog, "init", "bench", "--defaults", "--integration-mode", "none", *offline)
    for number, task in enumerate(tasks, 1):
        criteria = "".join(f"- [ ] #{n} {text}\n" for n, text in enumerate(task["acceptance_criteria"], 1))
        rig.write(
            repo / f"backlog/tasks/task-{number} - {task['title'].replace(' ', '-')}.md",
            f"---\nid: TASK-{number}\ntitle: {task['title']}\nstatus: {'To Do' if is_open(task) else 'Done'}\n"
            f"assignee: []\ncreated_date: '2026-01-01 00:00'\nlabels: {json.dumps(task['topics'])}\n"
            f"dependencies: []\nordinal: {number}000\n---\n\n## Description\n\n"
            f"<!-- SECTION:DESCRIPTION:BEGIN -->\n{description(task)}\n<!-- SECTION:DESCRIPTION:END -->\n\n"
            f"## Acceptance Criteria\n<!-- AC:BEGIN -->\n{criteria}<!-- AC:END -->\n",
        )
    return repo


def timed(rig: Rig, cwd: Path, command: list[str], expected: str, stdin: Path = NOTHING) -> Timing:
    """The first run checks the output and warms the caches. It counts only if it leaves no time for another."""
    began = time.perf_counter()
    output = rig.run(cwd, *command, stdin=stdin.read_text(encoding="utf-8"))
    first = time.perf_counter() - began
    assert expected in output, (command, output[:500])
    seconds = [rig.once(cwd, command, stdin) for _ in range(min(RUNS, int(SECONDS / first)))]
    return Timing.of(seconds or [first])


def stores(board: boards.Board, backlog: str) -> Iterator[Row]:
    rig, dev = board.rig, board.dev
    tasks = json.loads(rig.run(dev, "cycle", "export", "--format", "json"))["tasks"]
    fill_taskwarrior(rig, tasks)
    repo = fill_backlog(rig, backlog, tasks)
    number, task = [(number, task) for number, task in enumerate(tasks, 1) if is_open(task)][-1]
    word = max(task["title"].split()[1:], key=board.words.index)
    # What is timed, the arguments of cycle, Taskwarrior and Backlog.md, and what each output must hold.
    cases = [
        ("show", ["show", task["id"]], [str(uuid.UUID(int=number, version=4)), "info"], ["task", str(number)], word),
        ("list 50 open", ["list", "--limit", "50"], ["list", "limit:50"], ["task", "list", "-s", "To Do", "--limit", "50"], " the "),
        ("search", ["search", word], [f"/{word}/", "all"], ["search", word], word),
        ("create", ["intake", TITLE], ["add", TITLE], ["task", "create", TITLE], " "),
    ]  # fmt: skip
    taskwarrior = f"Taskwarrior {rig.run(dev, 'task', '--version').strip()}"
    for name, ours, warrior, log, expected in cases:
        peers = {taskwarrior: (dev, ["task", *warrior]), f"Backlog.md {BACKLOG}": (repo, [backlog, *log, "--plain"])}
        for peer, (cwd, command) in peers.items():
            base, took = timed(rig, dev, ["cycle", *ours], expected), timed(rig, cwd, command, expected)
            yield Row(f"{board.tasks:,} tasks: {name}, {peer}", took, f"`cycle {ours[0]}`", base)


def hooks(board: boards.Board, safety_net: str) -> Iterator[Row]:
    rig, dev, peer = board.rig, board.dev, [safety_net, "hook", "-cc"]
    rig.run(dev, "cycle", "start", "Rename a type", "--here", *ANSWERS)
    name = f"{board.tasks:,} tasks: %s, cc-safety-net {SAFETY_NET}"
    destructive = payload(rig, dev, "PreToolUse", "Bash", {"command": "git reset --hard"})
    assert '"deny"' in rig.run(dev, *peer, stdin=destructive.read_text(encoding="utf-8")), "the peer is not judging"

    write = payload(rig, dev, "PreToolUse", "Write", {"file_path": str(dev / board.files[0]), "content": "x"})
    took, base = rig.in_turn(dev, (peer, write), (HOOK, write), runs=10)
    yield Row(name % "a write", took, "`cycle hook`", base)
    pre, post = (payload(rig, dev, event, "Bash", {"command": "make test"}) for event in ("PreToolUse", "PostToolUse"))
    took, before, after = rig.in_turn(dev, (peer, pre), (HOOK, pre), (HOOK, post), runs=10)
    yield Row(name % "a shell command", took, "`cycle hook`, before and after", before + after)


def measure(rig: Rig) -> Iterator[Row]:
    backlog, safety_net = install(rig)
    for board in boards.each(rig, MOST_TASKS):
        yield from stores(board, backlog)
        yield from hooks(board, safety_net)
