"""When a node's next round is due, and what that round has to look at.

Every time here is in seconds on the node's own clock, which the caller reads.
"""

import math
from typing import NamedTuple

from inturn._core.budget import FULL, Budget
from inturn._core.pace import Pace
from inturn._core.round.changes import Effects

TICK_S = 1.0  # A round runs at least this often, to find whatever the hints have missed.
RETRY_S = 0.02  # This is the wait after a lock was taken, or a job could not be started.
_REST_IN_VAIN = 5  # After a round that did nothing, that wait is this many times its length.
_THOROUGH_TICKS = 10  # A busy node trusts its cursors for this many ticks.
_AUDIT_S = 30.0  # A failed round's commit might still turn out to have happened for this long.


class Plan(NamedTuple):
    """What one round has to look at, beside the reports that it is given."""

    tick: bool  # It relies on no hint, and looks for dead nodes.
    thorough: bool  # It relies on no cursor either.
    audit: bool  # It looks for jobs that are active in this node's name but were never pushed.
    admit: bool  # It tries to admit new jobs and to fire timers.
    watch: bool  # It checks what has happened elsewhere to the jobs that this node pushed.


class Cadence:
    def __init__(self) -> None:
        self.pace = Pace()
        self.round_at = -math.inf  # This is when a round last committed,
        self.worked_at = -math.inf  # and this is when one last did something.
        self._due_at = self._timer_at = math.inf
        self._tick_at = self._audit_until = -math.inf
        self._ticks = 0
        self._stalled_s = RETRY_S
        self._admit = self._watch = False

    def wait_s(self, now: float) -> float:
        """The time until the next round, unless a report or a hint comes first."""
        return max(0, min(self._due_at, self._timer_at, self._tick_at) - now)

    def tick_is_due(self, now: float) -> bool:
        return self._tick_at <= now

    def plan(self, now: float, budget: Budget = FULL, *, tick: bool) -> Plan:
        if budget.alone:  # The round does only the one step that its budget is for.
            tick = bool(budget.timers)
            return Plan(tick, tick, tick, admit=tick or bool(budget.arrivals), watch=tick)
        idle = self.worked_at < now - TICK_S
        thorough = tick and (idle or not self._ticks % _THOROUGH_TICKS)
        return Plan(
            tick=tick,
            thorough=thorough,
            audit=thorough or (tick and now < self._audit_until),
            admit=tick or self._admit or self._timer_at <= now,
            watch=tick or self._watch,
        )

    def hurry(self, *, admit: bool = False, watch: bool = False) -> None:
        """Make a round due at once."""
        self._due_at = -math.inf
        self._admit |= admit
        self._watch |= watch

    def hear_of_ready_job(self, *, stalled: bool) -> None:
        """`stalled` means that the last round could not start a ready job of the same type."""
        # Two nodes that cannot start a job would otherwise wake each other without a pause. On
        # SQLite their rounds would also keep the write lock from the handlers that they wait for.
        self._due_at = min(self._due_at, self.round_at + (self._stalled_s if stalled else 0))

    def failed(self, *, may_have_committed: bool) -> None:
        self._tick_at = -math.inf
        if may_have_committed:
            self._audit_until = math.inf

    def committed(self, now: float, plan: Plan, effects: Effects, took_s: float = 0) -> None:
        """Work out when the next round is due, from what this one did and left undone."""
        admitted, starts = effects.admitted, effects.starts
        self.round_at, self._watch = now, False
        if plan.tick:
            self._tick_at, self._ticks = now + TICK_S, self._ticks + 1
            self._audit_until = min(self._audit_until, now + _AUDIT_S)
        if effects.settlement.settled or starts.deliveries or (admitted and admitted.jobs):
            self.worked_at, self._stalled_s = now, RETRY_S
        else:
            self._stalled_s = max(RETRY_S, _REST_IN_VAIN * took_s)
        if admitted:
            started, left, urgent = len(starts.deliveries), starts.left_ready, starts.urgent
            self.pace.note(now, admitted.jobs, started=started, left_ready=left, urgent=urgent)
        more = bool(admitted and admitted.more)
        self._admit = more if admitted else plan.admit or effects.unparking

        self._due_at = starts.memory.announcer.due_at
        if more and not self.pace.is_slowed(now):
            self._due_at = min(self._due_at, now)
        elif self._admit or effects.settlement.deferred:
            self._due_at = min(self._due_at, now + RETRY_S)
        if starts.again_at is not None:
            self._due_at = min(self._due_at, now + (starts.again_at - effects.now) / 1000)

        self._timer_at = math.inf
        if effects.next_wake_at is not None:
            wait_s = (effects.next_wake_at - effects.now) / 1000
            # A timer that is still due after a round that tried to fire it is locked elsewhere.
            self._timer_at = now + (RETRY_S / 4 if wait_s <= 0 and plan.admit else wait_s)
