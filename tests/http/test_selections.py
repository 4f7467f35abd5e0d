import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest
from starlette.testclient import TestClient

from inturn._core.errors import DatabaseBusy
from inturn._inspect import scan
from inturn._server.access import Access
from inturn._server.http import queue
from inturn._server.http.app import bearer, build_app
from inturn._server.http.queue import QueueRoutes
from inturn._service import bulk
from tests.http.server import problem

pytestmark = pytest.mark.databases("sqlite")
STREAM = {"Accept": "application/x-ndjson"}


def app_of(routes):
    endpoints = [*routes.read_endpoints(), *routes.operate_endpoints()]
    return build_app(endpoints, bearer(Access()), hosts=None)


def test_a_selection_is_searched_and_cancelled_with_a_record(server, job_type):
    ids = server.enqueue(job_type, *({"on": "a", "to": to} for to in ("5%", "55", "é&")))
    for text, job_id in ("%", ids[0]), ("é&", ids[2]):
        page = server.get("/v1/jobs", params={"type": job_type, "search": text}).json()
        assert [job["id"] for job in page["jobs"]] == [job_id]
    counted = server.get(f"/v1/count?type={job_type}&since=2001-01-01T02:00:00+02:00").json()
    assert (counted["count"], counted["next"]) == (3, None)
    assert "not a time" in problem(server.get("/v1/errors?until=soon"), 400)
    assert "Say which jobs" in problem(server.post("/v1/cancel", headers=STREAM), 400)
    assert "is empty" in problem(server.post("/v1/cancel", json={"search": ""}), 400)
    assert "unknown field" in problem(server.post("/v1/cancel", json={"serch": "5"}), 400)

    answer = server.post("/v1/cancel", json={"type": job_type, "search": "5"}, headers=STREAM)
    assert json.loads(answer.text.splitlines()[-1])["changed"] == 2
    assert [server.show(i)["state"] == "cancelled" for i in ids] == [True, True, False]
    [action] = server.get("/v1/actions", params={"limit": 1}).json()["actions"]
    assert action["target"] == f"2 jobs with type {job_type}, search 5"


def test_progress_is_streamed_and_a_failure_on_the_way_is_the_last_line(own_db, monkeypatch):
    ids, seen = [own_db.enqueue("t") for _ in range(3)], threading.Event()
    command_jobs = bulk.command_jobs

    def fail_after_one(store, batch, *arguments):
        if batch == ids[-1:]:
            return command_jobs(store, batch, *arguments)
        assert seen.wait(60)
        raise DatabaseBusy("It is locked.")

    monkeypatch.setattr(bulk, "BATCH", 1)
    monkeypatch.setattr(bulk, "command_jobs", fail_after_one)
    app = app_of(QueueRoutes(own_db.store))

    async def watched(scope, receive, send):
        async def note(message):
            if message.get("body"):
                seen.set()
            await send(message)

        await app(scope, receive, note)

    async def ask():
        transport = httpx.ASGITransport(watched)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/v1/cancel", json={"type": "t"}, headers=STREAM)

    first, *_, last = map(json.loads, asyncio.run(ask()).text.splitlines())
    assert (first, last["detail"]) == ({"done": 1, "total": 3}, "It is locked.")


@pytest.mark.parametrize("path", ["/v1/count", "/v1/errors", "/v1/jobs", "/v1/history"])
def test_a_scan_holds_up_no_other_request_and_ends_when_its_client_leaves(
    own_db, monkeypatch, path
):
    [job_id, *_] = own_db.insert(*[{"format": "t"}] * 50)
    own_db.node().round()
    steps, began, go_on, next_ids = (
        count(),
        threading.Event(),
        threading.Event(),
        scan.Scan._next_ids,
    )

    def held_step(self, view):
        next(steps)
        began.set()
        assert go_on.wait(60)
        return next_ids(self, view)

    monkeypatch.setattr(scan, "FIRST_STEP", 1)
    monkeypatch.setattr(scan.Scan, "_next_ids", held_step)
    app, statuses = app_of(QueueRoutes(own_db.store)), []

    async def ask(path, query, receive):
        async def send(message):
            statuses.append(message.get("status"))

        scope = {"type": "http", "method": "GET", "path": path, "headers": []}
        await app(scope | {"query_string": query}, receive, send)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        messages = asyncio.Queue()
        query = b"object=x" if path == "/v1/history" else b"search=x"
        scanning = asyncio.create_task(ask(path, query, messages.get))
        while not began.is_set():
            await asyncio.sleep(0.001)
        await ask(f"/v1/jobs/{job_id}", b"", asyncio.Queue().get)
        messages.put_nowait({"type": "http.disconnect"})
        while not messages.empty():
            await asyncio.sleep(0)
        go_on.set()
        await scanning

    asyncio.run(main())
    assert (statuses[::2], next(steps)) == ([200, 400], 1)


def test_an_action_on_many_jobs_stops_with_the_server_and_says_how_far_it_got(own_db, monkeypatch):
    ids, routes = [own_db.enqueue("t") for _ in range(3)], QueueRoutes(own_db.store)
    command_jobs = bulk.command_jobs

    def signalled(*arguments):
        routes.close()
        return command_jobs(*arguments)

    monkeypatch.setattr(bulk, "BATCH", 2)
    monkeypatch.setattr(bulk, "command_jobs", signalled)
    monkeypatch.setattr(queue, "_BULK_GRACE_S", -1)
    client = TestClient(app_of(routes))
    for some in ("2 of the 3 jobs", "none of the jobs"):
        assert some in problem(client.post("/v1/cancel", json={"type": "t"}), 503)
        assert own_db.states(*ids) == ["new", "cancelled", "cancelled"]
