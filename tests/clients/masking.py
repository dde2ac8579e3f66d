"""Secrets in what a tool returns: the model gets a marker in their place."""

from model import Step
from sandbox import Sandbox
from scenarios import ANSWERS, SECRET, Check, set_up

MARKER = "[masked by cycle: zone secrets]"
ENV = '"$PWD/src/config/.env"'


def masks_secrets(box: Sandbox) -> list[Check]:
    set_up(box, "governance")
    box.run("cycle", "start", "Send reminders", *ANSWERS)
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


def masks_long_commands(box: Sandbox) -> list[Check]:
    """Claude Code runs its commands through `cycle mask`. Codex shows no hook the start of a long command's output."""
    if box.agent.name not in ("claude-code", "codex"):
        return []
    set_up(box, "governance")
    box.run("cycle", "start", "Send reminders", *ANSWERS)
    agent = box.agent
    if agent.name == "codex":
        server = Step("exec_command", {"cmd": f"cat {ENV}; sleep 20", "login": False, "yield_time_ms": 1000})
        seen = box.drive([server, agent.shell("true")])
        closed = box.run("cycle", "verify", "--close", "--json")
        return [
            Check("a secret that no hook could mask is reported", "was shown a secret" in seen.turns[-1], seen.results[0]),
            Check("it is in the audit record", "secret_shown" in closed, closed),
        ]
    steps = ["cd src", "pwd; exit 7", "(sleep 1; echo alive; touch ../../late) & echo started", "sleep 2; ls ../../late"]
    _, failed, started, late = box.drive([agent.shell(step) for step in steps]).results
    return [
        Check("its shell keeps its folder and its exit code", "repo/src" in failed and "code 7" in failed, failed),
        Check("a background job does not hold a command up", "started" in started and "alive" not in started, started),
        Check("the job outlives the command", "No such file" not in late, late),
    ]
