"""The first command in a clone with no index, against one core that only checks the same signatures."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import boards
from rig import Rig, Row, Timing

MEMORY_MIB = 512


def rebuild(board: boards.Board) -> tuple[float, int]:
    """Its seconds, and its peak resident memory in MiB."""
    for file in (board.dev / ".git/cycle").glob("index.sqlite*"):
        file.unlink()
    began = time.perf_counter()
    process = subprocess.Popen(["cycle", "status"], cwd=board.dev, env=board.rig.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return seconds, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def measure(rig: Rig) -> Iterator[Row]:
    for board in boards.each(rig):
        took, verified, peak = [], [], 0
        for _ in range(3 if board.tasks <= 10_000 else 1):
            seconds, memory = rebuild(board)
            baseline = json.loads(board.rig.run(board.dev, "generator", "verify"))
            assert baseline["signatures"] == board.events
            took.append(seconds)
            verified.append(baseline["seconds"])
            peak = max(peak, memory)
        counts = json.loads(board.rig.run(board.dev, "cycle", "status", "--json"))["counts"]
        assert sum(counts.values()) == board.tasks
        what = f"{board.tasks:,} tasks: {peak} MiB of {MEMORY_MIB}, {'met' if peak <= MEMORY_MIB else 'missed'}"
        yield Row(what, Timing.of(took), f"{board.events:,} signatures", Timing.of(verified), 1.5)
