"""The web board with 10,000 tasks: from a request on a new connection to the last byte of its answer."""

import http.client
import json
import statistics
import subprocess
import time
from urllib.parse import urlsplit

from rig import Rig, Row, Timing
from search import Prose

TASKS, IN_EACH_LATER_COLUMN, PAGE_LIMIT, WARM_UP, RUNS = 10_000, 60, 300 << 10, 3, 40


def get(host: str, path: str, cookie: str) -> tuple[http.client.HTTPResponse, bytes]:
    connection = http.client.HTTPConnection(host)
    connection.request("GET", path, headers={"Cookie": cookie})
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response, body


def timed(host: str, path: str, cookie: str, expected: bytes) -> tuple[Timing, int]:
    """The time and size of a page."""
    times = []
    for _ in range(WARM_UP + RUNS):
        began = time.perf_counter()
        response, body = get(host, path, cookie)
        times.append(time.perf_counter() - began)
        assert response.status == 200 and expected in body, path
    return Timing(statistics.median(times[WARM_UP:]), min(times[WARM_UP:])), len(body)


def measure(rig: Rig) -> list[Row]:
    dev, prose = rig.clone("dev"), Prose()
    rig.write(dev / "README.md", "A project\n")
    rig.run(dev, "cycle", "init", "--yes", "--mode", "governance")
    rig.commit(dev, "Begin")
    tasks = [prose.task() if n % 2 == 0 else {"title": prose.task()["title"]} for n in range(TASKS)]
    lines = "".join(json.dumps(task) + "\n" for task in tasks)
    filed = json.loads(rig.run(dev, "cycle", "intake", "--from", "-", "--json", stdin=lines))
    ready = [task["id"] for task in filed if task["state"] == "todo"]
    for ending in (["verify", "--close"], ["submit"], None):
        for _ in range(IN_EACH_LATER_COLUMN):
            rig.run(dev, "git", "switch", "--quiet", "--create", f"work-{len(ready)}", "main")
            rig.run(dev, "cycle", "start", ready.pop(), "--here")
            if ending:
                rig.run(dev, "cycle", *ending)
            rig.commit(dev, "Work")

    command = ["cycle", "board", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=dev, env=rig.env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            url = urlsplit(json.loads(server.stdout.readline())["url"])
            cookie = get(url.netloc, f"/?{url.query}", "")[0].headers["Set-Cookie"].split(";")[0]
            assets = sum(len(get(url.netloc, f"/assets/{name}", cookie)[1]) for name in ("style.css", "board.js"))
            rows = []
            for path, limit in (("/", 20), ("/?q=invoice", 20), ("/?topic=billing", 20), ("/version", None)):
                took, size = timed(url.netloc, path, cookie, b"/tasks/CC-" if limit else b".")
                name = f"`{path}`"
                if limit:
                    assert size + assets < PAGE_LIMIT, f"{path} weighs {size + assets} bytes"
                    name += f", {(size + assets) >> 10} KiB"
                rows.append(Row(name, took, "`git rev-parse HEAD`", rig.time(dev, "git", "rev-parse", "HEAD"), limit))
            return rows
        finally:
            server.terminate()
