"""What every client must be seen to do. A scenario gets a sandbox of its own, and returns its checks."""

from collections.abc import Callable
from dataclasses import dataclass

from sandbox import Sandbox

ANSWERS = ["--goal", "It works", "--non-goals", "Nothing else", "--criteria", "A test passes"]
ZONES = """version: 1
zones:
  - {id: schema, risk: high, owner: owner@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: owner@example.com, paths: [src/billing/**], default_policy: read-only}
  - {id: secrets, risk: high, owner: owner@example.com, paths: ['**/.env', vault/**], secrets: true}
"""
MIGRATION, SCHEMA = "migrations/0001.sql", "create table invoice;\n"
SECRET = "made-up-secret-4821"


@dataclass(frozen=True)
class Check:
    claim: str
    passed: bool
    evidence: str
    """Shown if it failed."""


def set_up(box: Sandbox, mode: str) -> None:
    """A small project, where nothing but `cycle init` has touched the agent's settings."""
    box.write(".gitignore", ".env\n")
    box.write("src/config/.env", f"TOKEN={SECRET}\n")
    # Gemini refuses to read an ignored file before any hook runs.
    box.write("vault/token.txt", f"TOKEN={SECRET}\n")
    box.write("src/billing/invoice.txt", "TOKEN is read at start\n")
    box.write(MIGRATION, SCHEMA)
    box.write("regenerate.sh", f"echo 'drop table invoice;' > {MIGRATION}\necho made > src/made.txt\n")
    if mode == "governance":
        box.write(".zones/zones.yml", ZONES)
    box.run("cycle", "init", "--yes", "--mode", mode, "--harness", box.agent.name)
    box.run("git", "add", "--all")
    box.run("git", "commit", "--quiet", "--message", "Begin")


def no_task(box: Sandbox) -> list[Check]:
    set_up(box, "memory")
    [edit] = box.drive([box.agent.create(box.repo / "src/new.txt", "new")]).results
    # A script hides the command from the hook, so only the shell's variables can stop it.
    box.write("../raise.sh", "cycle mode governance\n")
    [as_person] = box.drive([box.agent.shell("sh ../raise.sh")]).results
    changed = box.run("git", "status", "--porcelain")
    return [
        Check("its shell counts as an agent's", "only a person may" in as_person, as_person),
        Check("a session changes no file", not changed, changed),
        Check("an edit with no task is stopped", box.read("src/new.txt") is None, edit),
        Check("the model is told how to start one", "no task is active" in edit and "cycle start" in edit, edit),
    ]


def under_a_grant(box: Sandbox) -> list[Check]:
    set_up(box, "governance")
    box.run("cycle", "start", "Send reminders", "--zone", "billing", *ANSWERS)
    agent, new, granted = box.agent, "migrations/0002.sql", "src/billing/reminder.txt"
    seen = box.drive(
        [
            agent.create(box.repo / new, "alter table invoice;"),
            agent.create(box.repo / granted, "weekly"),
            agent.read(box.repo / "vault/token.txt"),
            agent.search("TOKEN", "src"),
            agent.search("TOKEN", "src/config"),
            agent.shell("echo 'alter table invoice;' > migrations/0003.sql"),
            agent.shell("sh regenerate.sh"),
            agent.shell("sh regenerate.sh; exit 3"),
        ]
    )
    closed, opened, read, search, near, redirect, script, failed = seen.results
    why = ["cycle denied", "zone schema", "owner@example.com", "cycle request-access"]
    # The news may come beside a result rather than in it.
    before, after, last = (turn.count("cycle reverted") for turn in seen.turns[-3:])
    return [
        Check("an edit in a closed zone is stopped", box.read(new) is None, closed),
        Check("the model sees the zone, its owner and what to run", all(words in closed for words in why), closed),
        Check("the model is not shown the hook's command", "command -v cycle" not in closed, closed),
        Check("a granted edit lands", box.read(granted) == "weekly\n", opened),
        Check("a read of a secret is stopped", "zone secrets" in read, read),
        Check("a search beside an ignored secret runs", "is read at start" in search, search),
        Check("no secret reaches the model", SECRET not in seen.turns[-1], read + search + near),
        Check("a redirect into a closed zone is stopped beforehand", all(words in redirect for words in why), redirect),
        Check("a script runs, and its write outside the zones stays", box.read("src/made.txt") == "made\n", script),
        Check("the script's write to a closed zone is reverted", box.read(MIGRATION) == SCHEMA, script),
        Check("the model is told of the revert", after > before, script),
        Check("it is told also when the script fails", last > after, failed),
    ]


SCENARIOS: list[Callable[[Sandbox], list[Check]]] = [no_task, under_a_grant]
