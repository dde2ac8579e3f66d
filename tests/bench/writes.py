"""The commands that append one event, and flush it to disk."""

import json
import os
from collections.abc import Iterator

import boards
from rig import ANSWERS, HEAD, Rig, Row

NOTE = "The export retries by itself when a request fails"


def measure(rig: Rig) -> Iterator[Row]:
    for board in boards.each(rig):
        dev, run = board.dev, board.rig.run
        run(dev, "cycle", "start", "Retry the invoice export", "--here", *ANSWERS)
        # A flush would otherwise wait behind the copy of the board.
        os.sync()
        cases = {"`intake`": ["intake", "Send reminders for overdue invoices", *ANSWERS], "`note`": ["note", NOTE]}
        for name, arguments in cases.items():
            took, head = board.rig.in_turn(dev, ["cycle", *arguments], HEAD)
            yield Row(f"{board.tasks:,} tasks: {name}", took, "`git rev-parse HEAD`", head, 6)
        assert NOTE in json.dumps(json.loads(run(dev, "cycle", "show", "--json"))["history"])
