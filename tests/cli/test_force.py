"""`inturn retry --force` and `inturn cancel --force`, and the same in Python."""

from contextlib import closing

import pytest

import inturn as api
from inturn._core.round import survey
from inturn._inspect.actions import list_actions
from inturn._service import act, bulk
from tests.contract.test_batches import enqueue, ids, open_batches

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def stream(rig, node, monkeypatch):
    """A remote worker of batches, whose node runs rounds after each of a command's."""
    rig.declare("post", max_size=4)
    administer = act.administer

    def and_rounds(*args):
        answer = administer(*args)
        node.round(2)
        return answer

    monkeypatch.setattr(act, "administer", and_rounds)
    monkeypatch.setattr(bulk, "BATCH", 2)
    return open_batches(node, timeout_ms=7_200_000)


@pytest.mark.parametrize("by_id", [True, False])
def test_a_batch_is_taken_back_once_and_then_cancelled_without_starting(
    inturn, rig, node, stream, by_id
):
    jobs = enqueue(rig, *"xxxx")
    node.round()
    which = jobs if by_id else ["--type", "post"]
    assert "force" in inturn("retry", jobs[0]).refusal
    inturn("cancel", jobs[-1])  # The forced retry overrides this.

    retried = inturn("retry", "--force", "--json", *which)
    assert (retried.code, "may still be running" in retried.err) == (0, True)
    assert (len(retried.json["jobs"]) if by_id else retried.json["changed"]) == 4
    assert list(map(ids, stream.take())) == [jobs, jobs]

    cancelled = inturn("cancel", "--force", "--json", *which)
    assert "may still be running" in cancelled.err
    assert (len(cancelled.json["jobs"]) if by_id else cancelled.json["changed"]) == 4
    assert (rig.states(*jobs), stream.jobs) == (["cancelled"] * 4, [])
    actions = {each.action for each in list_actions(rig.store)}
    assert actions == {"cancel", "force-retry", "force-cancel"}


def test_only_force_selects_active_jobs_for_a_retry(inturn, rig, node, stream):
    enqueue(rig, "x")
    node.round()
    assert "force" in inturn("retry", "--state", "active").refusal
    dry = inturn("retry", "--state", "active", "--force", "--dry-run", "--json")
    assert (dry.json["matched"], dry.err, len(stream.jobs)) == (1, "", 1)


@pytest.mark.parametrize("by_id", [True, False])
def test_python_forces_too(rig, node, stream, by_id):
    [job_id] = enqueue(rig, "x")
    node.round()
    with closing(api.App(rig.url)) as app:
        target = app.get(job_id) if by_id else app.jobs(state="active")
        target.retry(force=True)
        target.cancel(force=True)
    assert (rig.states(job_id), len(stream.jobs)) == (["cancelled"], 2)


@pytest.mark.parametrize("force", [[], ["--force"]], ids=["plain", "forced"])
@pytest.mark.parametrize("by_id", [True, False])
def test_a_line_is_cancelled_by_turn_and_not_by_id(
    inturn, rig, node, stream, monkeypatch, force, by_id
):
    [last] = enqueue(rig, "x")
    inturn("cancel", last)
    [first] = enqueue(rig, "x")
    node.round()
    if force:
        assert list(map(ids, stream.take())) == [[first]]
    else:  # The holder is not running, so a plain cancel releases its lock.
        node.fail(*stream.take(), delay_ms=600_000)
    inturn("retry", last)
    assert rig.states(last) == ["waiting"]
    monkeypatch.setattr(survey, "count_fitting", lambda *_, **__: 1)  # A round takes one job.

    assert inturn("cancel", *force, *([first, last] if by_id else ["--object", "x"])).code == 0
    assert (rig.states(first, last), stream.jobs) == (["cancelled"] * 2, [])
