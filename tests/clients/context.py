"""The context that the hook gives when a session starts."""

from sandbox import Sandbox
from scenarios import ANSWERS, Check, set_up


def at_session_start(box: Sandbox) -> list[Check]:
    set_up(box, "governance")
    lesson = "Amounts are whole cents"
    box.run("cycle", "start", "Find overdue invoices", "--topics", "money", *ANSWERS)
    box.run("cycle", "verify", "--close", "--learned", lesson)
    box.run("git", "add", "--all")
    box.run("git", "commit", "--quiet", "--message", "Close")
    box.run("cycle", "start", "Send reminders", "--topics", "money", "--zone", "billing", *ANSWERS)
    [first] = box.drive([]).turns
    task = ["Active cycle task", "Title: Send reminders", "Open zones", "Closed zones"]
    return [
        Check("a session begins with its task and zones", all(words in first for words in task), first[:4000]),
        Check("it begins with an earlier task's lesson", lesson in first, first[:4000]),
    ]
