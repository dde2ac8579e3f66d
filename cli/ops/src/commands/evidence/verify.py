# /// script
# requires-python = ">=3.10"
# dependencies = ["blake3", "pynacl"]
# ///
"""Check the evidence folder that holds this file:  python3 verify.py [PATH_TO_A_CLONE]

It follows the section "Evidence" of cycle's docs/format.md. It uses no network, and writes only to a temporary folder.
"""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, reduce
from graphlib import TopologicalSorter
from itertools import accumulate, product
from pathlib import Path
from typing import Any

try:
    from blake3 import blake3
    from nacl.bindings import crypto_core_ed25519_add, crypto_core_ed25519_sub
    from nacl.exceptions import BadSignatureError
    from nacl.signing import VerifyKey
except ImportError:
    print("A library is missing. Run: pip install blake3 pynacl", file=sys.stderr)
    sys.exit(2)

Json = Any
Version = tuple[str, str] | None  # A file's mode and blob, or None if there is no file.
HERE = Path(__file__).resolve().parent
ENV = {"PATH": os.environ.get("PATH", ""), "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""), "GIT_NO_LAZY_FETCH": "1",
       "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
ID, OID = "[0-9a-f]{64}", "[0-9a-f]{40}|[0-9a-f]{64}"
ENVELOPE = (r'\{"format":\d+,"board":(null|ID),"author":ID,"time":"\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d\.\d{6}Z",'
            r'"kind":"([^"\\]|\\.)*","subject":(null|ID),"after":\[(ID,?){0,64}],"authority":\[(ID,?){0,64}],'
            r'"seen":\[(ID,?){0,8}],"body":ID}').replace("ID", f'"{ID}"')
MESSAGE = "Cycle-Envelope: (.*)\nCycle-Signature: (.*)\nCycle-Salt: (.*)\nCycle-Body: (.*)"
FIELDS = ("envelope", "signature", "salt", "body")
SSH_KEYS = {b"ecdsa-sha2-nistp256": "plain OpenSSH key", b"sk-ssh-ed25519@openssh.com": "security key",
            b"sk-ecdsa-sha2-nistp256@openssh.com": "security key"}
FEATURES = {"groups", "approvals", "self_approval", "sign_off", "append_only", "hardware_key", "passkeys",
            "protected_keys"}
RECORDS = {"task.submitted": "submission", "task.closed": "close", "access.requested": "sign_off"}
CONTROL = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}
ZERO = (1).to_bytes(32, "little")  # The point that adds nothing.
BAD = (ValueError, LookupError, TypeError, AttributeError, OSError, OverflowError, RecursionError, re.error)

EVENTS: dict[str, "Event"] = {}
SUBJECTS: dict[str, list["Event"]] = defaultdict(list)
ORDER: dict["Event", int] = {}  # The events that take part in the authority, each with its place.
UPHELD: set["Event"] = set()
ACCEPTED: set["Event"] = set()  # Of the authority.
OBJECTS: dict[str, tuple[str, bytes]] = {}  # The pack: each object's type and content.
AGE: dict[str, dict[str, int]] = {}  # For each branch, how far each commit is behind its tip.
DATES: dict[str, dict[str, str]] = {}  # For each branch, the latest committer time up to each commit.
WITHHELD: set[str] = set()
SECOND: set[str] = set()  # The merges from which a branch goes on to the second parent.


class Beyond(Exception):
    """One of the cases under "What the rules leave out"."""


def need(condition: object, why: str) -> None:
    if not condition:
        raise ValueError(why)


def explain(error: Exception) -> str:
    return str(error) if type(error) is ValueError else f"malformed input ({type(error).__name__}: {error})"


def say(text: str) -> None:
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))


