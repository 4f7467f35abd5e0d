"""What happens when a schedule is due."""

from typing import NamedTuple

from inturn._core.schedule import LATE_MS, Schedule


class Tick(NamedTuple):
    run_for: int | None  # A job is enqueued for the tick at this time, unless it is None.
    next_at: int


def plan_tick(schedule: Schedule, due_at: int, now: int, *, busy: bool) -> Tick:
    """`busy` means that the schedule's last job has not ended, in which case the tick is skipped.

    However many ticks were missed, there is one job for them, or none without `catch_up`.
    """
    if not schedule.catch_up and now - due_at > LATE_MS:  # A later tick may still be on time.
        due_at = schedule.next_after(now - LATE_MS - 1, due_at)
    return Tick(None if busy or due_at > now else due_at, schedule.next_after(now, due_at))
