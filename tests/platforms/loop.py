"""Runs the main loop with one binary: init, start, the hook, containment, close, sync and check, in two clones.

It needs Python and git, and runs on any system. With `--wine`, it runs a Windows binary with the git in that folder.
"""

import argparse
import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ANSWERS = ["--goal", "It works", "--non-goals", "Nothing else", "--criteria", "A test passes"]
ZONES = """version: 1
zones:
  - {id: schema, risk: high, owner: owner@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: secrets, risk: high, owner: owner@example.com, paths: ['**/.env'], secrets: true}
"""
SCHEMA = "migrations/0001_init.sql"


@dataclass(frozen=True)
class System:
    """How programs are started. `wine` is the folder of a Windows git."""

    binary: Path
    wine: Path | None

    @property
    def is_windows(self) -> bool:
        return self.wine is not None or os.name == "nt"

    def spelled(self, path: Path) -> str:
        return "Z:" + str(path).replace("/", "\\") if self.wine else str(path)


class Clone:
    """One user's clone. Its checkouts have CRLF line ends, as is usual on Windows."""

    def __init__(self, system: System, root: Path, name: str, url: str) -> None:
        self.system, self.dir, home = system, root, root / f"home of {name}"
        home.mkdir()
        settings = f"[user]\nname = {name}\nemail = {name}@example.com\n[init]\ndefaultBranch = main\n"
        # Pushing over `git://` hangs on Windows with a side band.
        (home / ".gitconfig").write_text(settings + "[core]\nautocrlf = true\n[sendpack]\nsideband = false\n")
        kept = ("PATH", "PATHEXT", "SYSTEMROOT", "TEMP", "WINEPREFIX", "WINEDLLOVERRIDES")
        self.env = {key: os.environ[key] for key in kept if key in os.environ}
        self.env["PATH"] = f"{system.binary.parent}{os.pathsep}{self.env['PATH']}"
        self.env |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "CYCLE_HOME": system.spelled(home / "keys")}
        if system.wine:
            folders = ";".join(system.spelled(folder) for folder in (system.wine, system.binary.parent))
            self.env |= {"WINEPATH": folders, "WINEDEBUG": "-all", "LANG": "C.UTF-8"}
            self.env["GIT_CONFIG_GLOBAL"] = system.spelled(home / ".gitconfig")
        self.git("clone", "--quiet", url, f"clone of {name}")
        self.dir = root / f"clone of {name}"

    def run(self, command: list[str], stdin: str = "", status: int = 0) -> str:
        # Not a pipe: wine's server would keep it open.
        with tempfile.TemporaryFile() as output:
            streams = {"input": stdin.encode(), "stdout": output, "stderr": output}
            done = subprocess.run(command, cwd=self.dir, env=self.env, timeout=120, check=False, **streams)
            output.seek(0)
            said = output.read().decode(errors="replace")
        assert done.returncode == status, f"{command} {stdin} exited {done.returncode}:\n{said}"
        return said

    def git(self, *arguments: str) -> str:
        return self.run([*(["wine", str(self.system.wine / "git.exe")] if self.system.wine else ["git"]), *arguments])

    def cycle(self, *arguments: str, stdin: str = "", status: int = 0) -> str:
        before = ["wine"] if self.system.wine else []
        return self.run([*before, str(self.system.binary), *arguments], stdin, status)

    def facts(self, *arguments: str) -> dict:
        said = self.cycle("--json", *arguments)
        return json.JSONDecoder().raw_decode(said, said.index("{"))[0]

    def write(self, path: str, text: str) -> None:
        (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / path).write_bytes(text.replace("\n", "\r\n").encode())

    def push(self, message: str, branch: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        self.git("push", "--quiet", "--no-verify", "origin", f"HEAD:refs/heads/{branch}")
        self.cycle("sync")

    def hook(self, tool: str, arguments: dict, status: int = 0, event: str = "PreToolUse", call: str = "") -> str:
        payload = {"session_id": "s", "cwd": self.system.spelled(self.dir), "hook_event_name": event}
        payload |= {"tool_name": tool, "tool_input": arguments, "tool_use_id": call or str(uuid.uuid4())}
        return self.cycle("hook", "--harness", "claude-code", stdin=json.dumps(payload), status=status)

    @contextlib.contextmanager
    def command(self, told: str) -> Iterator[None]:
        """A PowerShell command whose text shows nothing. `told` must be in the hook's report, or else it has none."""
        arguments, call = {"command": "& $script"}, str(uuid.uuid4())
        self.hook("PowerShell", arguments, call=call)
        yield
        report = self.hook("PowerShell", arguments, event="PostToolUse", call=call)
        assert told in report if told else not report, report


@contextlib.contextmanager
def remote(root: Path) -> Iterator[str]:
    """A bare repository, served on loopback."""
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", root / "shop.git"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    programs = subprocess.run(["git", "--exec-path"], capture_output=True, text=True, check=True).stdout.strip()
    options = ["--listen=127.0.0.1", f"--port={port}", f"--base-path={root}", "--export-all", "--enable=receive-pack"]
    with subprocess.Popen([shutil.which("git-daemon", path=programs), *options]) as daemon:
        try:
            time.sleep(1)
            yield f"git://127.0.0.1:{port}/shop.git"
        finally:
            daemon.terminate()


def spellings(dev: Clone) -> list[str]:
    """Ways to name a file in the closed zone."""
    path = dev.system.spelled(dev.dir / SCHEMA)
    on_windows = [path.upper(), path.lower(), path.replace("\\", "/"), "\\\\?\\" + path, path[2:], path + "::$DATA"]
    on_windows += [r"src\..\migrations\new.sql", r"migrations.\new.sql", r"migrations::$INDEX_ALLOCATION\new.sql"]
    on_windows += ["/" + path.replace(":", "", 1).replace("\\", "/")]
    return [path, SCHEMA, *(on_windows if dev.system.is_windows else [])]


def is_guarded(dev: Clone) -> None:
    for path in spellings(dev):
        assert "zone schema" in dev.hook("Write", {"file_path": path, "content": ""}, 2), path
    assert "zone secrets" in dev.hook("PowerShell", {"command": f"type '{dev.system.spelled(dev.dir / '.env')}'"}, 2)
    assert "zone secrets" in dev.hook("Bash", {"command": "grep -r KEY ."}, 2)
    assert "zone schema" in dev.hook("PowerShell", {"command": r"Remove-Item migrations\0001_init.sql"}, 2)
    dev.hook("PowerShell", {"command": "git status > NUL"})
    if dev.system.is_windows:
        drive, rest = dev.system.spelled(dev.dir / SCHEMA).replace("\\", "/").split(":")
        assert "zone schema" in dev.hook("Bash", {"command": f"rm '/{drive.lower()}{rest}'"}, 2)

    original = (dev.dir / SCHEMA).read_bytes()
    with dev.command("reverted"):
        dev.write(SCHEMA, "DROP TABLE invoices;\n")
        dev.write("migrations/old/0002.sql", "New\n")
    assert (dev.dir / SCHEMA).read_bytes() == original and not (dev.dir / "migrations/old/0002.sql").exists()
    with dev.command("reverted"):
        (dev.dir / SCHEMA).unlink()
    assert (dev.dir / SCHEMA).read_bytes() == original
    folder = [("migrations", "Migrations")] if dev.system.is_windows else []
    for old, new in [(SCHEMA, "migrations/0001_INIT.sql"), *folder]:
        with dev.command("reverted"):
            (dev.dir / old).rename(dev.dir / new)
        assert (dev.dir / SCHEMA).read_bytes() == original
        assert "migrations" in os.listdir(dev.dir) and "0001_init.sql" in os.listdir(dev.dir / "migrations")
    assert "migrations/old/0002.sql" in dev.cycle("reverted")
    with dev.command(""):
        dev.write("src/due/dates.py", "print('due')\n")


def loses_its_index(dev: Clone, task: str) -> None:
    """The index is built again, though a waiting command has the old one open."""
    index = dev.dir / ".git/cycle/index.sqlite"
    with contextlib.closing(sqlite3.connect(index)) as database, database:
        database.execute("DELETE FROM meta")
    assert task in dev.cycle("list", "--all")


def loop(system: System, root: Path, url: str) -> None:
    owner = Clone(system, root, "owner", url)
    for path, text in {SCHEMA: "CREATE TABLE invoices;\n", ".zones/zones.yml": ZONES, ".gitignore": ".env\n"}.items():
        owner.write(path, text)
    assert ".claude/settings.json" in owner.facts("init", "--yes", "--harness", "all")["written"]
    owner.push("Set up cycle", "main")

    dev = Clone(system, root, "dev", url)
    assert b"\r\n" in (dev.dir / ".zones/board.json").read_bytes()
    fingerprint = dev.facts("pair")["fingerprint"]
    owner.cycle("sync")
    owner.cycle("members", "add", "dev@example.com", "--key", fingerprint, "--yes")
    owner.cycle("sync")
    dev.cycle("sync")
    # Nothing is written again for its line ends.
    assert dev.facts("init", "--yes")["written"] == []

    dev.write("src/.env", "KEY=1\n")
    dev.write(".env", "KEY=1\n")
    assert "no task" in dev.hook("Write", {"file_path": "src/a.py", "content": ""}, 2)
    task = dev.facts("start", "Due dates", *ANSWERS)["id"]
    is_guarded(dev)

    request = dev.facts("request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None")["id"]
    dev.cycle("sync")
    with ThreadPoolExecutor() as background:
        waiting = background.submit(dev.cycle, "wait")
        time.sleep(2)
        loses_its_index(dev, task)
        owner.cycle("approve", request, "--sync")
        assert "Approved" in waiting.result()
    dev.hook("Write", {"file_path": system.spelled(dev.dir / "migrations/0002_due.sql"), "content": ""})
    dev.write("migrations/0002_due.sql", "ALTER TABLE invoices ADD due date;\n")
    dev.cycle("verify", "--close")
    record = (dev.dir / f".zones/audit/{task}.md").read_text(encoding="utf-8")
    wanted = ("`migrations/0002_due.sql` (A)", "declaration_matches: true", "exceptions: 2", "Containment put back")
    assert all(part in record for part in wanted), record
    dev.push("Add due dates", "work")
    dev.cycle("fsck")
    assert "denies a test write" in dev.cycle("doctor")

    ci = Clone(system, root, "ci", url)
    assert task in ci.cycle("check", "--base", "origin/main", "--head", "origin/work")
    dev.write(SCHEMA, "DROP TABLE invoices;\n")
    dev.push("Slip one in", "work")
    ci.git("fetch", "--quiet")
    assert SCHEMA in ci.cycle("check", "--base", "origin/main", "--head", "origin/work", status=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--wine", type=Path, metavar="FOLDER", help="the folder of git.exe")
    arguments = parser.parse_args()
    system = System(arguments.binary.resolve(), arguments.wine and arguments.wine.resolve())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, remote(Path(folder)) as url:
        loop(system, Path(folder), url)
    print(f"the main loop holds with {arguments.binary}")


if __name__ == "__main__":
    main()