def run(*args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(args, input=stdin, env=ENV, capture_output=True, check=False)


def git(*args: str, stdin: bytes = b"") -> bytes:
    done = run("git", "-c", "core.commitGraph=false", *args, stdin=stdin)
    need(done.returncode == 0, f"git: {done.stderr.decode(errors='replace').strip()[:200]}")
    return done.stdout


def oid(text: str) -> str:
    need(re.fullmatch(OID, text), f"{text} is not a git object id")
    return text


def parse(text: str | bytes) -> Json:
    def unique(pairs: list[tuple[str, Json]]) -> Json:
        need(len(dict(pairs)) == len(pairs), "a JSON object has a key twice")
        return dict(pairs)
    return json.loads(text, object_pairs_hook=unique, parse_float=int, parse_constant=int)


# Validity

def ssh_strings(data: bytes, count: int) -> list[bytes]:
    """The first `count` strings in SSH's wire encoding, and then the rest."""
    end = 4 + int.from_bytes(data[:4], "big")
    return [data[4:end], *ssh_strings(data[end:], count - 1)] if count else [data]


@cache
def check_signature(key: str, signature: str, message: bytes, version: int) -> str:
    """Returns the kind of key."""
    if re.fullmatch(ID * 2, signature):
        with suppress(BadSignatureError):
            VerifyKey(bytes.fromhex(key)).verify(message, bytes.fromhex(signature))
            return "plain key"
        raise ValueError("a signature does not verify")
    raw = base64.b64decode(signature)
    public, _, reserved, digest, inner, _ = ssh_strings(raw[10:], 5)
    need(version >= 2 and len(signature) <= 2048 and base64.b64encode(raw).decode() == signature
         and raw.startswith(b"SSHSIG\0\0\0\1") and hashlib.sha256(public).hexdigest() == key, "a signature is invalid")
    key_type, _, _, application, _ = ssh_strings(public, 4)
    algorithm, _, flags = ssh_strings(inner, 2)
    kind = SSH_KEYS[key_type]
    need(kind != "security key" or flags[0] & 1, "a security key signed without a touch")
    if key_type.startswith(b"sk-ecdsa") and application == b"localhost":
        kind = "passkey"
        need(flags[0] & 4 and digest == b"sha512" and not reserved
             and re.fullmatch(rb"http://localhost(:\d+)?", ssh_strings(flags[5:], 1)[0]), "a passkey signed wrongly")
    need(algorithm == (b"webauthn-" if kind == "passkey" else b"") + key_type, "a signature has the wrong algorithm")
    Path("signers").write_bytes(b"signer %s %s\n" % (key_type, base64.b64encode(public)))
    Path("signature").write_bytes(f"-----BEGIN SSH SIGNATURE-----\n{signature}\n-----END SSH SIGNATURE-----\n".encode())
    done = run("ssh-keygen", "-Y", "verify", "-ncycle", "-fsigners", "-Isigner", "-ssignature", stdin=message)
    need(done.returncode == 0, "an OpenSSH signature does not verify")
    return kind


def fingerprint(key: str, signature: str) -> str:
    digest = bytes.fromhex(key)
    if re.fullmatch(ID * 2, signature):
        digest = hashlib.sha256(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + digest).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


@dataclass(frozen=True)
class Key:
    email: str
    role: str
    kind: str
    fingerprint: str
    admission: "Event"


class Event:
    """Only a valid event can be constructed."""

    def __init__(self, stored: Json) -> None:
        text, signature, salt, body = (stored[name] for name in FIELDS)
        need(re.fullmatch(ENVELOPE, text) and len(text.encode()) <= 16384, "an envelope is malformed")
        head = parse(text)
        check_signature(head["author"], signature, b"cycle-event-v1\0" + text.encode(), head["format"])
        need(re.fullmatch("[0-9a-f]{32}", salt) and len(body.encode()) <= 8 << 20
             and blake3(bytes.fromhex(salt) + body.encode()).hexdigest() == head["body"], "a body's hash is wrong")
        self.id: str = blake3(text.encode()).hexdigest()
        self.board, self.author, self.time = head["board"], head["author"], head["time"]
        self.subject, self.after, self.authority = head["subject"] or self.id, head["after"], head["authority"]
        self.fingerprint = fingerprint(self.author, signature)
        body = parse(body)
        readable = head["format"] in (1, 2) and isinstance(body, dict) and isinstance(body.get("data"), dict)
        self.kind: str = head["kind"] if readable else ""
        self.data: Json = body["data"] if readable else {}
        self.tips: Json = body.get("tips") if readable else None
        self.keys: dict[str, Key] = {}
        enrolment: Json = {"board.founded": self.data.get("founder"), "member.admitted": self.data.get("member"),
                           "join.requested": self.data}.get(self.kind)
        for entry in enrolment["keys"] if enrolment else []:
            key, role, consent, email = entry["key"], entry["role"], entry["consent"], enrolment["email"]
            message = f"cycle-enrol-v1\0{self.board or ''}\0{role}\0{email}".encode()
            kind = check_signature(key, consent, message, head["format"])
            kind = "key with a passphrase" if kind == "plain key" and entry.get("passphrase") is True else kind
            self.keys.setdefault(key, Key(email, role, kind, fingerprint(key, consent), self))


def add(event: Event, board: str) -> None:
    if event.id not in EVENTS and board in (event.board, event.id):
        EVENTS[event.id] = event
        SUBJECTS[event.subject].append(event)


@cache
def ancestors(event: Event) -> frozenset[Event]:
    found, todo = set(), list(event.after)
    while todo:
        if (parent := EVENTS.get(todo.pop())) and parent not in found:
            found.add(parent)
            todo += parent.after
    return frozenset(found)


def has_parents(event: Event) -> bool:
    return all(all(i in EVENTS and EVENTS[i].subject == e.subject for i in e.after)
               and (e.subject == e.board or all(EVENTS.get(i) in ORDER for i in e.authority))
               for e in ancestors(event) | {event})


def of_kind(events: Iterable[Event], *kinds: str) -> list[Event]:
    return [e for e in events if e.kind in kinds]


# The authority

class Roster:
    def __init__(self, events: frozenset[Event]) -> None:
        self.keys: dict[str, Key] = {}
        self.admins: set[str] = set()
        self.removals: dict[str, list[Event]] = defaultdict(list)
        for e in sorted(events, key=ORDER.__getitem__):
            self.keys = self.keys | e.keys | self.keys  # The first admission fixes a key.
            if e.kind in ("board.founded", "member.admitted"):
                self.admins.update(e.keys if e.kind == "board.founded" or e.data.get("admin") else [])
                self.admins.update(k for k in e.data.get("promotes", []) if k in self.keys)
            for key in e.data["keys"] if e.kind == "member.removed" else []:
                self.removals[key].append(e)
        published = sorted(of_kind(events, "board.founded", "policy.published"), key=ORDER.__getitem__)
        self.policies = [e.data["policy"] if e.kind == "board.founded" else e.data
                         for e in published if not any(e in ancestors(later) for later in published)]
        self.maps = [p["zones"].get("zones", []) for p in self.policies]
        self.lists = [p["protected_keys"] for p in self.policies if p.get("protected_keys") is not None]
        self.governed = any(p["mode"] != "memory" for p in self.policies)
        self.refuses_plain = self.governed and bool(self.lists)

    def confirmed(self, key: str) -> bool:
        admission = self.keys[key].admission
        return not self.keys[key].kind.startswith("plain") and (
            all(key in listed for listed in self.lists) or admission in UPHELD
            or roster(ancestors(admission) & ACCEPTED).refuses_plain and self.confirmed(admission.author))

    def member(self, key: str) -> bool:
        return key in self.keys and not self.removals[key]

    def was_person(self, key: str) -> bool:
        return key in self.keys and self.keys[key].role == "person" and (not self.refuses_plain or self.confirmed(key))

    def admin(self, key: str) -> bool:
        return key in self.admins and self.member(key) and self.was_person(key)

    def email(self, key: str) -> str:
        return self.keys[key].email if key in self.keys else "a guest"

    def zone(self, name: str | None) -> list[Json]:
        return [z for zones in self.maps for z in zones if z["id"] == name]

    def not_removed(self, e: Event) -> bool:
        return all(r.data.get("retires") and e.id in r.data["stands"] for r in self.removals[e.author])


roster = cache(Roster)


@cache
def roster_of(event: Event) -> Roster:
    known = {EVENTS[i] for i in event.authority if i in EVENTS}
    return roster(frozenset(known.union(*map(ancestors, known)) & ACCEPTED))


def may_sign(e: Event, r: Roster) -> bool:
    if not (r.member(e.author) and r.was_person(e.author)):
        return False
    signer, admin, keys = r.keys[e.author], r.admin(e.author), e.keys.values()
    if e.kind == "member.admitted":
        own = all(k.email == signer.email and (k.kind != "security key" or signer.kind == k.kind) for k in keys)
        plain = any(k.role == "person" and k.kind.startswith("plain") for k in keys)
        return (admin or own and not e.data.get("admin") and not e.data.get("promotes")) and not (
            plain and r.refuses_plain)
    if e.kind == "member.removed":
        return admin or all(r.email(k) == signer.email and not r.admin(k) for k in e.data["keys"])
    if e.kind == "policy.published" and admin and e.data["format"] >= max(p["format"] for p in r.policies):
        if e.data.get("protected_keys") is None:
            return not r.lists
        return e.data["mode"] == "memory" or e.author in e.data["protected_keys"] and "plain" not in signer.kind
    return admin and e.kind not in ("policy.published", "board.founded")  # Unreadable: see fold_authority.


def judge(applied: list[Event]) -> set[Event]:
    """Rules 1 to 3. Fills ACCEPTED, and returns the applied removals that those rules would reject."""
    first = {key: r for r in reversed(applied) for key in r.data["keys"]}
    kept = {e for e in ORDER if e.author in first and e.id in first[e.author].data["stands"]}
    kept = kept.union(*map(ancestors, kept))
    ACCEPTED.clear()
    doubted = set()
    for e, place in ORDER.items():
        good = place == 0 or e in UPHELD or (
            (first.get(e.author, e) is e or e in kept) and may_sign(e, roster(ancestors(e) & ACCEPTED)))
        ACCEPTED.update([e] if good or e in applied else [])
        doubted.update([e] if not good and e in applied else [])
    return doubted


def fold_authority(anchor: Json) -> None:
    founding, events = EVENTS[anchor["board"]], SUBJECTS[anchor["board"]]
    UPHELD.update(e for e in events if e.id in anchor.get("upheld", []))
    part = UPHELD | {founding}
    while more := {e for e in events if e not in part and any(e.author in p.keys for p in part)}:
        part |= more
    depth: dict[str, int] = {}
    for i in TopologicalSorter({e.id: e.after for e in part}).static_order():
        if EVENTS.get(i) in part and all(parent in depth for parent in EVENTS[i].after):
            depth[i] = 1 + max((depth[parent] for parent in EVENTS[i].after), default=-(i == founding.id))
    ORDER.update((EVENTS[i], n) for n, i in enumerate(sorted(depth, key=lambda i: (depth[i], i))))
    for i in anchor.get("floor", []) + anchor.get("upheld", []):
        need(i in depth, f"the anchor needs the event {i}, which is missing or lacks a parent")
    applied: list[Event] = []

    def rank(e: Event) -> tuple[int, int, int]:
        if e in UPHELD:
            return -1, 0, ORDER[e]
        r = roster(ancestors(e) & ACCEPTED)
        return not r.admin(e.author), ORDER[r.keys[e.author].admission], ORDER[e]

    judge(applied)
    while todo := of_kind(ACCEPTED.difference(applied), "member.removed"):
        applied.append(min(todo, key=rank))
        need(not judge(applied) & ancestors(applied[-1]), "one removal undoes another, which this script cannot judge")
    for e in ACCEPTED - {founding}:
        need(e.kind in ("member.admitted", "member.removed", "policy.published"), f"the event {e.id} is unreadable")
    for policy in roster(frozenset(ACCEPTED)).policies:
        need(policy["format"] <= 2 and FEATURES >= set(policy.get("requires", [])), "the board's format is too new")


def survives(e: Event) -> bool:
    """Whatever its tips claim, a removed key may have signed the event after its removal."""
    now = roster(frozenset(ACCEPTED))
    return all(e.id in r.data["stands"] or not r.data.get("retires") and any(
        e in ancestors(f) and roster_of(f).member(f.author) and roster_of(f).member(e.author)
        and all(f.id in other.data["stands"] for other in now.removals[f.author]) for f in SUBJECTS[e.subject])
        for r in now.removals[e.author])


# The pack

def read_objects(*options: str, stdin: bytes = b"") -> dict[str, tuple[str, bytes]]:
    out, at, found = git("cat-file", "--batch", *options, stdin=stdin), 0, {}
    while at < len(out):
        start = out.index(b"\n", at) + 1
        name, kind, *size = out[at:start].decode().split()
        at = start + int(size[0]) + 1 if size else start
        found.update({name: (kind, out[start:at - 1])} if size else {})
    return found


def content(name: str, kind: str) -> bytes:
    if name in WITHHELD and name not in OBJECTS:
        OBJECTS.update(read_objects(stdin=oid(name).encode()))
        if name not in OBJECTS:
            raise Beyond("the content needs a merge, and its blobs are withheld")
    need(name in OBJECTS and OBJECTS[name][0] == kind, f"the pack lacks the {kind} {name}")
    return OBJECTS[name][1]


def header(commit: str, name: str) -> str:
    """For `parent`, the one that the branch goes on to."""
    lines = content(commit, "commit").partition(b"\n\n")[0].decode(errors="replace").split("\n")
    values = [line[len(name) + 1:] for line in lines if line.startswith(name + " ")]
    return values[name == "parent" and commit in SECOND] if values else ""


@cache
def tree(name: str) -> dict[bytes, tuple[str, str]]:
    entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(name) // 2), content(name, "tree"))
    return {entry: (mode.decode(), target.hex()) for mode, entry, target in entries}


def version(commit: str, path: str) -> Version:
    entry = ("40000", header(commit, "tree")) if commit else None
    for name in path.encode().split(b"/"):
        entry = tree(entry[1]).get(name) if entry and int(entry[0]) == 40000 else None
    return entry if entry and int(entry[0]) != 40000 else None


def dates(chain: list[str]) -> dict[str, str]:
    latest = accumulate((int(header(commit, "committer").split()[-2]) for commit in reversed(chain)), max)
    return {c: time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime(t)) for c, t in zip(reversed(chain), latest)}


