"""Finding and fixing jobs from a Python program."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from itertools import islice

import msgspec
import pytest

import inturn
from inturn._api.registry import registry_of
from inturn._inspect.actions import list_actions
from inturn._inspect.jobs import JobDetail
from inturn._service import pages
from inturn.testing import Queue
from tests.api.conftest import WAIT, working
from tests.support.databases import connect


def test_a_selection_is_listed_counted_and_retried_in_a_test_queue(monkeypatch):
    app, broken = inturn.App(), True
    monkeypatch.setattr(pages, "_IN_DETAIL", 2)

    @app.job("deliver", objects=["endpoint:{to}"], max_attempts=1)
    def deliver(to: str, order: int) -> int:
        if broken:
            raise ConnectionError(f"503 for order {order}") if order % 2 else ValueError("no")
        return order

    with Queue(app) as queue:
        jobs = deliver.using(group="g").enqueue_many({"to": "a", "order": n} for n in range(5))
        queue.run(raising=False)
        queue.advance(7200)
        failed = app.jobs(type="deliver", state="Failed ", error="503")
        assert [info.payload["order"] for info in failed] == [3, 1]
        assert next(iter(app.group("g"))) == jobs[4].info()
        assert (failed.count(), app.jobs().count(), app.group("g").count()) == (2, 5, 5)
        assert [app.jobs(since=t).count() for t in (timedelta(hours=1), "3h")] == [0, 5]
        assert app.jobs(until=datetime.now(UTC) + timedelta(hours=1)).count() == 5
        assert app.status().types[0].counts == {"failed": 5}
        values, connections = app.group("g").errors()
        assert (values.count, connections.message) == (3, "# for order #")

        broken = False
        assert app.jobs(error_kind=values.kind).retry() == 3
        queue.run()
        assert [info.result for info in app.jobs(object="endpoint:a")] == [4, None, 2, None, 0]
        with pytest.raises(inturn.ConfigurationError, match="Say which jobs to cancel"):
            app.jobs().cancel()

        async def twins():
            job = await app.aenqueue("deliver", {"to": "b", "order": 9})
            return (
                [info.id async for info in failed],
                (await failed.acount(), len(await failed.aerrors()), await failed.aretry()),
                ((await job.ainfo()).objects, await app.jobs(search='"b"').acancel()),
                (await app.astatus()).types[0].counts["completed"],
            )

        assert asyncio.run(twins()) == ([jobs[3].id, jobs[1].id], (2, 1, 2), (["endpoint:b"], 1), 3)


def test_a_loop_reads_lazily_and_gets_the_fields_of_show(local_app):
    jobs = local_app.job("t")(lambda n: None).enqueue_many({"n": n} for n in range(150))
    infos = iter(local_app.jobs(state="new"))
    assert [info.id for info in islice(infos, 2)] == [jobs[-1].id, jobs[-2].id]
    jobs[0].cancel()
    assert [info.id for info in infos][-1] == jobs[1].id
    info = jobs[0].info()
    assert list(msgspec.structs.asdict(info)) == list(JobDetail.__struct_fields__)
    assert (info.state, info.payload, info.metadata, info.result) == (
        "cancelled",
        {"n": 0},
        {},
        None,
    )


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"search": " "}, "search is empty"),
        ({"search": 8812}, "search must be a str"),
        ({"search": "x" * 1001}, "the limit is 1,000"),
        ({"error": "\udc80"}, "not UTF-8"),
        ({"error_kind": "ValueError"}, "not a kind of error"),
        ({"tenant": ""}, "name is empty"),
        ({"object": ""}, "name is empty"),
        ({"since": datetime(2030, 1, 1)}, "no time zone"),
        ({"since": "1h", "until": "2h"}, "later than until"),
    ],
)
def test_a_bad_criterion_is_named(local_app, criteria, message):
    with pytest.raises(inturn.ConfigurationError, match=message):
        local_app.jobs(**criteria).count()


def test_a_handler_drops_the_line_behind_it_and_ends_as_it_says(app):
    ran = []

    @app.job("deliver", objects=["endpoint:{to}"])
    async def deliver(to: str) -> None:
        ran.append(to)
        if to == "gone":
            dropped = await app.jobs(object=f"endpoint:{to}").acancel()
            raise inturn.Fail(f"410, dropped {dropped}")

    first, *_, other = deliver.enqueue_many([{"to": "gone"}] * 251 + [{"to": "there"}])
    with working(app):
        with pytest.raises(inturn.JobFailed, match="410, dropped 250"):
            first.result(WAIT)
        other.result(WAIT)
    assert (sorted(ran), first.state()) == (["gone", "there"], "failed")
    [action] = list_actions(registry_of(app).store)
    assert (action.actor[:7], action.target) == ("python ", "250 jobs with object endpoint:gone")


@pytest.mark.databases("sqlite")
def test_a_job_is_enqueued_by_name_with_or_without_its_handler(app, url, rig):
    rig.declare("remote", "user:{id}")
    app.job("own", version=3)(lambda n: None)
    app.batch("many")(lambda items: None)
    info = app.enqueue("remote", {"id": 7, "self": 1}, priority=2, group="g").info()
    assert (info.objects, info.priority, info.group) == (["user:7"], 2, "g")
    assert app.enqueue("own", {"n": 1}).info().version == 3
    assert app.enqueue("own", {"old": 1}, version=2).info().version == 2
    assert app.enqueue("many", {"n": 1}).info().payload == {"n": 1}
    assert app.enqueue("unknown").info().payload == {}
    for name, payload in ("remote", {}), ("own", {"m": 1}), ("x", [1]), ("x", {1: 2}), (" ", {}):
        with pytest.raises(inturn.InvalidJob):
            app.enqueue(name, payload)
    connection = connect(url)
    app.enqueue("remote", {"id": 8}, connection=connection)
    connection.rollback()
    connection.close()
    assert app.jobs().count() == 5


@pytest.mark.databases("sqlite")
def test_a_payload_for_another_programs_type_is_not_judged_by_a_handler(app, caplog):
    payload = {"day": date(2030, 1, 31), "digits": msgspec.Raw("1.10"), "none": None}
    stored = app.enqueue("remote", payload).info().payload
    assert stored == {"day": "2030-01-31", "digits": 1.1, "none": None}
    assert app.jobs(search="1.10").count() == 1
    assert caplog.messages == []
    with pytest.raises(inturn.InvalidJob, match=r"^The payload cannot be written as JSON"):
        app.enqueue("remote", {"day": object()})


@pytest.mark.databases("sqlite")
def test_enqueues_by_name_warn_of_their_metadata_once_for_each_type(app, caplog):
    app.job("own")(lambda: None)
    for name in ["own", "remote"] * 2:
        app.enqueue(name, metadata={"pair": (1, 2)})
    assert [record.args[0] for record in caplog.records] == ["own", "remote"]
