import msgspec
import pytest

from inturn import ConfigurationError
from inturn._inspect import actions, status
from inturn._inspect.jobs import show_job
from inturn._inspect.status import read_status
from inturn._service import act, bulk, pages
from inturn._service.pages import list_jobs
from inturn._service.select import Selection

DIGITS = "123456789012345678901234567890.10"


def all_pages(rig, **filters):
    ids, after = [], None
    while True:
        page = list_jobs(rig.store, Selection(**filters), limit=2, after=after)
        ids += [job.id for job in page.jobs]
        if not (after := page.next):
            return ids


def test_show_has_the_history_and_every_digit(rig, node):
    rig.declare("t", "n:{id}", backoff=0)
    text = f'{{"format": "t", "dedupe_key": "k", "payload": {{"id": 7, "n": {DIGITS}}}}}'
    job, duplicate, invalid = rig.insert(text, text, '{"format": "t", "paylod": 1}')
    new = show_job(rig.store, job)
    assert (new.state, new.type, new.objects) == ("new", "t", ["n:7"])
    stream = node.open("t")
    node.round()
    node.fail(stream.take()[0], traceback="line 1")
    node.complete(stream.take()[0], DIGITS)

    shown = show_job(rig.store, job)
    history = [(a.attempt, a.outcome, a.traceback) for a in shown.attempts]
    assert history == [(1, "failed", "line 1"), (2, "completed", None)]
    assert msgspec.json.encode(shown).count(DIGITS.encode()) == 2  # payload and result
    again = show_job(rig.store, duplicate)
    assert (again.duplicate_of, bytes(again.result)) == (job, DIGITS.encode())
    refused = show_job(rig.store, invalid)
    assert (refused.type, refused.invalid_envelope) == ("t", '{"format": "t", "paylod": 1}')


def test_pages_hold_each_matching_job_once(rig, node, monkeypatch):
    monkeypatch.setattr(pages, "_MAX_EXAMINED", 3)
    rig.declare("a")
    rig.declare("b")
    plan = [("ab"[n % 2], f"o{n % 3}") for n in range(18)]
    ids = [rig.enqueue(*job) for job in plan[:14]]
    stream = node.open("a", capacity=1)
    node.round()
    node.complete(stream.take()[0])
    ids += [rig.enqueue(*job) for job in plan[14:]]
    rows = list(zip(ids, plan, rig.states(*ids), strict=True))

    assert all_pages(rig) == ids[::-1]
    assert all_pages(rig, object="o0") == [*ids[3:14:3], ids[0], ids[15]]
    for job_type in (None, "a"):
        for state in (None, "new", "waiting", "ready", "completed"):
            for name in (None, "o0"):
                expected = [
                    job_id
                    for job_id, (t, o), s in rows
                    if job_type in (None, t) and state in (None, s) and name in (None, o)
                ]
                assert sorted(all_pages(rig, type=job_type, state=state, object=name)) == expected
    with pytest.raises(ConfigurationError):
        Selection(state="done")
    for bad in ({"after": "x"}, {"after": "t1"}, {"limit": 0}):
        with pytest.raises(ConfigurationError):
            list_jobs(rig.store, **bad)


def test_status_counts_up_to_a_cap_and_names_what_to_declare(rig, node, monkeypatch):
    monkeypatch.setattr(status, "FIRST_CAP", 2)
    monkeypatch.setattr(status, "_CAPS", (3,))
    rig.declare("t", rate="5/s")
    root, *_ = [rig.enqueue("t", name) for name in "aaaaabbc"]
    rig.enqueue("unknown")
    node.open("wanted", timeout_ms=60_000)
    node.open("of a Python worker")
    node.round()
    node.heartbeat.beat()
    rig.enqueue("t")
    rig.advance(60)

    found = read_status(rig.store)

    t, unknown = found.types
    assert (t.counts, t.capped) == ({"new": 1, "waiting": 3, "ready": 3}, ["waiting"])
    assert (t.rate, unknown.counts) == ("5/s", {"parked": 1})
    assert t.oldest_ready_ms >= 60_000
    assert [(line.object, line.waiting) for line in found.lines] == [("a", 4), ("b", 1)]
    assert found.lines[0].holder == root
    _, wanted, parked = found.notices
    assert wanted.fix.startswith("inturn declare wanted --object")
    assert "Jobs of unknown are parked" in parked.text and parked.fix == "inturn worker MODULE:APP"
    node.die()
    assert (len(found.nodes), read_status(rig.store).nodes) == (1, [])


def test_bulk_cancel_starts_nothing_and_retry_keeps_the_order(rig, node, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    rig.declare("t")
    ids, spared = [rig.enqueue("t", "a") for _ in range(5)], rig.enqueue("t", "b")
    node.round()
    ids.append(rig.enqueue("t", "a"))
    ready = set()

    def note_ready(done, total):
        ready.update(job.id for job in list_jobs(rig.store, Selection(state="ready")).jobs)

    dry = bulk.change_many(rig.store, "ops", "cancel", Selection(object="a"), dry_run=True)
    assert (dry.matched, dry.changed, dry.states) == (6, 0, {"new": 1, "waiting": 4, "ready": 1})
    assert (
        bulk.change_many(
            rig.store, "ops", "cancel", Selection(object="a"), progress=note_ready
        ).changed
        == 6
    )
    assert ready == {ids[0], spared}

    assert bulk.change_many(rig.store, "ops", "retry", Selection(type="t")).matched == 0
    assert (
        bulk.change_many(rig.store, "ops", "retry", Selection(type="t", state="cancelled")).changed
        == 6
    )
    node.round(2)
    assert all_pages(rig, object="a") == ids
    assert [(a.actor, a.action, a.target) for a in actions.list_actions(rig.store)] == [
        ("ops", "retry", "6 jobs with type t, state cancelled"),
        ("ops", "cancel", "6 jobs with object a"),
    ]


def test_only_the_last_actions_are_kept(rig, monkeypatch):
    monkeypatch.setattr(act, "KEPT", 3)
    ids = [rig.enqueue("t") for _ in range(5)]
    for job_id in ids:
        act.cancel_job(rig.store, "a\0b", job_id)
    assert [action.job_id for action in actions.list_actions(rig.store)] == ids[:1:-1]
    [action] = actions.list_actions(rig.store, job_id=ids[3])
    assert action.target == f"job {ids[3]}"
