"""What the scenarios share: a sealed scratch folder, and timing whole processes with hyperfine."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ANSWERS = ["--goal", "It works", "--non-goals", "Nothing else", "--criteria", "A test passes"]


@dataclass(frozen=True)
class Timing:
    """Seconds of wall time."""

    median: float
    least: float

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.median + other.median, self.least + other.least)


@dataclass(frozen=True)
class Row:
    """One line of the table. `limit` is the largest ratio to the baseline that meets the target."""

    what: str
    time: Timing
    baseline: str
    baseline_time: Timing
    limit: float | None = None


class Rig:
    """A folder with a HOME of its own, where `cycle` is the binary under test."""

    def __init__(self, root: Path, binary: Path) -> None:
        self.root = root
        (root / "bin").mkdir()
        (root / "bin" / "cycle").symlink_to(binary)
        settings = "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        self.write(root / "home" / ".gitconfig", settings)
        self.env = {
            "PATH": f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root / "home"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root),
        }

    def write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def run(self, cwd: Path, *command: str, stdin: str = "") -> str:
        """The output of a command that must succeed."""
        done = subprocess.run(command, cwd=cwd, env=self.env, input=stdin, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{shlex.join(command)} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def commit(self, repo: Path, message: str) -> None:
        self.run(repo, "git", "add", "--all")
        self.run(repo, "git", "commit", "--quiet", "--message", message)

    def clone(self, name: str, *options: str) -> Path:
        """A clone of the rig's bare remote, which is made at the first call."""
        remote = self.root / "remote.git"
        if not remote.exists():
            self.run(self.root, "git", "init", "--quiet", "--bare", str(remote))
        self.run(self.root, "git", "clone", "--quiet", *options, remote.as_uri(), name)
        return self.root / name

    def time(self, cwd: Path, *command: str, runs: int = 40, options: tuple[str, ...] = ()) -> Timing:
        """Times a command that must succeed. `options` go to hyperfine, such as --input or --prepare."""
        report = self.root / "timing.json"
        hyperfine = ["hyperfine", "-N", "--warmup=3", f"--runs={runs}", f"--export-json={report}", *options]
        self.run(cwd, *hyperfine, shlex.join(command))
        result = json.loads(report.read_text(encoding="utf-8"))["results"][0]
        return Timing(result["median"], result["min"])
