"""`sync` with 10 new events and a local remote, beside plain git moving the same commits between twin repositories."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import boards
from rig import Rig, Row, Timing

EVENTS = "refs/cycle/*:refs/cycle/*"
# How many events the clone sends, and how many it receives.
CASES = {"10 sent": (10, 0), "10 received": (0, 10), "5 each way": (5, 5)}
WARM_UP, RUNS = 1, 10


class Team:
    """`other` is a second clone of the board. `plain` and `plain_remote` are twins in which only git runs."""

    def __init__(self, board: boards.Board) -> None:
        self.rig, self.dev = board.rig, board.dev
        self.other, self.plain, self.plain_remote = (board.rig.root / name for name in ("other", "plain", "plain.git"))
        shutil.copytree(board.dev, self.other, copy_function=boards.link_or_copy)
        no_index = shutil.ignore_patterns("index.sqlite*", "hooks")
        shutil.copytree(board.dev, self.plain, copy_function=boards.link_or_copy, ignore=no_index)
        shutil.copytree(board.remote, self.plain_remote, copy_function=boards.link_or_copy)
        self.rig.run(self.plain, "git", "remote", "set-url", "origin", self.plain_remote.as_uri())
        self.tasks = self.rig.run(self.dev, "generator", "tasks", str(10 * len(CASES) * (WARM_UP + RUNS))).splitlines()

    def file(self, clone: Path, count: int) -> None:
        self.rig.run(clone, "cycle", "intake", "--from", "-", stdin="\n".join(self.tasks.pop() for _ in range(count)))

    def events(self, repo: Path) -> str:
        return self.rig.run(repo, "git", "for-each-ref", "refs/cycle/")

    def round(self, sent: int, received: int) -> tuple[float, float]:
        """The seconds of one `cycle sync`, and those of `git fetch` and `git push` for the same commits."""
        rig = self.rig
        if received:
            rig.run(self.other, "git", "fetch", "--quiet")
            self.file(self.other, received)
            rig.run(self.other, "git", "push", "--quiet", "--no-verify", "origin", EVENTS)
            rig.run(self.plain_remote, "git", "fetch", "--quiet", str(self.other), EVENTS)
        if sent:
            self.file(self.dev, sent)
        took = rig.once(self.dev, ["cycle", "sync"])
        fetch = rig.once(self.plain, ["git", "fetch", "--quiet"])
        rig.run(self.plain, "git", "fetch", "--quiet", str(self.dev), EVENTS)
        push = rig.once(self.plain, ["git", "push", "--quiet", "origin", EVENTS])
        assert self.events(self.dev) == self.events(rig.root / "remote.git") == self.events(self.plain_remote)
        return took, fetch + push


def measure(rig: Rig) -> Iterator[Row]:
    for board in boards.each(rig):
        team = Team(board)
        # A clone's first sync writes the record of every task.
        board.rig.run(board.dev, "cycle", "sync")
        # A flush would otherwise wait behind those files.
        os.sync()
        for name, counts in CASES.items():
            ours, theirs = zip(*[team.round(*counts) for _ in range(WARM_UP + RUNS)][WARM_UP:])
            took, plain = Timing.of(list(ours)), Timing.of(list(theirs))
            yield Row(f"{board.tasks:,} tasks: {name}", took, "`git fetch`, `git push`", plain, 2)
