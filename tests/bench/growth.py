"""How a refused `check` grows with the tasks that touched its file, and `submit` and `sign-off` with the zones."""

import subprocess
import time
from pathlib import Path

from check import ZONES
from rig import ANSWERS, Rig, Row, Timing

FILE, RUNS = "src/billing/rates.rs", 5


def governed(rig: Rig, name: str, zones: str) -> Path:
    repo = rig.root / name
    rig.run(rig.root, "git", "init", "--quiet", "--initial-branch", "main", name)
    rig.run(repo, "git", "config", "user.email", "dev@example.com")
    rig.write(repo / ".zones/zones.yml", zones)
    rig.run(repo, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(repo, "Begin")
    return repo


def refusal(rig: Rig, repo: Path) -> Timing:
    rig.run(repo, "git", "switch", "--quiet", "--force-create", "stranger")
    rig.write(repo / FILE, "// Nobody signed this\n")
    rig.commit(repo, "Change with no task")
    seconds = []
    for _ in range(RUNS):
        began = time.perf_counter()
        done = subprocess.run(["cycle", "check", "--base", "main"], cwd=repo, env=rig.env, capture_output=True, check=False)
        seconds.append(time.perf_counter() - began)
        assert done.returncode == 1 and FILE.encode() in done.stderr, done
    rig.run(repo, "git", "switch", "--quiet", "main")
    return Timing.of(seconds)


def refusals(rig: Rig) -> Row:
    repo, timings = governed(rig, "tasks", ZONES), []
    for number in range(1, 1001):
        rig.run(repo, "cycle", "start", f"Rate {number}", "--here", "--zone", "billing:write", *ANSWERS)
        rig.write(repo / FILE, f"// Version {number}\n")
        rig.run(repo, "cycle", "verify", "--close")
        rig.commit(repo, f"Rate {number}")
        if number in (100, 1000):
            timings.append(refusal(rig, repo))
    return Row("a refusal, after 1,000 tasks changed the file", timings[1], "after 100", timings[0], 10)


def signing(rig: Rig, count: int) -> tuple[Timing, Timing]:
    """`submit` and `sign-off` of four files in each of `count` zones."""
    zones = (f"  - {{id: z{n}, risk: medium, owner: dev@example.com, paths: [z{n}/**]}}\n" for n in range(count))
    repo, submits, sign_offs = governed(rig, f"zones{count}", "version: 1\nzones:\n" + "".join(zones)), [], []
    declared = [word for n in range(count) for word in ("--zone", f"z{n}:write")]
    for run in range(RUNS):
        rig.run(repo, "git", "switch", "--quiet", "--create", f"work{run}", "main")
        rig.run(repo, "cycle", "start", f"Wide {run}", "--here", *declared, *ANSWERS)
        for n in range(count * 4):
            rig.write(repo / f"z{n // 4}/file{n}.rs", f"// {run} {n}\n")
        submits.append(rig.once(repo, ["cycle", "submit"]))
        rig.commit(repo, "Wide")
        sign_offs.append(rig.once(repo, ["cycle", "sign-off", "--yes"]))
    return Timing.of(submits), Timing.of(sign_offs)


def measure(rig: Rig) -> list[Row]:
    few, many = signing(rig, 50), signing(rig, 500)
    return [
        Row("`submit`, with 500 zones", many[0], "with 50", few[0], 10),
        Row("`sign-off`, with 500 zones", many[1], "with 50", few[1], 10),
        refusals(rig),
    ]
