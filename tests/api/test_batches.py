"""Batch handlers, as an application writes them."""

import asyncio
from contextlib import closing
from dataclasses import dataclass

import pydantic
import pytest

import inturn
from inturn._api.registry import registry_of
from inturn.testing import Queue
from tests.support.databases import connect, query


@dataclass
class Transfer:
    source: str
    target: str
    cents: int


ACCOUNTS = ["account:{source}", "account:{target}"]


def transfers(count):
    return [Transfer("ann", f"to{n}", n) for n in range(count)]


def states(queue):
    return [job.state for job in queue.jobs()]


@pytest.fixture
def app():
    return inturn.App()


def test_a_worker_completes_a_batch_in_the_handlers_transaction(url):
    app, seen = inturn.App(url), []

    @app.batch("post", objects=ACCOUNTS, max_size=500)
    def post(items: list[Transfer]) -> list[Transfer | inturn.Fail]:
        batch = inturn.current_batch()
        results = [inturn.Fail("odd \0 one") if item.cents == 3 else item for item in items]
        with closing(connect(url)) as connection:
            batch.complete(connection, results)
            connection.commit()
        seen.append(([job.id for job in batch.jobs], batch.token("account:to1")))
        return results

    async def work():
        async with app.worker():
            return await jobs[-1].aresult(30)

    app.migrate()
    jobs = post.enqueue_many(transfers(300))
    assert asyncio.run(work()) == Transfer("ann", "to299", 299)
    assert [ids for ids, _ in seen] == [[job.id for job in jobs]]
    with pytest.raises(inturn.JobFailed, match="odd"):
        jobs[3].result(1)
    assert query(url, "SELECT count(*) FROM inturn_locks") == [(0,)]
    app.close()


def test_the_payload_is_the_items_fields_and_each_job_has_its_own_result(app):
    class Item(pydantic.BaseModel):
        n: int

    @app.batch("double")
    async def double(items: list[Item], /) -> list[int]:
        return [2 * item.n for item in items]

    with Queue(app) as queue:
        jobs = [double.enqueue(Item(n=1)), double.using(priority=1).enqueue(Item(n=2))]
        queue.run()
        assert [job.payload for job in queue.jobs(double)] == [{"n": 1}, {"n": 2}]
        assert [job.result(0) for job in jobs] == [2, 4]
    assert asyncio.run(double([Item(n=3)])) == [6]


@pytest.mark.parametrize(
    ("on_failure", "calls", "expected"),
    [
        ("continue", [[0, 2, 3]], ["completed", "failed", "completed", "completed"]),
        ("hold", [[0, 3]], ["completed", "held", "waiting", "completed"]),
    ],
)
def test_a_payload_that_does_not_fit_fails_alone_in_its_turn(app, on_failure, calls, expected):
    seen, other = [], inturn.App()

    @app.batch("post", objects=["{source}"], on_failure=on_failure)
    def post(items: list[Transfer]) -> None:
        seen.append([item.cents for item in items])

    @other.batch("post")
    def untyped(items): ...

    with Queue(app) as queue:
        registry_of(other).opened = registry_of(app).opened
        jobs = [("a", 0), ("a", "one"), ("a", 2), ("b", 3)]
        untyped.enqueue_many({"source": s, "target": "", "cents": cents} for s, cents in jobs)
        queue.run(raising=False)
        assert (seen, states(queue)) == (calls, expected)
        assert "does not fit" in queue.jobs()[1].error


