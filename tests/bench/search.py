"""`search` and `context` on a board of 10,000 tasks, whose words are as unevenly common as those of real text."""

import itertools
import json
import random

from rig import ANSWERS, Rig, Row

TASKS, CLOSED, WORDS = 10_000, 100, 20_000
VERBS = ["Fix", "Add", "Remove", "Update", "Rename", "Test", "Document", "Split"]
COMMON = "the to a of in for when user error page request invoice cache login retry export".split()
TOPICS = "billing auth search mail schema api build docs mobile admin reports storage".split()
SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]


class Prose:
    """Seeded text in which the nth most common word has a share of 1/n."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        made_up = ("".join(self.random.choices(SYLLABLES, k=self.random.randint(3, 4))) for _ in range(WORDS))
        self.words = list(dict.fromkeys([*COMMON, *made_up]))
        self.shares = list(itertools.accumulate(1 / n for n in range(1, len(self.words) + 1)))

    def text(self, least: int, most: int) -> str:
        return " ".join(self.random.choices(self.words, cum_weights=self.shares, k=self.random.randint(least, most)))

    def task(self) -> dict[str, str | list[str]]:
        return {
            "title": f"{self.random.choice(VERBS)} {self.text(3, 9)}",
            "goal": self.text(15, 50),
            "non_goals": self.text(5, 15),
            "acceptance_criteria": [self.text(6, 14) for _ in range(self.random.randint(1, 4))],
            "topics": self.random.sample(TOPICS, self.random.randint(1, 2)),
        }


def measure(rig: Rig) -> list[Row]:
    dev, prose = rig.clone("dev"), Prose()
    rig.write(dev / "README.md", "A project\n")
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(dev, "Begin")
    tasks = "".join(json.dumps(prose.task()) + "\n" for _ in range(TASKS))
    filed = json.loads(rig.run(dev, "cycle", "intake", "--from", "-", "--json", stdin=tasks))
    for task in filed[:CLOSED]:
        rig.run(dev, "cycle", "start", task["id"], "--here")
        rig.run(dev, "cycle", "verify", "--close", "--learned", prose.text(8, 20))
        rig.commit(dev, "Close")
    for _ in range(20):
        rig.run(dev, "cycle", "feed", "house", prose.text(8, 20), "--cite", "README.md", "--always")
        rig.run(dev, "cycle", "challenge", "propose", prose.text(4, 8))
    title = "Retry the invoice export when a request fails"
    rig.run(dev, "cycle", "start", title, "--here", "--topics", "billing,mail", *ANSWERS)

    middling, rare = prose.words[200], prose.words[5000]
    queries = {
        "a rare word": rare,
        "a common word": "invoice",
        "the commonest word": "the",
        "three common words": "invoice export error",
        "a common and a rare word": f"the {rare}",
        "the beginning of a word": middling[:4],
    }
    cases = {f"`search`: {name}": (["search", query], "CC-") for name, query in queries.items()}
    cases["`context`"] = (["context"], "## Related tasks")
    rows = []
    for name, (arguments, expected) in cases.items():
        assert expected in rig.run(dev, "cycle", *arguments), name
        time, head = rig.time(dev, "cycle", *arguments), rig.time(dev, "git", "rev-parse", "HEAD")
        rows.append(Row(name, time, "`git rev-parse HEAD`", head, 5))
    return rows
