"""How soon jobs are found among a million, and what that costs a worker at full speed.

Half of the jobs have ended, and the others are the worker's backlog. Turns in which an operator
asks for something alternate with turns in which nobody does, and the worker's rates are compared.
A backlog that does not last is made longer, so the figures name the number of jobs.
"""

import json
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from typing import TypeVar
from urllib.parse import urlencode

from bench.scale import ended
from bench.scale.dashboard import OVERVIEW, POLL_S
from bench.scale.remote import serve
from bench.scale.stage import Figure, Stage, Stages, random_keys, ratio
from inturn._api.registry import registry_of
from inturn._node.indexing import IDLE_S, Indexer
from tests.support.databases import KINDS, kind_of, query

ALL_ERRORS = "all errors"
PAGES = {
    "type": ("/v1/jobs", {"type": ended.TYPE}),
    "state": ("/v1/jobs", {"state": "failed"}),
    "object": ("/v1/jobs", {"object": ended.QUIET_OBJECT}),
    "busy object": ("/v1/jobs", {"object": ended.BUSY_OBJECT}),
    "group": ("/v1/jobs", {"group": ended.GROUP}),
    "history": ("/v1/history", {"object": ended.QUIET_OBJECT}),
    "errors, first answer": ("/v1/errors", {"within_ms": "500"}),
    ALL_ERRORS: ("/v1/errors", {}),
}
SEARCH = {"search": '"ord-8812"'}
PAGE_S, SEARCH_S, RATE = 1, 10, 0.9
_QUIET_S = 0.5
_OVERVIEWS = 6
_WARM_UP_S = 1.5
_OBJECTS, _MARGIN = 1000, 1.5

T = TypeVar("T")
Span = tuple[float, float]


def selection(stages: Stages) -> Iterator[Figure]:
    for kind in stages.given_kinds or KINDS:
        with stages.new(kind) as stage:
            prepare(stage, stages.depth)
            yield from measure(stage)


def prepare(stage: Stage, depth: int) -> None:
    ended.fill_ended(stage, depth // 2)
    _add_backlog(stage, depth // 2)


def measure(stage: Stage) -> Iterator[Figure]:
    server, port, _ = serve(stage)
    kind = kind_of(stage.url)

    def compared(what: str, operator: _Operator) -> Figure:
        name = f"{kind}: the worker, {what}; against none"
        return ratio(name, operator.rate("asking"), operator.rate("resting"), RATE)

    # The search comes first, while the queue has no more jobs than was asked for.
    operator, (search_s, first_s) = _while_working(stage, port, _Operator.search)
    measured = f"{search_s:.1f} s, with the first answer after {first_s:.1f} s"
    name = f"{kind}: a search of {_count(stage):,} payloads"
    yield Figure(name, measured, f"{SEARCH_S} s", search_s < SEARCH_S)
    yield compared("during the search", operator)

    operator, seconds = _while_working(stage, port, _Operator.open_pages)
    errors_s = seconds.pop(ALL_ERRORS)
    measured = ", ".join(f"{name} {s:.2f} s" for name, s in seconds.items())
    name = f"{kind}: pages of {_count(stage):,} jobs"
    yield Figure(name, measured, f"{PAGE_S} s", max(seconds.values()) < PAGE_S)
    yield Figure(f"{kind}: {ALL_ERRORS}", f"{errors_s:.2f} s", f"{PAGE_S} s", errors_s < PAGE_S)
    yield compared(f"with a page every {POLL_S} s", operator)

    operator, _ = _while_working(stage, port, _Operator.watch_overview)
    yield compared("with the overview open", operator)
    server.terminate()


def _while_working(
    stage: Stage, port: int, ask: Callable[["_Operator"], T]
) -> tuple["_Operator", T]:
    """Ask while a worker runs. If its backlog runs out, add enough jobs and begin again."""
    while True:
        operator, worker = _Operator(port), stage.worker()
        worker.process.wait_for_log("ready")
        started = time.monotonic()
        time.sleep(_WARM_UP_S)
        answer = ask(operator)
        seconds = time.monotonic() - started
        runs = worker.finish(stop=True)["runs"]
        stage.check(runs)
        operator.ends = sorted(end for _, _, end in runs)
        if len(stage.keys) - len(stage.runs) >= _OBJECTS:
            return operator, answer
        rate = len(runs) / max(0.1, operator.ends[-1] - started) if runs else 0
        _add_backlog(stage, round(_MARGIN * rate * seconds) + 10 * _OBJECTS)


def _add_backlog(stage: Stage, jobs: int) -> None:
    stage.enqueue(random_keys(_OBJECTS, jobs=jobs))
    stage.admit()
    indexer = Indexer(registry_of(stage.app).store)  # In use, the nodes do this as jobs go by.
    while indexer.step() != IDLE_S:
        pass
    stage.checkpoint()


def _count(stage: Stage) -> int:
    return query(stage.url, "SELECT count(*) FROM inturn_jobs")[0][0]


class _Operator:
    def __init__(self, port: int) -> None:
        self._port = port
        self.spans: dict[str, list[Span]] = defaultdict(list)
        self.ends: list[float] = []  # The worker has ended a job at each of these times, in order.

    def rate(self, name: str) -> float:
        """The worker's rate in those spans, in which at least one job is taken to have ended."""
        spans, ends = self.spans[name], self.ends
        jobs = sum(bisect_left(ends, end) - bisect_left(ends, start) for start, end in spans)
        return max(1, jobs) / sum(end - start for start, end in spans)

    def open_pages(self) -> dict[str, float]:
        """The seconds that each page takes."""
        seconds = {}
        for name, (path, criteria) in PAGES.items():
            started = time.monotonic()
            answer = self._get(path, criteria)
            seconds[name] = time.monotonic() - started
            if not (answer.get("jobs") or answer.get("errors")):
                raise AssertionError(f"The page by {name} is empty.")
            time.sleep(max(0, POLL_S - seconds[name]))
            self.spans["asking"].append((started, time.monotonic()))
            self._rest()
        return seconds

    def search(self) -> tuple[float, float]:
        """The seconds that all of the search's requests take, and those of the first."""
        found, after = [], ""
        while after is not None:
            started = time.monotonic()
            page = self._get("/v1/jobs", SEARCH | {"after": after})
            self.spans["asking"].append((started, time.monotonic()))
            found, after = found + [job["id"] for job in page["jobs"]], page["next"]
            if len(self.spans["asking"]) % 2:
                self._rest()
        if found != [8812]:
            raise AssertionError(f"The search has found {found}.")
        seconds = [end - start for start, end in self.spans["asking"]]
        return sum(seconds), seconds[0]

    def watch_overview(self) -> None:
        for _ in range(_OVERVIEWS):
            started = time.monotonic()
            for path in OVERVIEW:
                self._get(path, {})
            time.sleep(max(0, started + POLL_S - time.monotonic()))
            self.spans["asking"].append((started, time.monotonic()))
            self._rest()

    def _rest(self) -> None:
        started = time.monotonic()
        time.sleep(_QUIET_S)
        self.spans["resting"].append((started, time.monotonic()))

    def _get(self, path: str, criteria: dict[str, str]) -> dict:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("GET", f"{path}?{urlencode(criteria)}")
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise RuntimeError(f"GET {path} answered {response.status}: {body!r}")
        return json.loads(body)