@pytest.mark.parametrize(
    ("on_failure", "answer", "reason"),
    [
        ("hold", lambda items: [inturn.Fail("no") if i.cents == 2 else 1 for i in items], "no"),
        ("continue", lambda items: [1 // (i.cents - 2) for i in items], "ZeroDivisionError"),
        ("continue", lambda items: [OSError() if i.cents == 2 else 1 for i in items], "OSError"),
        ("continue", lambda items: [1 for i in items if i.cents != 2], "0 results for 1 jobs"),
        ("continue", lambda items: [object() if i.cents == 2 else 1 for i in items], "JSON"),
    ],
)
def test_only_the_job_at_fault_fails(app, on_failure, answer, reason):
    @app.batch("post", max_attempts=1, on_failure=on_failure)
    def post(items: list[Transfer]):
        return answer(items)

    with Queue(app) as queue:
        post.enqueue_many(transfers(6))
        for _ in range(4):
            queue.run(raising=False)
            queue.advance(10)
        ended = "held" if on_failure == "hold" else "failed"
        assert states(queue) == [ended if n == 2 else "completed" for n in range(6)]
        assert reason in queue.jobs()[2].error


def test_a_rolled_back_completion_counts_as_a_failure_of_the_batch(app, tmp_path):
    @app.batch("post")
    def post(items: list[Transfer]) -> None:
        with closing(connect(f"sqlite:///{tmp_path}/app.db")) as connection:
            connection.execute("BEGIN")
            inturn.current_batch().complete(connection)
            connection.commit() if len(items) == 1 else connection.rollback()

    with Queue(app) as queue:
        post.enqueue_many(transfers(2))
        queue.run()
        assert states(queue) == ["retrying"] * 2 and "did not commit" in queue.jobs()[0].error
        queue.advance(2)
        queue.run()
        assert states(queue) == ["completed"] * 2


def test_a_hook_runs_once_around_a_batch_and_members_have_no_token(app):
    seen = []

    @app.around_job
    def hook(job):
        seen.append((job.id, inturn.current_job().id))
        with pytest.raises(inturn.Error, match="current_batch"):
            job.complete(None)
        yield

    @app.batch("post", objects=ACCOUNTS)
    def post(items: list[Transfer]) -> None:
        batch = inturn.current_batch()
        seen.append([(job.attempt, job.metadata) for job in batch.jobs])
        assert not batch.stopping and not hasattr(batch.jobs[0], "token")
        assert batch.token("account:ann") < batch.token("account:to1")
        with pytest.raises(inturn.Error, match="current_batch"):
            inturn.current_job()
        with pytest.raises(inturn.Error, match="nobody"):
            batch.token("nobody")

    with Queue(app) as queue:
        first, _ = post.using(metadata={"a": 1}).enqueue_many(transfers(2))
        queue.run()
    assert seen == [(first.id, first.id), [(1, {"a": 1})] * 2]
    with pytest.raises(inturn.Error, match="only inside a batch handler"):
        inturn.current_batch()


def test_another_exception_among_the_results_counts_as_raised(app):
    troubles = [inturn.RetryLater(60), ConnectionError("reset")]

    @app.batch("post")
    def post(items: list[Transfer]):
        return [troubles.pop(0) if item.cents and troubles else 1 for item in items]

    with Queue(app) as queue:
        post.enqueue_many(transfers(2))
        for error in (None, "Its batch of 2 jobs failed: ConnectionError: reset"):
            queue.run(raising=False)
            assert [(job.state, job.error) for job in queue.jobs()] == [("retrying", error)] * 2
            queue.advance(60)
        queue.run()
        assert states(queue) == ["completed"] * 2


def test_mistakes_are_named(app):
    for size in (0, 10_001, None):
        with pytest.raises(inturn.ConfigurationError, match=r"max_size .* 1 to 10,000"):
            app.batch("a", max_size=size)
    with pytest.raises(inturn.ConfigurationError, match="one argument"):
        app.batch("a")(lambda one, two: None)

    @app.batch("single")
    def single(item: Transfer): ...

    @app.batch("post", objects=["{source}"])
    def post(items): ...

    with Queue(app):
        with pytest.raises(inturn.ConfigurationError, match=r"list\[Transfer\]"):
            single.enqueue(transfers(1)[0])
        with pytest.raises(inturn.InvalidJob, match="named fields"):
            post.enqueue(("ann", "bo"))
        with pytest.raises(inturn.InvalidJob, match="call enqueue_many"):
            post.enqueue(transfers(2))
        with pytest.raises(inturn.InvalidJob, match="one item"):
            post.enqueue(source="ann")
        with pytest.raises(inturn.InvalidJob, match=r"payloads\[1\].*source"):
            post.enqueue_many([{"source": "ann"}, {}])


def test_a_test_queue_runs_a_batch_that_is_not_full_once_its_wait_has_passed(app):
    sizes = []
    post = app.batch("post", max_size=3, max_wait=60)(lambda items: sizes.append(len(items)))
    with Queue(app) as queue:
        post.enqueue_many(transfers(5))
        queue.run()
        assert sizes == [3]
        queue.advance(60)
        queue.run()
        assert sizes == [3, 2]


def test_a_token_does_not_fall_when_a_payload_that_did_not_fit_is_taken_after_all(tmp_path):
    tokens, strict, lenient = [], inturn.App(), inturn.App()

    def note():
        tokens.append(inturn.current_batch().token("o"))

    @strict.batch("post", objects=["o"])
    def before(items: list[Transfer]) -> None:
        note()
        raise inturn.RetryLater(60)

    after = lenient.batch("post", objects=["o"])(lambda items: note())
    url = f"sqlite:///{tmp_path}/jobs.db"
    with Queue(lenient, url):
        after.enqueue_many([{}, *transfers(1)])
    with Queue(strict, url) as queue:
        queue.run(raising=False)
    with Queue(lenient, url) as queue:
        queue.advance(61)
        queue.run()
    assert len(tokens) == 2 and tokens[0] < tokens[1]
