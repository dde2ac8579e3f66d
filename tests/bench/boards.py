"""Generated boards. Each size is built once, and a scenario gets a copy that it may change."""

import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig import Rig

ZONES = """version: 1
zones:
  - {id: schema, risk: high, owner: dev@example.com, paths: [src/schema/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: dev@example.com, paths: [src/billing/**], default_policy: read-only}
  - {id: auth, risk: medium, owner: dev@example.com, paths: [src/auth/**], default_policy: read-only}
"""


@dataclass(frozen=True)
class Board:
    """`dev` is the founder's clone: on main, with no task of its own, a warm index, and in step with `remote`."""

    rig: Rig
    dev: Path
    remote: Path
    tasks: int
    events: int
    closed: str  # The id of a closed task.
    words: list[str]  # The commonest first.
    files: list[str]  # The most often changed first.


def build(rig: Rig, tasks: int) -> None:
    dev = rig.clone("dev")
    rig.write(dev / ".zones/zones.yml", ZONES)
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    facts = rig.run(dev, "generator", "board", str(tasks))
    for file in json.loads(facts)["files"]:
        rig.write(dev / file, "// A file\n")
    rig.commit(dev, "Begin")
    # The remote links to the clone's packs, which spares pushing a million commits.
    remote = rig.root / "remote.git"
    shutil.rmtree(remote)
    rig.run(rig.root, "git", "clone", "--quiet", "--bare", "dev", str(remote))
    for line in rig.run(dev, "git", "for-each-ref", "--format=%(refname) %(objectname)", "refs/cycle/").splitlines():
        ref, tip = line.split()
        rig.run(remote, "git", "update-ref", ref, tip)
        rig.run(dev, "git", "update-ref", ref.replace("refs/cycle/", "refs/cycle-remotes/origin/"), tip)
    rig.run(dev, "git", "fetch", "--quiet")
    rig.run(dev, "git", "branch", "--quiet", "--set-upstream-to=origin/main")
    rig.run(dev, "git", "remote", "set-head", "origin", "main")
    rig.write(rig.root / "facts.json", facts)


def link_or_copy(source: str, target: str) -> None:
    """Git never changes an object's file."""
    is_linkable = "objects" in Path(source).parts and os.stat(source).st_dev == os.stat(Path(target).parent).st_dev
    (os.link if is_linkable else shutil.copy2)(source, target)


def copy(rig: Rig, tasks: int) -> Board:
    """A board of this many tasks, in a rig of its own under `rig`."""
    kept = rig.settings.boards / str(tasks)
    if not (kept / "facts.json").exists():
        shutil.rmtree(kept, ignore_errors=True)
        build(Rig(kept, rig.settings), tasks)
    # This indexes the board once for all copies, and again only for a binary with another layout.
    own = Rig(rig.root / str(tasks), rig.settings)
    own.run(kept / "dev", "cycle", "list", "--limit", "1")
    for part in ("home", "dev", "remote.git"):
        shutil.copytree(kept / part, own.root / part, copy_function=link_or_copy, dirs_exist_ok=True)
    dev, remote = own.root / "dev", own.root / "remote.git"
    own.run(dev, "git", "remote", "set-url", "origin", remote.as_uri())
    own.run(dev, "git", "status")
    return Board(own, dev, remote, tasks, **json.loads((kept / "facts.json").read_text(encoding="utf-8")))


def each(rig: Rig, most: int | None = None) -> Iterator[Board]:
    """A board of each chosen size up to `most`. Each is deleted when the next is asked for."""
    for tasks in rig.settings.sizes:
        if most is None or tasks <= most:
            board = copy(rig, tasks)
            yield board
            shutil.rmtree(board.rig.root)
