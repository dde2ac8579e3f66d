"""Times cycle against plain baselines, and prints a Markdown table. Needs git and hyperfine.

Every other module in this folder but rig.py is a scenario, with `def measure(rig: Rig) -> list[Row]`.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from rig import Rig, Row, Timing  # noqa: E402

HERE = Path(__file__).resolve().parent


def shown(timing: Timing) -> str:
    return f"{timing.median * 1000:.1f} ({timing.least * 1000:.1f})"


def line(row: Row) -> str:
    ratio = row.time.median / row.baseline_time.median
    target = "" if row.limit is None else f"{row.limit:g}, {'met' if ratio <= row.limit else 'missed'}"
    return f"| {row.what} | {shown(row.time)} | {row.baseline} | {shown(row.baseline_time)} | {ratio:.2f} | {target} |"


def main() -> None:
    known = sorted(path.stem for path in HERE.glob("*.py") if path.stem not in ("rig", "run"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=HERE.parents[1] / "target/release/cycle", help="the binary to time")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(known)} (default: all)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.scenarios if name not in known]:
        parser.error(f"there is no scenario {unknown[0]}: use {', '.join(known)}")
    if not arguments.bin.is_file():
        parser.error(f"{arguments.bin} is missing: run cargo build --release, or pass --bin")
    if shutil.which("hyperfine") is None:
        parser.error("hyperfine is not on PATH: install it")

    print("| Case | ms: median (least) | Baseline | ms: median (least) | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in arguments.scenarios or known:
        with tempfile.TemporaryDirectory(prefix="cycle-bench-") as folder:
            for row in importlib.import_module(name).measure(Rig(Path(folder).resolve(), arguments.bin.resolve())):
                print(line(row), flush=True)


if __name__ == "__main__":
    main()
