"""`cycle check` with a warm index, on a closed task that changed 1,000 of 5,000 files, 200 of them in a zone."""

import json

from rig import ANSWERS, Rig, Row

ZONES = """version: 1
zones:
  - {id: schema, risk: high, owner: dev@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: dev@example.com, paths: [src/billing/**], default_policy: read-only}
  - {id: secrets, risk: high, owner: dev@example.com, paths: ['**/.env'], secrets: true}
"""
FOLDERS = ["src/billing", "src/api", "src/web", "lib", "tests"]


def measure(rig: Rig) -> list[Row]:
    dev = rig.clone("dev")
    files = [dev / FOLDERS[n % len(FOLDERS)] / f"part{n % 97}" / f"file{n}.rs" for n in range(5000)]
    for file in files:
        rig.write(file, f"// {file.name}\n")
    rig.write(dev / ".zones/zones.yml", ZONES)
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(dev, "Begin")
    rig.run(dev, "git", "push", "--quiet", "origin", "main")

    rig.run(dev, "git", "switch", "--quiet", "--create", "work")
    rig.run(dev, "cycle", "start", "Rename a type", "--here", "--zone", "billing:write", *ANSWERS)
    for file in files[:1000]:
        rig.write(file, f"// {file.name}, changed\n")
    rig.run(dev, "cycle", "verify", "--close")
    rig.commit(dev, "Rename a type")
    rig.run(dev, "git", "push", "--quiet", "origin", "work")
    rig.run(dev, "cycle", "sync")

    ci = rig.clone("ci", "--branch", "work")
    check = ["cycle", "check", "--base", "origin/main"]
    report = json.loads(rig.run(ci, *check, "--json"))
    assert report["files"] >= 1000 and report["zones"] == ["billing"] and report["tasks"], report
    diff = rig.time(ci, "git", "diff", "--name-status", "origin/main...HEAD")
    fetch = rig.time(ci, "git", "fetch", "--quiet", "origin", "+refs/cycle/*:refs/cycle-remotes/origin/*")
    budget = diff + diff + diff + fetch
    return [
        Row("`check`", rig.time(ci, *check), "3 × `git diff --name-status` + `git fetch`", budget, 1),
        Row("`check --offline`", rig.time(ci, *check, "--offline"), "`git diff --name-status`", diff),
    ]
