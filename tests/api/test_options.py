"""The options of `using` and `app.job`, and pauses, on the test queue's clock."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

import inturn
from inturn.testing import Queue
from tests.support.databases import query


@pytest.fixture
def queue(app, url):
    with Queue(app, url) as queue:
        yield queue


@pytest.fixture
def ran():
    return []


@pytest.fixture
def note(app, ran):
    @app.job("note", objects=["k:{key?}"])
    def note(n: int, key: str | None = None):
        job = inturn.current_job()
        ran.append(n)
        return {"n": n, "objects": sorted(job.objects), "metadata": job.metadata}

    return note


def test_priority_dedupe_objects_and_metadata(queue, note, ran):
    note.enqueue(1)
    note.using(priority=5).enqueue(2)
    safe = type("SafeString", (str,), {})
    tagged = note.using(dedupe_key=safe("null"), objects=[safe("extra")])
    tagged = tagged.using(metadata={"by": None})
    tagged.enqueue(3, "a")
    duplicate = tagged.enqueue(4)
    plain = note.enqueue(5)
    queue.run()

    assert ran == [2, 1, 3, 5]
    assert duplicate.state() == "duplicate"
    assert duplicate.result(0) == {"n": 3, "objects": ["extra", "k:a"], "metadata": {"by": None}}
    assert plain.result(0) == {"n": 5, "objects": [], "metadata": {}}


def test_run_after_and_expires(queue, note, ran):
    now = datetime.now(UTC)
    note.using(run_after=3600).enqueue(1)
    note.using(run_after=now + timedelta(hours=2)).enqueue(2)
    expired = [
        note.using(run_after=timedelta(hours=2), expires=expires).enqueue(3)
        for expires in (1800, now + timedelta(minutes=30))
    ]
    for minutes, expected in [(55, []), (10, [1]), (60, [1, 2])]:
        queue.advance(timedelta(minutes=minutes))
        queue.run()
        assert ran == expected
    assert [job.state() for job in expired] == ["cancelled"] * 2

    note.using(expires=600).enqueue(4)  # counted on the moved clock
    queue.run()
    assert ran == [1, 2, 4]


def test_pause_resume_and_why(app, url, queue, note, ran):
    assert app.pause(object="k:a") and not app.pause(object="k:a")
    first, second, _ = note.enqueue(1, "a"), note.enqueue(2, "a"), note.enqueue(3, "b")
    queue.run()
    assert ran == [3]
    why = second.why()
    assert (why.reason, why.root.id) == ("paused_object", first.id)
    assert app.why(second.id).reason == app.why(object="k:a").reason == why.reason

    assert app.pause("note") and app.resume(object="k:a")
    queue.run()
    assert ran == [3]
    assert app.resume("note") and not app.resume("note")
    queue.run()
    assert ran == [3, 1, 2]
    assert query(url, "SELECT action, target FROM inturn_actions ORDER BY id") == [
        *(("pause", "object k:a"), ("pause", "type note")),
        *(("resume", "object k:a"), ("resume", "type note")),
    ]


def test_wrong_ways_to_ask(local_app):
    for call in (local_app.pause, local_app.why, lambda: local_app.resume("t", object="o")):
        with pytest.raises(inturn.ConfigurationError, match="one object"):
            call()
    for job_id in (5, -1, 10**30, "5"):
        with pytest.raises(inturn.JobNotFound):
            local_app.get(job_id).state()


def test_each_version_has_its_own_handler(app, queue):
    old = app.job("t")(lambda name: f"1 {name}")
    new = app.job("t", version=2)(lambda first: f"2 {first}")
    jobs = [old.enqueue("a"), new.enqueue("b")]
    queue.run()
    assert [job.result(0) for job in jobs] == ["1 a", "2 b"]


def test_each_job_of_a_bulk_enqueue_can_have_its_own_dedupe_key(queue, note, ran, caplog):
    keys = ["a", None, "b", "a", None, UUID(int=1)]
    jobs = note.enqueue_many(({"n": n} for n in range(6)), dedupe_keys=iter(keys))
    jobs += asyncio.run(note.aenqueue_many([{"n": 6}, {"n": 7}], dedupe_keys=["b", "c"]))
    jobs.append(note.using(dedupe_key=UUID(int=1)).enqueue(8))
    queue.run()
    assert ran == [0, 1, 2, 4, 5, 7]
    assert [job.result(0)["n"] for job in jobs if job.state() == "duplicate"] == [0, 2, 5]
    assert caplog.messages == []


def test_one_dedupe_key_for_many_jobs_is_warned_of(queue, note, ran, caplog):
    keyed = note.using(dedupe_key="k")
    keyed.enqueue_many([{"n": 1}])
    keyed.enqueue_many([{"n": 2}, {"n": 3}], dedupe_keys=["x", "y"])
    assert caplog.messages == []
    keyed.enqueue_many([{"n": 4}, {"n": 5}, {"n": 6}])
    [warning] = caplog.messages
    assert "dedupe_keys=" in warning
    queue.run()
    assert ran == [1, 2, 3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["a"], r"payloads\[1\]: There are fewer"),
        (["a", "b", "c"], "There are more"),
        ("ab", "in the same order"),
        ({"a", "b"}, "in the same order"),
        (["a", 2], r"payloads\[1\]: A dedupe key must be a string"),
        (["a", ""], "is empty"),
        (["a", "é" * 128], "limit is 255"),
        (["a", "\ud800"], "not valid Unicode"),
    ],
)
def test_bad_dedupe_keys_enqueue_nothing(local_app, keys, message):
    t = local_app.job("t")(lambda: None)
    with pytest.raises(inturn.InvalidJob, match=message):
        t.enqueue_many([{}, {}], dedupe_keys=keys)
    assert t.enqueue().id == 1


@pytest.mark.databases("sqlite")
def test_an_option_of_the_wrong_type_is_refused_with_what_it_must_be(local_app):
    t = local_app.job("t")(lambda: None)
    for name, value, wanted in [
        ("debounce_key", 7, "a string"),
        ("dedupe_key", 7, "a string"),
        ("group", 7, "a string"),
        ("priority", "high", "a whole number"),
        ("priority", 2**31, "a whole number"),
        ("objects", "audit", "a list of strings"),
        ("objects", [7], "a list of strings"),
        ("even_if_failed", "yes", "True or False"),
    ]:
        with pytest.raises(inturn.InvalidJob) as refusal:
            t.using(**{name: value})
        assert str(refusal.value).startswith(f"{name} is {value!r}; it must be {wanted}")


@pytest.mark.databases("sqlite")
def test_a_tenant_whose_braces_were_forgotten_is_refused(local_app):
    with pytest.raises(inturn.ConfigurationError, match="all jobs one tenant"):
        local_app.job("t", tenant="shop")(lambda shop: None)
