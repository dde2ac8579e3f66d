"""What masking adds to the hook's call after a tool. The control is a payload of the same size that has no result."""

import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from hook import HOOK
from rig import ANSWERS, HEAD, Rig, Row, Timing

SECRETS = [f"made-up-{hashlib.sha256(bytes([n])).hexdigest()[:32]}" for n in range(100)]
ZONES = "version: 1\nzones:\n  - {id: secrets, paths: ['**/.env'], risk: high, owner: dev@example.com, secrets: true}\n"
SIZES = (30_000, 300_000, 3_000_000)


def output(size: int) -> str:
    """A test's log, with one secret in each 300 bytes."""
    values = (SECRETS[n // 5 % 100] if n % 5 == 0 else "x" * 40 for n in range(size // 50))
    return "".join(f"test {n} passed: {value} ok\n" for n, value in enumerate(values))[:size]


def payload(rig: Rig, dev: Path, key: str, text: str) -> Path:
    file = rig.root / f"{key}.json"
    call = {"session_id": "s", "cwd": str(dev), "hook_event_name": "PostToolUse", "tool_name": "WebFetch"}
    rig.write(file, json.dumps({**call, "tool_input": {}, key: {"result": text}}))
    return file


def measure(rig: Rig) -> Iterator[Row]:
    dev = rig.clone("dev")
    for n in range(500):
        rig.write(dev / f"part{n % 5}/sub{n // 5 % 10}/file{n}.rs", f"// {n}\n")
    rig.write(dev / ".gitignore", ".env\n")
    rig.write(dev / ".env", "".join(f"KEY_{n}={value}\n" for n, value in enumerate(SECRETS)))
    rig.write(dev / ".zones/zones.yml", ZONES)
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(dev, "Begin")
    rig.run(dev, "cycle", "start", "Rename a type", "--here", *ANSWERS)
    # A file that has only just changed is read again on each call.
    time.sleep(0.1)
    smaller: Timing | None = None
    for size in SIZES:
        masked, control = (payload(rig, dev, key, output(size)) for key in ("tool_response", "other"))
        answer = rig.run(dev, *HOOK, stdin=masked.read_text(encoding="utf-8"))
        assert "masked by cycle" in answer and not any(secret in answer for secret in SECRETS)
        slow, quick, head = rig.in_turn(dev, (HOOK, masked), (HOOK, control), HEAD, runs=6_000_000 // size + 20)
        added = Timing(slow.median - quick.median, slow.least - quick.least)
        what = f"masking adds, for {size // 1000:,} KB of output"
        if smaller:
            yield Row(what, added, "the same for a tenth of it", smaller, 11)
        else:
            yield Row(what, added, "`git rev-parse HEAD`", head, 0.5)
        smaller = added
