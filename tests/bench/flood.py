"""One task with very many events: what it costs to show it, and that it costs the other commands nothing."""

from collections.abc import Iterator

from rig import HEAD, Rig, Row

NOTES = 50_000


def measure(rig: Rig) -> Iterator[Row]:
    dev = rig.clone("dev")
    rig.run(dev, "cycle", "init", "--yes")
    rig.commit(dev, "Begin")
    task = rig.run(dev, "generator", "flood", str(NOTES)).strip()
    assert rig.run(dev, "cycle", "log", task).count("\n") > NOTES
    cases = [
        (f"`show`, a task with {NOTES:,} notes", ["show", task], None),
        ("`search`, a word in that task", ["search", "invoice"], None),
        ("`status`, beside it", ["status"], 3),
        ("`list`, beside it", ["list"], 3),
    ]
    for name, arguments, limit in cases:
        took, head = rig.in_turn(dev, ["cycle", *arguments], HEAD, runs=40 if limit else 3)
        yield Row(name, took, "`git rev-parse HEAD`", head, limit)
