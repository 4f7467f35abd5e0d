"""Whether a due schedule gets a job, and when it is due next."""

import pytest

from inturn._core.schedule import LATE_MS, Schedule
from inturn._core.ticks import plan_tick

HOUR = 3_600_000


@pytest.mark.parametrize(
    ("catch_up", "late_ms", "run_for", "next_at"),
    [
        (True, 0, 0, HOUR),
        (True, 5 * HOUR + HOUR // 2, 0, 6 * HOUR),  # One job stands for all the missed ticks.
        (False, LATE_MS, 0, HOUR),
        (False, LATE_MS + 1, None, HOUR),
        (False, 5 * HOUR + 1000, 5 * HOUR, 6 * HOUR),  # The last of them is still on time.
        (False, 5 * HOUR + LATE_MS, 5 * HOUR, 6 * HOUR),
        (False, 5 * HOUR + LATE_MS + 1, None, 6 * HOUR),
    ],
)
@pytest.mark.parametrize("when", [{"every_ms": HOUR}, {"cron": "@hourly"}], ids=str)
def test_a_tick_that_comes_late(when, catch_up, late_ms, run_for, next_at):
    schedule = Schedule("a", catch_up=catch_up, **when)
    assert plan_tick(schedule, 0, late_ms, busy=False) == (run_for, next_at)


def test_a_tick_is_skipped_while_the_last_job_has_not_ended():
    assert plan_tick(Schedule("a", every_ms=HOUR), 0, 10, busy=True) == (None, HOUR)
