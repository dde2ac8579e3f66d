"""The hook in governance, in a tree of 100,000 files: one file-tool decision, and the two calls around a shell command."""

import json
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from rig import ANSWERS, Rig, Row, Timing

HOOK = ["cycle", "hook", "--harness", "claude-code"]
NOTHING = Path(os.devnull)
CASES = {
    "zones of 3 folders, 1,500 files": (["part0/sub0/**", "part1/sub0/**", "part2/sub0/**"], 0.5),
    "a `**/*.pem` zone": (["**/*.pem"], 2),
    "all files zoned": (["**"], 2),
}


def payload(rig: Rig, dev: Path, event: str, tool: str, arguments: dict[str, str]) -> Path:
    file = rig.root / f"{event}-{tool}.json"
    call = {"session_id": "s", "cwd": str(dev), "tool_name": tool, "tool_input": arguments, "tool_use_id": "1"}
    rig.write(file, json.dumps({"hook_event_name": event, **call}))
    return file


def zones(patterns: list[str]) -> str:
    zone = f"{{id: closed, risk: high, owner: dev@example.com, paths: {json.dumps(patterns)}, default_policy: read-only}}"
    return f"version: 1\nzones:\n  - {zone}\n"


def in_turn(rig: Rig, dev: Path, runs: int, *commands: tuple[list[str], Path]) -> list[Timing]:
    """Times commands one after the other, each with its standard input, which hyperfine cannot do."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(3 + runs):
        for (command, stdin), seconds in zip(commands, times):
            program = shutil.which(command[0], path=rig.env["PATH"])
            with stdin.open("rb") as file:
                start = time.perf_counter()
                subprocess.run(
                    command, executable=program, cwd=dev, env=rig.env, stdin=file, stdout=subprocess.DEVNULL, check=True
                )
                seconds.append(time.perf_counter() - start)
    return [Timing(statistics.median(seconds[3:]), min(seconds[3:])) for seconds in times]


def measure(rig: Rig) -> list[Row]:
    dev = rig.clone("dev")
    for n in range(100_000):
        rig.write(dev / f"part{n % 20}/sub{n // 20 % 10}/leaf{n // 200 % 25}/file{n}.rs", f"// {n % 100}\n")
    probe = dev / "part0/sub0/key.pem"
    rig.write(probe, "key\n")
    rig.write(dev / ".zones/zones.yml", zones(["part0/sub0/**"]))
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(dev, "Begin")
    rig.run(dev, "cycle", "start", "Rename a type", "--here", *ANSWERS)
    # Until its index is a second newer than the files, git reads each one.
    time.sleep(1)
    rig.run(dev, "git", "status")

    write = payload(rig, dev, "PreToolUse", "Write", {"file_path": str(dev / "part9/new.rs"), "content": "x"})
    decision, head = in_turn(rig, dev, 200, (HOOK, write), (["git", "rev-parse", "HEAD"], NOTHING))
    rows = [Row("a file-tool decision", decision, "`git rev-parse HEAD`", head, 2)]

    pre, post = (payload(rig, dev, event, "Bash", {"command": "make test"}) for event in ("PreToolUse", "PostToolUse"))
    for name, (patterns, limit) in CASES.items():
        rig.write(dev / ".zones/zones.yml", zones(patterns))
        rig.run(dev, "cycle", "zones", "publish", "--yes")
        before, after, status = in_turn(rig, dev, 10, (HOOK, pre), (HOOK, post), (["git", "status"], NOTHING))
        rig.run(dev, *HOOK, stdin=pre.read_text(encoding="utf-8"))
        rig.write(probe, "changed\n")
        told = rig.run(dev, *HOOK, stdin=post.read_text(encoding="utf-8"))
        assert "cycle reverted" in told and probe.read_text(encoding="utf-8") == "key\n", told
        rows.append(Row(f"around a command: {name}", before + after, "`git status`", status, limit))
    return rows