def read_pack(branches: Json) -> None:
    git("init", "--bare", "--template=", f"--object-format={'sha1' if len(branches[0]['tip']) == 40 else 'sha256'}")
    pack = (HERE / "objects.pack").read_bytes()
    need(git("index-pack", "--stdin", stdin=pack).split()[1:] == [pack[-len(branches[0]["tip"]) // 2:].hex().encode()],
         "the pack has bytes after its end")
    OBJECTS.update(read_objects("--batch-all-objects"))
    named = {target for name, (kind, _) in OBJECTS.items() if kind == "tree" for _, target in tree(name).values()}
    named.update(re.findall("[0-9a-f]{40,64}", str([e.data for e in EVENTS.values()])))
    need(all(kind != "blob" or name in named for name, (kind, _) in OBJECTS.items()), "the pack has a stray blob")
    for branch in branches:
        chain = [oid(branch["tip"])]
        while (parent := header(chain[-1], "parent")) in OBJECTS:
            chain.append(parent)
        need(branch["name"] not in AGE, "a branch is listed twice")
        AGE[branch["name"]] = {commit: n for n, commit in enumerate(chain)}
        oldest, newest = map(chain.index, branch["period"]) if branch.get("period") else (-1, 0)
        DATES[branch["name"]], branch["commits"] = dates(chain), dict.fromkeys(reversed(chain[newest:oldest + 1]))


# Zones

@cache
def glob(pattern: str) -> str:
    out, depth = "", 0
    for token in re.findall(r"\\.|(?<![^/{,])\*\*(?:/|(?![^},]))|\[[!^]?.[^]]*]|.", pattern):
        depth += (token == "{") - (token == "}")
        if token[0] == "[":
            out += "[" + re.sub("^!", "^", re.sub(r"([\\[])", r"\\\1", token[1:]))
        else:
            out += GLOB[token] if token in GLOB and (token != "," or depth) else re.escape(token[-1])
    return f"(?s:{out})" + ("" if "*" in pattern.rpartition("/")[2] else "(?s:/.*)?")


@cache
def zones_of(r: Roster, path: str, *modes: str) -> set[str]:
    found, link = set(), "120000" in modes or "160000" in modes
    for zones in r.maps:
        hits = [z for z in zones if any(re.fullmatch(glob(p), path, re.IGNORECASE) for p in z["paths"])]
        found |= {z["id"] for z in hits if z is hits[0] or z.get("secrets")}
        for z in zones if link else []:
            folders = [p[:n] for p in z["paths"] for n, c in enumerate(p) if c == "/"]
            if any(re.fullmatch(glob(f), path, re.IGNORECASE) for f in folders
                   if f.count("{") == f.count("}") and not f.endswith("**")):
                found.add(z["id"])
    return found


# Which came first

def has_seen(e: Event, branch: str, commit: str) -> bool | None:
    """None if only the event's time says so. Such an event does not bind, and is not late."""
    tips, protected = (e.tips.get("commits", {}), e.tips.get("protected", [])) if e.tips else ({}, [])
    if branch not in tips:
        if not any(re.fullmatch(re.escape(p).replace(r"\*", ".*"), branch) for p in protected):
            return None if e.time[:19] >= DATES[branch][commit][:19] else False
        branch = protected[0]
    age = AGE.get(branch, {})
    return commit in age and tips.get(branch) in age and age[tips[branch]] <= age[commit]


@dataclass(frozen=True)
class Landing:
    branch: str
    first: str
    last: str
    ignored: frozenset[Event] = frozenset()

    def late(self, e: Event) -> bool:
        return has_seen(e, self.branch, self.first) is True

    def binds(self, e: Event) -> bool:
        return has_seen(e, self.branch, self.last) is False and e not in self.ignored

    def roster(self) -> Roster:
        return roster(frozenset(e for e in ACCEPTED if not ORDER[e] or self.binds(e)
                                or e.kind == "member.admitted" and has_seen(e, self.branch, self.last) is None))


# Confirming a row

def short_id(task: str, shown: str) -> bool:
    digits = "".join("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[int(task, 16) << 4 >> n & 31] for n in range(255, -1, -5))
    return (len(shown) >= 9 and f"CC-{digits}".startswith(shown)
            or any(e.data["id"] == shown for e in of_kind(SUBJECTS[task], "task.imported")))


def diff_of(record: Event) -> Json:
    return record.data["content" if record.kind == "access.requested" else "diff"]


def grant_of(record: Event) -> Event | None:
    name = record.data["ends"][-1] if record.kind == "task.submitted" else record.data.get("grant")
    if name is None or record.kind == "access.requested":
        return None
    need(EVENTS.get(name) in of_kind(ancestors(record), "task.started"), "a record's grant is not a start of its task")
    return EVENTS[name]


def by_member(e: Event) -> bool:
    return roster_of(e).member(e.author)


def sides(record: Event, f: Json) -> tuple[Version, Version]:
    old = (f["before"]["mode"], f["before"]["blob"]) if f.get("before") else None
    if not (old or f.get("mode") or f["status"] == "A"):
        old = version(diff_of(record)["base"], f["path"])
    return old, (f.get("mode") or (old[0] if old else "100644"), f["blob"]) if f.get("blob") else None


@cache
def merge(ours: Version, base: Version, theirs: Version) -> list[Version]:
    """The clean result, if there is one."""
    if ours in (base, theirs):
        return [theirs]
    if not (ours and base and theirs) or not all(v[0] in ("100644", "100755") for v in (ours, base, theirs)):
        return []
    mode = theirs[0] if ours[0] == base[0] else ours[0]
    if len({ours[1], base[1], theirs[1]}) < 3:
        return [(mode, theirs[1] if ours[1] == base[1] else ours[1])]
    for name, side in (("ours", ours), ("base", base), ("theirs", theirs)):
        Path(name).write_bytes(content(side[1], "blob"))
    done = run("git", "merge-file", "-p", "--diff-algorithm=histogram", "ours", "base", "theirs")
    if done.returncode == 129:  # Before 2.44, git has only its default algorithm here.
        done = run("git", "merge-file", "-p", "ours", "base", "theirs")
    blob = git("hash-object", "--stdin", stdin=done.stdout).decode().strip()
    OBJECTS[blob] = ("blob", done.stdout)
    return [] if done.returncode else [(mode, blob)]


def parts(side: Version) -> set[bytes]:
    if not side:
        return set()
    lines = re.findall(b"[^\n]*\n|[^\n]+", content(side[1], "blob"))
    need(side[0] in ("100644", "100755") and not any(b"\0" in line for line in lines), "the file is not text")
    counts, found, part = Counter(lines), {side[0].encode()}, b"\0"
    for line in [*lines, b""]:
        if counts[line] > 1:
            part += line
        else:
            found.add(part + b"\0" + line)
            part = line + b"\0"
    return found


def point(part: bytes) -> bytes:
    while True:
        part = blake3(part).digest()
        with suppress(RuntimeError):  # These bytes spell no point.
            return bytes(crypto_core_ed25519_add(part, ZERO))


@cache
def edit(before: Version, after: Version) -> bytes:
    old, new = parts(before), parts(after)
    come = reduce(crypto_core_ed25519_add, map(point, new - old), ZERO)
    return reduce(crypto_core_ed25519_sub, map(point, old - new), come)


class Row:
    def __init__(self, row: Json, landing: Json) -> None:
        self.row, self.path, self.zone, self.commit = row, row["path"], row["zone"], row["commit"]
        self.at = Landing(row["branch"], landing["first"], landing["last"])
        self.roster = self.at.roster()
        for i in [e["id"] for e in row["events"]] + landing["records"]:
            need(i in EVENTS and has_parents(EVENTS[i]), f"the event {i} or one of its parents is missing")
        self.events = [EVENTS[e["id"]] for e in row["events"]]
        self.records = [EVENTS[i] for i in landing["records"]]
        self.signed: dict[Event, list[Event]] = {}  # For each record, the sign-offs that give the same content.
        self.agreed: set[Event] = set()  # The sign-offs and approvals that count.

    def says(self, **values: Json) -> None:
        for name, value in values.items():
            need(json.dumps(self.row.get(name)) == json.dumps(value), f"`{name}` should be {json.dumps(value)}")

    def the_commit(self, branches: Json) -> None:
        period = {b["name"]: b["commits"] for b in branches}[self.at.branch]
        need(self.commit in period, "the commit is not in its branch's period")
        need(self.row["date"] == DATES[self.at.branch][self.commit], "`date` is wrong")
        age = AGE[self.at.branch]
        need(age[self.at.first] >= age[self.commit] >= age[self.at.last], "the commit is not in its landing")
        if "\ufffd" in self.path and not version(self.commit, self.path):
            raise Beyond("the path is not UTF-8")
        self.sides = [version(header(self.commit, "parent"), self.path), version(self.commit, self.path)]
        need(self.sides[0] != self.sides[1], "the commit does not change the path")
        for mode, blob in filter(None, self.sides):
            need(mode == "160000" or blob in OBJECTS or blob in WITHHELD, f"the pack lacks the blob {blob}")
        message = content(self.commit, "commit").partition(b"\n\n")[2].decode(errors="replace")
        lines = "\n".join(line.rstrip(" \t\r") for line in message.split("\n")).strip("\n")
        texts = {"author": header(self.commit, "author").partition("<")[2].partition(">")[0],
                 "subject": lines.partition("\n\n")[0].replace("\n", " ")}
        self.says(covered=True, reason=None, **{
            name: text for name, text in texts.items() if len(text) <= 200 and not re.search(CONTROL, text)})

    def the_zone(self) -> None:
        if self.zone is not None and not self.roster.zone(self.zone):
            raise Beyond(f"the zone {self.zone} was in no signed policy")
        zones = zones_of(self.roster, self.path, *(side[0] for side in self.sides if side))
        need(self.zone in zones if zones else self.zone is None,
             f"the path's zone is {', '.join(sorted(zones)) or 'none'}")

    def the_events(self) -> None:
        if not self.records:
            raise Beyond("the row has no records")
        self.says(events=[{"id": e.id, "kind": e.kind, "key": e.fingerprint} for e in dict.fromkeys(self.events)])
        need(all(e in self.events and e.kind in RECORDS and diff_of(e)["source"] != "reported" for e in self.records),
             "one of `records` is not a record among `events`")
        need(all(map(survives, self.events)), "a removed key signed an event, and its removal does not keep it")
        need(all(grant_of(e) in (None, *self.events) for e in self.records), "a record's grant is not among `events`")
        tasks, shown = list(dict.fromkeys(e.subject for e in self.records)), self.row["tasks"]
        need(len(tasks) == len(shown) and all(map(short_id, tasks, shown)), "`tasks` are not the records' tasks")
        self.says(record=RECORDS[self.records[-1].kind], task=shown[tasks.index(self.records[-1].subject)])

    def others(self, record: Event, status: str) -> list[Json]:
        """The record's Files that can be this file under another name."""
        found = []
        for f in diff_of(record)["files"]:
            with suppress(ValueError):  # The pack may lack the trees down to that path.
                if (f["status"] == status and f["path"] != self.path and self.zone in zones_of(self.roster, f["path"])
                        and bool(version(self.at.last, f["path"])) == (status == "A")):
                    found.append(f)
        return found

    def apply(self, record: Event, present: Version) -> list[Version]:
        own = [f for f in diff_of(record)["files"] if f["path"] == self.path]
        if not own and diff_of(record).get("unlisted"):
            raise Beyond("a record only counts the file in `unlisted`")
        results = []
        for old, new in (sides(record, f) for f in own or self.others(record, "M")):
            results += merge(present, old, new)
            if not results and not new and self.others(record, "A"):
                results.append(None)
            if not results and not old:
                results += [v for f in self.others(record, "D") for v in merge(present, sides(record, f)[0], new)]
            steps = [sides(record, f) for f in diff_of(record).get("steps", []) if f["path"] == self.path]
            for _, between in [] if results else steps:
                with suppress(ValueError, Beyond):  # The pack may lack that version.
                    if present in merge(present, steps[0][0], between):
                        results += merge(present, between, new)
        return results

    def the_content(self) -> None:
        parent = header(self.at.first, "parent")
        start, end = version(parent, self.path), version(self.at.last, self.path)
        if start == end:
            raise Beyond("the commits of the landing leave the file as it was")
        with suppress(ValueError, Beyond):  # A record's blobs may be gone.
            if self.gives(start, end):
                return
        if self.adds_up(start, end):
            return
        adders = [r for r in self.records if not start and any(
            f["path"] == self.path and f["status"] == "A" for f in diff_of(r)["files"])]
        starts = [version(parent, f["path"]) for r in adders for f in self.others(r, "D")]
        need(any(self.gives(begin, end) for begin in [start, *starts]), "the records do not give the content that landed")

    def edits(self, record: Event) -> list[bytes]:
        own = [f for f in diff_of(record)["files"] if f["path"] == self.path] or self.others(record, "M")
        return [bytes.fromhex(f["edit"]) if f.get("edit") else edit(*sides(record, f)) for f in own]

    def adds_up(self, start: Version, end: Version) -> bool:
        with suppress(ValueError, RuntimeError, Beyond):  # A change may have no digest.
            for record in self.records:
                self.signed[record] = [e for e in of_kind(self.events, "access.requested")
                                       if e.data.get("content") and self.edits(e) == self.edits(record)]
            choices = product(*map(self.edits, self.records))
            return any(reduce(crypto_core_ed25519_add, chosen, ZERO) == edit(start, end) for chosen in choices)
        return False

    def gives(self, start: Version, end: Version) -> bool:
        versions = {start}
        for record in self.records:
            self.signed[record] = [e for e in of_kind(self.events, "access.requested") if e.data.get("content")
                                   and all(self.apply(e, v) == self.apply(record, v) for v in versions)]
            versions = {result for present in versions for result in self.apply(record, present)}
        return end in versions

    def nothing_took_it_back(self, at: Landing) -> None:
        for record in self.records:
            task = SUBJECTS[record.subject]
            need(all(at.roster().not_removed(e) for e in (record, grant_of(record)) if e), "a key had been removed")
            closed = any(by_member(e) and survives(e) for e in of_kind(task, "task.closed"))
            need(closed or not any(by_member(e) and at.binds(e) for e in of_kind(task, "task.canceled")),
                 "the task had been canceled")
            for e in of_kind(task, "task.started") if record.kind == "task.submitted" else []:
                need(not (record in ancestors(e) and (by_member(e) or e.author == record.author) and at.binds(e)),
                     "a later start had withdrawn the submission")

    def stands(self, e: Event, request: Event, at: Landing) -> bool:
        """Whether an approval or a sign-off stands, and is an owner's."""
        r, task = at.roster(), SUBJECTS[request.subject]
        email, zone, names = r.email(e.author), r.zone(self.zone), request.data.get("zones") or [request.data["zone"]]
        owners = {owner for name in names for z in r.zone(name) for owner in z["owners"]}
        denied = any(d.data.get("request") == request.id and d not in ancestors(e) and (
            d.author == e.author or r.was_person(d.author) and (d.author in r.admins or r.email(d.author) in owners))
            and at.binds(d) for d in of_kind(task, "access.denied"))
        workers = [request] if e is not request else [
            g for g in of_kind(task, "task.started") if g.data.get("ttl") and (g in ancestors(e) or at.binds(g))]
        glass = e is not request and (e.data.get("break_glass") or "").strip() and r.admin(e.author)
        return (not denied and r.was_person(e.author) and r.not_removed(e) and r.not_removed(request)
                and any(r.member(k) and r.email(k) == email for k in r.keys) and self.zone in (None, *names)
                and all((glass or email in z["owners"])
                        and (z.get("self_approval", True) or all(r.email(w.author) != email for w in workers))
                        and (not z.get("hardware_key") or r.keys[e.author].kind == "security key") for z in zone))

    def approvals(self, grant: Event, at: Landing) -> Iterable[list[Event]]:
        """For each request of the holder that fits the change, its approvals that count."""
        for request in of_kind(SUBJECTS[grant.subject], "access.requested", "access.part_requested"):
            asked = (request.author, *map(request.data.get, ("branch", "mode", "zone")))
            if asked == (grant.author, grant.data["branch"], "write", self.zone) and (
                    request.kind == "access.requested"
                    or any(re.fullmatch(glob(p), self.path) for p in request.data["paths"])):
                yield [e for e in of_kind(self.events, "access.approved") if e.data["request"] == request.id
                       and request in ancestors(e) and not at.late(e) and self.stands(e, request, at)]

    def the_right_to_the_zone(self, record: Event, at: Landing) -> None:
        r, grant = at.roster(), grant_of(record)
        zone = r.zone(self.zone)
        needed = max([1] + [z.get("approvals", 1) for z in zone])
        sign_offs = [e for e in self.signed[record] if is_sign_off(e) and self.stands(e, e, at)]
        groups = list(self.approvals(grant, at)) if grant else []
        self.agreed.update(sign_offs, *groups)
        if record.kind == "access.requested":
            need(record in sign_offs and len({r.email(e.author) for e in sign_offs}) >= needed,
                 f"it needs sign-offs that stand from {needed} of the zone's owners")
            return
        need(grant and grant.author == record.author or record.kind == "task.closed" and by_member(record),
             "the record's signer may not sign it")
        if self.zone is None:
            need(not r.governed or by_member(record) and (record.data.get("guard_change") or "").strip(),
                 "no member gave a reason for changing a guard")
        elif not (grant and freed_by_memory_mode(grant, at)):
            if not grant or at.late(grant):
                raise ValueError("the record has no grant from before the change landed")
            new = version(header(self.at.first, "parent"), self.path) is None
            need(not any(z.get("sign_off") or z.get("append_only") and not new for z in zone), "it needs a sign-off")
            claimed = any(c["id"] == self.zone and c.get("mode", "write") == "write" for c in grant.data["zones"])
            member = grant.author in r.keys and r.not_removed(grant)
            need(member and claimed and needed == 1 and all(z["risk"] in ("low", "medium") for z in zone)
                 or any(len({r.email(e.author) for e in group}) >= needed for group in groups),
                 f"it needs approvals that stand from {needed} of the zone's owners")

    def refusal(self, at: Landing) -> str:
        """Why rule 5 or 6 fails, if one does."""
        try:
            self.nothing_took_it_back(at)
            for record in self.records:
                self.the_right_to_the_zone(record, at)
        except ValueError as error:
            return explain(error)
        return ""

    def the_people(self) -> str:
        agreed = self.agreed if self.zone is not None else set()
        keys = {e: self.roster.keys[e.author] for e in agreed}
        self.says(signed_off_by=sorted({keys[e].email for e in of_kind(agreed, "access.requested")}),
                  approved_by=sorted({key.email for key in keys.values()}),
                  plain_keys=sorted({key.email for key in keys.values() if key.kind.startswith("plain")}),
                  late=any(map(self.at.late, of_kind(self.events, *RECORDS))))
        words = {"access.requested": "signed off", "access.approved": "approved"}
        who = sorted({f"{words[e.kind]} by {self.roster.email(e.author)}" for e in self.agreed})
        who = who or sorted({f"recorded by {roster_of(e).email(e.author)} (needs no approval)" for e in self.records})
        return ", ".join(who + ["after it landed"] * self.row["late"] + [
            f"as part of {self.at.first[:10]}..{self.at.last[:10]}"] * (self.at.first != self.at.last))

    def confirm(self, branches: Json, rows: list["Row"]) -> str:
        self.the_commit(branches)
        self.the_events()
        self.the_content()
        self.the_zone()
        if why := self.refusal(self.at):
            holders = {e.author for e in of_kind(self.events, "task.started")}
            offline = frozenset(e for r in self.records for e in SUBJECTS[r.subject]
                                if e.author in holders and e.tips and e.tips.get("offline"))
            others = [o.at for o in rows if o.at.branch != self.at.branch and set(o.records) & set(self.records)]
            need(any(not self.refusal(at) for at in [replace(self.at, ignored=offline), *others]), why)
            raise Beyond(f"{why}, but only after the work landed on another branch or by an offline event")
        return self.the_people()


def is_sign_off(e: Event) -> bool:
    return bool(e.data.get("zones")) or any(
        a.author == e.author and a.data.get("request") == e.id for a in of_kind(SUBJECTS[e.subject], "access.approved"))


def freed_by_memory_mode(grant: Event, at: Landing) -> bool:
    terms = [grant] + [e for e in of_kind(SUBJECTS[grant.subject], "task.renewed")
                       if e.author == grant.author and e.data.get("grant") == grant.id and at.binds(e)]
    last = max(terms, key=lambda e: (len(ancestors(e)), e.id))
    return grant.data["mode"] == "memory" and all(
        p["mode"] == "memory" or last.id in p.get("memory_grants", []) for p in at.roster().policies)


# Given a clone

def read_clone(clone: str, anchor: Json, branches: Json) -> None:
    """Borrows the clone's objects, so that no more than its refs depends on its settings."""
    objects = git("-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    Path("objects/info/alternates").write_bytes(objects)
    listing = git("-C", clone, "for-each-ref", "--format=%(objectname) %(refname)").decode(errors="replace")
    refs = [line.split(" ") for line in listing.split("\n") if line]

    def history(pattern: str, *options: str) -> list[str]:
        tips = "".join(f"{target}\n" for target, name in refs if re.fullmatch(pattern, name))
        return git("rev-list", *options, "--stdin", stdin=tips.encode()).decode().split()

    shallow = Path(os.fsdecode(objects.rstrip(b"\n"))).with_name("shallow")
    need(not shallow.exists(), "the clone is shallow. Run in it: git fetch --unshallow")
    for b in branches:
        named = f"refs/(heads|remotes/[^/]+)/{re.escape(b['name'])}"
        need(b["tip"] in history(named, "--first-parent"), f"the clone's branch {b['name']} does not have the tip")
        AGE[b["name"]] |= dict.fromkeys(history(named, "--ancestry-path", "^" + oid(b["tip"])), -1)
    theirs = parse(git("cat-file", "blob", oid(branches[0]["tip"]) + ":.zones/board.json"))
    need(theirs["board"] == anchor["board"], "the clone's anchor names another board")
    anchor["floor"] = anchor.get("floor", []) + anchor.get("upheld", []) + theirs.get("floor", [])
    anchor["upheld"] = theirs.get("upheld", [])
    commits = history("refs/(cycle|cycle-remotes|(heads|remotes/[^/]+)/cycle-events)/.*")
    need(commits, "the clone has no events. Run in it: git fetch origin 'refs/cycle/*:refs/cycle/*'")
    for _, commit in read_objects(stdin="\n".join(commits).encode()).values():
        with suppress(*BAD):
            if found := re.match(MESSAGE, commit.split(b"\n\n", 1)[1].decode().split("\n\n", 1)[1]):
                add(Event(dict(zip(FIELDS, found.groups()))), anchor["board"])


def changed_paths(commits: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    """For each commit, the two modes of each path that it changes against its parent."""
    pairs = "".join(f"{commit} {header(commit, 'parent')}".strip() + "\n" for commit in commits)
    out = git("diff-tree", "--stdin", "-r", "-z", "--root", "--always", stdin=pairs.encode())
    words = iter(out.decode(errors="replace").split("\0")[:-1])
    found: dict[str, dict[str, list[str]]] = {}
    paths: dict[str, list[str]] = {}
    for word in words:
        if word.startswith(":"):
            paths[next(words)] = word[1:].split()[:2]
        else:
            paths = found[word] = {}
    need(list(found) == list(commits), "the clone lacks a commit of the period")
    return found


def changes_left_out(branch: Json, only: str | None, changes: Json) -> Iterable[str]:
    listed = {(row["commit"], row["path"], row["zone"]) for row in changes}
    for commit, paths in changed_paths(branch["commits"]).items():
        r = Landing(branch["name"], commit, commit).roster()
        for path, zone in ((p, z) for p, modes in paths.items() for z in sorted(zones_of(r, p, *modes))):
            if (commit, path, zone) in listed or path.startswith(".zones/") or only not in (None, zone):
                continue
            if ".zones/board.json" in paths and re.match(r"(AGENTS|CLAUDE)\.md\Z|\.(?!env)", path):
                say(f"note: {commit[:10]} {path} needs no row, as a file that `cycle init` writes")
            else:
                yield f"{commit[:10]} {path}, a change to the zone {zone}"


def events_left_out(given: set[Event], rows: list[Row]) -> Iterable[str]:
    kinds = ("member.removed", "policy.published", "task.canceled", "task.started", "access.denied")
    for e in of_kind([e for e in EVENTS.values() if e not in given], *kinds):
        with suppress(*BAD):
            if any((e in ACCEPTED or any(r.subject == e.subject and (by_member(e) or e.author == r.author)
                                         for r in row.events))
                   and (row.at.binds(e) or e in ACCEPTED and not all(map(survives, row.events))) for row in rows):
                yield f"the event {e.id} ({e.kind})"


# The report

def print_trust(board: str, evidence: Json, rows: list[Row]) -> None:
    say(f"board {board}" + (f", only the zone {evidence['zone']}" if evidence.get("zone") else ""))
    for b in evidence["branches"]:
        say(f"branch {b['name']}: tip {b['tip']}, audited {' to '.join(b.get('period') or ['nothing'])}")
    now = roster(frozenset(ACCEPTED))
    used = {e.author for row in rows for e in row.events} | {e.author for e in ACCEPTED}
    for key, k in now.keys.items():
        if key in used:
            by = f"admitted by {now.email(k.admission.author)} {k.admission.fingerprint}"
            origin = "founder" if k.admission.id == board else by + " (upheld)" * (k.admission in UPHELD)
            say(f"{k.role} {k.email} {k.fingerprint}: {k.kind}, {origin}" + ", since removed" * (not now.member(key)))
    for e in sorted(UPHELD, key=ORDER.__getitem__):
        say(f"upheld {e.id}: a {e.kind} that counts because board.json says so, whoever signed it")
    say("Anyone can make a folder like this. Confirm the lines above by another route, such as asking those people.")


def read_events(anchor: Json) -> set[Event]:
    founding = Event(anchor["founding"])
    need((founding.id, founding.subject, founding.kind, founding.board, founding.after)
         == (anchor["board"], anchor["board"], "board.founded", None, []), "the anchor's founding event is wrong")
    add(founding, founding.id)
    for n, line in enumerate((HERE / "events.jsonl").read_bytes().splitlines(), 1):
        try:
            add(Event(parse(line)), founding.id)
        except BAD as error:
            raise ValueError(f"events.jsonl, line {n}: {explain(error)}") from error
    return set(EVENTS.values())


def verify(clone: str | None) -> bool:
    anchor, audit, evidence = (parse((HERE / f"{name}.json").read_bytes()) for name in ("board", "audit", "evidence"))
    changes, branches = audit["changes"], evidence["branches"]
    need(evidence["evidence"] == 1 and len(changes) == len(evidence["landings"]), "evidence.json does not fit")
    given = read_events(anchor)
    WITHHELD.update(evidence["withheld"])
    SECOND.update(map(oid, evidence["second_parents"]))
    read_pack(branches)
    need(any(audit["head"] in commits for commits in AGE.values()), "`head` is not a commit of a branch")
    need(audit["uncovered"] == sum(not row["covered"] for row in changes), "`uncovered` is not the count")
    need(len({(row["commit"], row["path"], row["zone"]) for row in changes}) == len(changes), "a row is there twice")
    if clone:
        read_clone(clone, anchor, branches)
    fold_authority(anchor)
    for merge in SECOND if clone else ():
        side = set(git("rev-list", f"{merge}^2", f"^{merge}^1").decode().split())
        need(any(e.tips and side.intersection(e.tips.get("commits", {}).values()) and by_member(e) for e in EVENTS.values()),
             f"no member's event says that a branch came from the second parent of {merge}")
    rows: dict[int, Row] = {}
    for n, (row, landing) in enumerate(zip(changes, evidence["landings"])):
        with suppress(*BAD):  # The loop below reports it.
            rows[n] = Row(row, landing)
    print_trust(anchor["board"], evidence, sound := list(rows.values()))
    counts = Counter({"confirmed": 0, "not covered": 0, "beyond this script": 0, "FAILED": 0})
    for n, (row, landing) in enumerate(zip(changes, evidence["landings"])):
        verdict, detail = "not covered", ""
        try:
            if row["covered"] is not False:
                verdict, detail = "confirmed", " " + (rows.get(n) or Row(row, landing)).confirm(branches, sound)
        except Beyond as error:
            verdict, detail = "beyond this script", f": {error}"
        except BAD as error:
            verdict, detail = "FAILED", f": {explain(error)}"
        counts[verdict] += 1
        say(f"row {n + 1}: {verdict}: {str(row['commit'])[:10]} {row['path']}{detail}")
    omitted = [text for b in branches if clone for text in changes_left_out(b, evidence.get("zone"), changes)]
    omitted += events_left_out(given, sound)
    for text in omitted:
        say(f"left out: {text}")
    if not clone:
        say("Without a clone, this script cannot know whether a change or a withdrawal was left out.")
    say(f"{len(changes)} rows: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        + f"; {len(omitted)} left out" * bool(clone))
    return counts["confirmed"] == len(changes) and not omitted


def main() -> int:
    clone, start = os.path.abspath(sys.argv[1]) if sys.argv[1:] else None, os.getcwd()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        try:
            need(len(sys.argv) <= 2, "usage: python3 verify.py [PATH_TO_A_CLONE]")
            return 0 if verify(clone) else 1
        except BAD as error:
            say(f"error: {explain(error)}")
            return 1
        finally:
            os.chdir(start)


if __name__ == "__main__":
    sys.exit(main())
