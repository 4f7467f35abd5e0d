"""Proof that the checks of a chaos run's other features can fail."""

from dataclasses import replace

import pytest

from chaos.chore_checks import Chore, Chores


def chore(job_id, job_type, state="completed", *, payload=None, ran=None, more=None, **columns):
    result = ran and {"start": ran[0], "end": ran[1], "pid": 7, "alive": []}
    envelope = {"payload": payload or {}, **(more or {})}
    return replace(Chore(job_id, job_type, state, envelope, result), **columns)


def export(job_id, start, end):
    progress = {"done": 2, "note": "9-0000000001"}
    return chore(job_id, "export", payload={"shop": 1}, ran=(start, end), progress=progress)


KEYED = {"debounce_key": "k", "dedupe_key": "k"}
GAVE_UP = {"error": "Gave up, because", "changed_at": 1900, "failures": {1: 0, 2: 1800}}
WAITED = {"attempt": 2, "max_attempts": 6, "failures": {1: 0}}
SOUND = [
    *(export(1, 0, 2), export(2, 1, 4), export(3, 3, 5)),
    chore(4, "convert", payload={"ending": "hangs"}, ran=(1, 2), worker="h:6", failures={1: 0}),
    chore(5, "step", payload={"fails": False}, ran=(1, 2)),
    chore(6, "step", payload={"fails": False}, ran=(3, 4), more={"depends_on": 5}),
    chore(7, "step", "failed", payload={"fails": True}, more={"depends_on": [6]}),
    chore(8, "step", "cancelled", payload={"fails": False}, more={"depends_on": [7]}),
    chore(9, "index", "duplicate", payload={"enqueued_at": 3}, more=KEYED, duplicate_of=10),
    chore(10, "index", payload={"enqueued_at": 1}, more=KEYED, ran=(4, 5)),
    chore(11, "charge", payload={"cents": 1}, more=KEYED),
    chore(12, "charge", "duplicate", payload={"cents": 1}, more=KEYED),
    chore(13, "charge", "failed", payload={"cents": 2}, more=KEYED),
    chore(14, "deliver", payload={"failures": 1}, attempt=2, failures={1: 0}, started_at=100),
    chore(15, "deliver", "failed", payload={"failures": None}, **GAVE_UP),
    chore(16, "undelivered", payload={"id": 15}),
    chore(17, "silence", payload={"reference": "a"}, result=3000),
    chore(18, "ring", payload={"alarm": "a"}, more={"time": 1000}, ran=(1, 2)),
    chore(19, "ring", payload={"alarm": "a"}, more={"time": 2000}, ran=(3, 4)),
    chore(20, "statement.batch", payload={"reference": "s"}, result={"reference": "s"}),
    chore(21, "statement.rest", payload={"reference": "r"}, result={"reference": "r"}, **WAITED),
]
SOUND[8].activation = 0
# Each has a job, what is changed in it, and a part of the one finding. None removes the job.
FAULTS = [
    (1, {"result": {"start": 0, "end": 3.5, "pid": 7}}, "tenants: job 3 made 3"),
    (1, {"progress": None}, "its worker lived on"),
    (1, {"activation": 2}, "another activation"),
    (1, {"state": "ready", "result": None}, "unfinished"),
    (4, {"worker": "h:7"}, "its worker's own process"),
    (4, {"failures": {}}, "no failed attempt"),
    (4, {"result": {"pid": 7, "alive": [1]}}, "was alive"),
    (6, {"result": {"start": 1.5, "end": 4}}, "started before"),
    (8, {"state": "completed"}, "should be cancelled"),
    (9, {"activation": 1}, "after it had started"),
    (9, {"duplicate_of": 9}, "leads to no run"),
    (10, {"result": {"start": 2}}, "had run before"),
    (12, {"state": "completed"}, "2 jobs with the key"),
    (13, {"state": "duplicate"}, "should be failed"),
    (14, {"attempt": 3}, "at attempt 3"),
    (14, {"started_at": 2001}, "after its time to give up"),
    (15, {"error": "It was meant to."}, "unlimited"),
    (15, {"changed_at": 1000}, "too early"),
    (15, None, "which is no delivery"),
    (16, None, "has 0 failure jobs"),
    (17, None, "never committed"),
    (19, {"envelope": {"payload": {"alarm": "a"}, "time": 1000}}, "repeats a tick"),
    (19, {"result": {"start": 1.5}}, "before the last tick"),
    (19, {"created_at": 3100}, "after it was removed"),
    (20, {"result": {"reference": "t"}}, "has the result of t"),
    (20, {"attempt": 2}, "job 20 used an attempt"),
    (21, {"max_attempts": 5}, "job 21 used an attempt"),
]


def test_the_checks_pass_a_sound_run():
    assert Chores(SOUND, survivors={7: 0}).violations() == []
    assert Chores([replace(SOUND[0], progress=None)], survivors={7: 1, 8: 0}).violations() == []


@pytest.mark.parametrize(("job_id", "changes", "finding"), FAULTS, ids=[f[2] for f in FAULTS])
def test_the_checks_notice(job_id, changes, finding):
    jobs = [job if job.id != job_id else changes and replace(job, **changes) for job in SOUND]
    [found] = Chores([job for job in jobs if job], survivors={7: 0}).violations()
    assert finding in found


def test_the_checks_notice_a_schedule_that_never_ticked_or_was_not_removed():
    found = Chores(SOUND[:17], schedules_left=1).violations()
    assert found == ["schedules: a never ticked", "schedules: 1 are left"]
