"""Stuck lines and stopped schedules, on every database."""

from inturn._core.schedule import Schedule
from inturn._inspect import stuck
from inturn._inspect.schedules import list_schedules
from inturn._inspect.view import look
from inturn._node.schedules import enqueue_due
from tests.dashboard.pages import fail_all
from tests.support import operations


def test_lines_behind_held_jobs_and_on_paused_objects_are_stuck(rig, monkeypatch):
    def read():
        with look(rig.store) as view:
            found = stuck.stuck_lines(view)
        return found.count, found.capped, [(line.object, line.waiting) for line in found.lines]

    rig.declare("a", on_failure="hold")
    rig.declare("b")
    wide = rig.enqueue("a", "x", "y", *(f"unwanted:{n}" for n in range(100)))
    rig.enqueue("a", "alone")
    for name, length in {"x": 2, "y": 1, "paused": 4, "healthy": 9}.items():
        rig.insert(*[{"format": "b", "objects": [name]}] * length)
    for name in ("paused", "paused and empty"):
        operations.pause_object(rig.store, name, paused=True)
    fail_all(rig, "a")

    assert read() == (3, False, [("paused", 3), ("x", 2), ("y", 1)])
    with look(rig.store) as view:
        behind = [stuck.lines_behind(view, view.job(job_id)) for job_id in (wide, wide + 2)]
    assert [[(line.object, line.waiting) for line in lines] for lines in behind] == [
        [("x", 2), ("y", 1)],
        [],
    ]
    monkeypatch.setattr(stuck, "MOST_JOBS", 0)
    assert read() == (1, True, [("paused", 3)])


def test_a_schedule_is_stopped_while_its_last_job_is_on_a_paused_object(rig, node):
    def read():
        [entry] = list_schedules(rig.store).schedules
        return entry.last_job_state, entry.stopped

    rig.declare("report", "printer")
    operations.set_schedules(rig.store, {"report": Schedule("report", every_ms=3_600_000)})
    operations.pause_object(rig.store, "printer", paused=True)
    assert read() == (None, None)
    rig.advance(3601)
    enqueue_due(rig.store)
    node.round()
    assert read() == ("waiting", "Its last job is on a paused object.")
    operations.pause_object(rig.store, "printer", paused=False)
    assert read() == ("ready", None)
