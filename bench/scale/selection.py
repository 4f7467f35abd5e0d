"""How soon jobs are found among a million, and what that costs a worker at full speed.

Half of the jobs have ended, and the others are the worker's backlog. Turns in which an operator
asks for something alternate with turns in which nobody does, and the worker's rates are compared.
"""

import json
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from bench.scale import ended
from bench.scale.dashboard import OVERVIEW, POLL_S
from bench.scale.remote import serve
from bench.scale.stage import Figure, Stage, Stages, random_keys, ratio
from inturn._api.registry import registry_of
from inturn._node.indexing import IDLE_S, Indexer
from tests.support.databases import KINDS, kind_of

PAGES = {
    "type": ("/v1/jobs", {"type": ended.TYPE}),
    "state": ("/v1/jobs", {"state": "failed"}),
    "object": ("/v1/jobs", {"object": ended.QUIET_OBJECT}),
    "busy object": ("/v1/jobs", {"object": ended.BUSY_OBJECT}),
    "group": ("/v1/jobs", {"group": ended.GROUP}),
    "history": ("/v1/history", {"object": ended.QUIET_OBJECT}),
    "errors, first answer": ("/v1/errors", {"within_ms": "500"}),
}
ALL_ERRORS = {"errors": ("/v1/errors", {})}
SEARCH = {"search": '"ord-8812"'}
PAGE_S, SEARCH_S, RATE = 1, 10, 0.9
_QUIET_S = 0.5
_OVERVIEWS = 6
_WARM_UP_S = 1.5

Span = tuple[float, float]


def selection(stages: Stages) -> Iterator[Figure]:
    for kind in stages.given_kinds or KINDS:
        with stages.new(kind) as stage:
            prepare(stage, stages.depth)
            yield from measure(stage)


def prepare(stage: Stage, depth: int) -> None:
    ended.fill_ended(stage, depth // 2)
    stage.enqueue(random_keys(1000, jobs=depth // 2))
    stage.admit()
    indexer = Indexer(registry_of(stage.app).store)  # In use, the nodes do this as jobs go by.
    while indexer.step() != IDLE_S:
        pass
    stage.checkpoint()


def measure(stage: Stage) -> Iterator[Figure]:
    server, port, _ = serve(stage)
    operator, kind = _Operator(port), kind_of(stage.url)
    worker = stage.worker()
    worker.process.wait_for_log("ready")
    time.sleep(_WARM_UP_S)
    seconds, all_errors_s = operator.open_pages(PAGES), operator.open_pages(ALL_ERRORS)["errors"]
    search_s, first_s = operator.search()
    operator.watch_overview()
    runs = worker.finish(stop=True)["runs"]
    server.terminate()
    stage.check(runs)
    if len(runs) == len(stage.keys):
        raise RuntimeError("The backlog ran out before the measurement ended. Raise --depth.")

    ends = sorted(end for _, _, end in runs)

    def rate(name: str) -> float:
        spans = operator.spans[name]
        jobs = sum(bisect_left(ends, end) - bisect_left(ends, start) for start, end in spans)
        return jobs / sum(end - start for start, end in spans)

    measured = ", ".join(f"{name} {s:.2f} s" for name, s in seconds.items())
    yield Figure(f"{kind}: pages", measured, f"{PAGE_S} s", max(seconds.values()) < PAGE_S)
    yield Figure(
        f"{kind}: all errors", f"{all_errors_s:.2f} s", f"{PAGE_S} s", all_errors_s < PAGE_S
    )
    measured = f"{search_s:.1f} s, with the first answer after {first_s:.1f} s"
    yield Figure(
        f"{kind}: a search of all payloads", measured, f"{SEARCH_S} s", search_s < SEARCH_S
    )
    name = f"{kind}: the worker, with a page every {POLL_S} s; against none"
    yield ratio(name, rate("pages"), rate("between pages"), RATE)
    name = f"{kind}: the worker, during the search; against none"
    yield ratio(name, rate("search"), rate("between searches"), RATE)
    name = f"{kind}: the worker, with the overview open; against none"
    yield ratio(name, rate("overview"), rate("between overviews"), RATE)


class _Operator:
    def __init__(self, port: int) -> None:
        self._port = port
        self.spans: dict[str, list[Span]] = defaultdict(list)

    def open_pages(self, pages: dict[str, tuple[str, dict[str, str]]]) -> dict[str, float]:
        """The seconds that each page takes."""
        seconds = {}
        for name, (path, query) in pages.items():
            started = time.monotonic()
            answer = self._get(path, query)
            seconds[name] = time.monotonic() - started
            if not (answer.get("jobs") or answer.get("errors")):
                raise AssertionError(f"The page by {name} is empty.")
            time.sleep(max(0, POLL_S - seconds[name]))
            self.spans["pages"].append((started, time.monotonic()))
            self._rest("between pages")
        return seconds

    def search(self) -> tuple[float, float]:
        """The seconds that all of the search's requests take, and those of the first."""
        found, after = [], ""
        while after is not None:
            started = time.monotonic()
            page = self._get("/v1/jobs", SEARCH | {"after": after})
            self.spans["search"].append((started, time.monotonic()))
            found, after = found + [job["id"] for job in page["jobs"]], page["next"]
            if len(self.spans["search"]) % 2:
                self._rest("between searches")
        if found != [8812]:
            raise AssertionError(f"The search has found {found}.")
        seconds = [end - start for start, end in self.spans["search"]]
        return sum(seconds), seconds[0]

    def watch_overview(self) -> None:
        for _ in range(_OVERVIEWS):
            started = time.monotonic()
            for path in OVERVIEW:
                self._get(path, {})
            time.sleep(max(0, started + POLL_S - time.monotonic()))
            self.spans["overview"].append((started, time.monotonic()))
            self._rest("between overviews")

    def _rest(self, name: str) -> None:
        started = time.monotonic()
        time.sleep(_QUIET_S)
        self.spans[name].append((started, time.monotonic()))

    def _get(self, path: str, query: dict[str, str]) -> dict:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("GET", f"{path}?{urlencode(query)}")
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise RuntimeError(f"GET {path} answered {response.status}: {body!r}")
        return json.loads(body)
