import asyncio
import json
import threading

import httpx
import pytest

from inturn._core.errors import DatabaseBusy
from inturn._server.access import Access
from inturn._server.http import selections
from inturn._server.http.app import bearer, build_app
from inturn._service import bulk
from tests.http.server import problem

pytestmark = pytest.mark.databases("sqlite")
STREAM = {"Accept": "application/x-ndjson"}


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
    app = build_app(selections.operate_endpoints(own_db.store), bearer(Access()), hosts=None)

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
