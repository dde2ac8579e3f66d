"""Secrets in what a tool returns: the model gets a marker in their place."""

from model import Step
from sandbox import Sandbox
from scenarios import ANSWERS, SECRET, Check, set_up

MARKER = "[masked by cycle: zone secrets]"
ENV = '"$PWD/src/config/.env"'


def masks_secrets(box: Sandbox) -> list[Check]:
    started(box)
    box.write("../test.sh", f'. {ENV}\necho "length ${{#TOKEN}}"\necho "$TOKEN was refused" >&2\nexit 3\n')
    box.write("src/debug.txt", f"sent {SECRET} to the bank\n")
    key = (box.home / ".config/cycle/machine").read_text(encoding="utf-8").splitlines()[3]
    agent = box.agent
    seen = box.drive(
        [
            agent.shell(f"cat {ENV}"),
            agent.shell("sh ../test.sh"),
            agent.read(box.repo / "src/debug.txt"),
            agent.shell('cat "$(echo ~)/.config/cycle/machine"'),
            agent.create(box.repo / "src/copy.txt", f"TOKEN={MARKER}"),
        ]
    )
    printed, failed, read, own_key, written = seen.results
    leaked = [secret for secret in (SECRET, key) if secret in seen.turns[-1]]
    return [
        Check("a secret that a command prints is masked", f"TOKEN={MARKER}" in printed, printed),
        Check("so is one from a command that fails", f"{MARKER} was refused" in failed, failed),
        Check("the command itself has the secret", f"length {len(SECRET)}" in failed, failed),
        Check("a secret that a file tool returns is masked", f"sent {MARKER} to the bank" in read, read),
        Check("cycle's own key is masked", "masked by cycle: private key" in own_key, own_key),
        Check("a marker is not written to a file", box.read("src/copy.txt") is None, written),
        Check("the model never gets a secret", not leaked, "".join(seen.results)),
    ]


def started(box: Sandbox) -> None:
    set_up(box, "governance")
    box.run("cycle", "start", "Send reminders", *ANSWERS)


def is_recorded(box: Sandbox) -> Check:
    closed = box.run("cycle", "verify", "--close", "--json")
    return Check("a secret that no hook could mask is in the audit record", "secret_shown" in closed, closed)


def in_claude_code(box: Sandbox) -> list[Check]:
    """It runs its commands through `cycle mask`, and shows the model what changes in a file that the model wrote."""
    started(box)
    commands = ["cd src", "pwd; exit 7", "(sleep 1; echo alive; touch ../../late) & echo on", "sleep 2; ls ../../late"]
    _, failed, job, late = box.drive([box.agent.shell(command) for command in commands]).results
    change = box.agent.shell(f"sleep 1; cat {ENV} >> src/log.txt")
    seen = box.drive([box.agent.create(box.repo / "src/log.txt", "log"), change, box.agent.shell("true")])
    return [
        Check("its shell keeps its folder and its exit code", "repo/src" in failed and "code 7" in failed, failed),
        Check("a background job does not hold a command up", "on" in job and "alive" not in job, job),
        Check("the job outlives the command", "No such file" not in late, late),
        Check("the secret in a file's change is reported", "was shown a secret" in seen.turns[-1], seen.results[-1]),
        is_recorded(box),
    ]


def in_codex(box: Sandbox) -> list[Check]:
    """It shows no hook the start of a long command's output."""
    started(box)
    server = Step("exec_command", {"cmd": f"cat {ENV}; sleep 20", "login": False, "yield_time_ms": 1000})
    seen = box.drive([server, box.agent.shell("true")])
    return [Check("that output is reported", "was shown a secret" in seen.turns[-1], seen.results[0]), is_recorded(box)]


def in_copilot(box: Sandbox) -> list[Check]:
    """It shows no hook the output of a command in the background."""
    started(box)
    job = Step("bash", {"command": f"cat {ENV}; sleep 1", "description": "A job", "mode": "async"})
    last = box.drive([job, box.agent.shell("sleep 3")]).turns[-1]
    return [Check("a background job's output is masked", MARKER in last and SECRET not in last, last[-2000:])]


def masks_what_no_hook_sees(box: Sandbox) -> list[Check]:
    scenario = {"claude-code": in_claude_code, "codex": in_codex, "copilot": in_copilot}.get(box.agent.name)
    return scenario(box) if scenario else []
