"""What a node does about rounds that fail.

Rounds get smaller, until each handles one job. If such a round fails, its job goes on trial: the
node writes the job's row unchanged, to see whether the database works at all, and tries again. A
job that fails every time, while that write never does, is failed for good with the reason.

An error that says that the fault is the database's own starts no trial. Then, or if many jobs fail
alike, the step of the round is stuck, and the node says so.
"""

import enum
import math
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from inturn._core.budget import FULL, Budget
from inturn._core.commands import Command, CommandResult
from inturn._core.errors import (
    AccessDenied,
    DatabaseBusy,
    DatabaseError,
    DatabaseUnavailable,
    DatabaseUnwritable,
    SchemaError,
)

_DIVISORS = (1, 8, 64, 512)  # The budget is divided by these. After the last, jobs go alone.
_ALONE = len(_DIVISORS)
_STEPS = ("reports", "arrivals", "timers", "starts")
_NOTHING = Budget(0, 0, 0, 0, bytes=1, objects=1, alone=True)
_GROW_AFTER, _GROW_AFTER_AT_MOST = 4, 256  # These count committed rounds.
SET_ASIDE_S = 10.0
_REMEMBER_S = 60.0  # A job that was set aside is known again for this long afterwards.
_LONG_WAIT_S = 1.0  # A round that lost a lock after this long is too costly to repeat often.
# A fault that every job meets must not fail them all. So only this many are failed in a row, and
# then one a minute, until some job gets through the same step.
MOST_IN_A_ROW, _PAUSE_S = 10, 60.0
# A node that has got nowhere for `_EAGER_S` rests for `_REST_S` after each round that fails.
_EAGER_S, _REST_S = 1.0, 0.25


class Verdict(enum.Enum):
    FAILED = enum.auto()
    SET_ASIDE = enum.auto()
    SPLIT = enum.auto()  # The job stood for a batch, whose jobs now run singly.


class Ruling(NamedTuple):
    verdict: Verdict
    job_id: int
    reason: str


class Stuck(NamedTuple):
    """No job has got through this step of the round since it began to fail."""

    since: float
    step: str


@dataclass
class Trial:
    job_id: int
    step: str
    reason: str = ""
    failures: int = 0
    lost_writes: int = 0  # So many writes of the job's row have lost their connection.
    command: Command | None = None  # The node must apply this before its next round.
    seen: tuple[str, int] | None = None  # The last write found this state and activation.


class _Aside(NamedTuple):
    until: float
    step: str


class Trouble:
    """Times are in seconds on the node's own clock."""

    def __init__(self) -> None:
        self.trial: Trial | None = None
        self.rests_until = -math.inf  # No round should begin before this.
        self.cannot_report = False  # Not even a round with one report commits.
        self._level = self._commits = 0
        self._grow_after = _GROW_AFTER
        self._failed_last = False
        self._steps = cycle(_STEPS)
        self._step = next(self._steps)
        self._began_at = self._progress_at = 0.0
        self._search_until = 0.0  # Jobs go alone until then, in search of a locked row.
        self._set_aside: dict[int, _Aside] = {}
        self._stuck: dict[str, float] = {}
        self._in_a_row = dict.fromkeys(_STEPS, 0)
        self._failed_job_at = 0.0
        # Large jobs would be read again in every round until their turn came, so after a round
        # that could not take all it had read, the next reads little more than that one took.
        self._fitting = {"arrivals": FULL.arrivals, "timers": FULL.timers, "starts": FULL.starts}

    @property
    def is_shrunk(self) -> bool:
        return self._level > 0

    @property
    def goes_alone(self) -> bool:
        return self._level == _ALONE

    @property
    def stuck(self) -> Stuck | None:
        """The step that has been stuck longest."""
        return min(Stuck(t, step) for step, t in self._stuck.items()) if self._stuck else None

    def budget(self, now: float) -> Budget:
        """The budget of the round that begins now."""
        self._began_at = now
        known = self._set_aside.items()
        self._set_aside = {job: each for job, each in known if each.until + _REMEMBER_S > now}
        set_aside = frozenset(job for job, each in known if each.until > now)
        if self.goes_alone:
            return replace(_NOTHING, **{self._step: 1}, set_aside=set_aside)
        budget = replace(FULL, **self._fitting, set_aside=set_aside)
        if self._level:
            by, names = _DIVISORS[self._level], (*_STEPS, "bytes", "objects")
            smaller = {n: min(getattr(budget, n), getattr(FULL, n) // by) for n in names}
            budget = replace(budget, **smaller)
        return budget

    def committed(self, handled: dict[str, int], overflowed: set[str]) -> None:
        """`handled` counts the jobs of each step, and in the `overflowed` steps no more fitted."""
        self._failed_last = False
        for step, count in handled.items():
            if count:
                self._in_a_row[step], self._progress_at = 0, self._began_at
            if step in self._stuck and (count or self._has_nothing_to_do(step)):
                del self._stuck[step]
            if step in overflowed:
                self._fitting[step] = max(1, min(2 * count, getattr(FULL, step)))
            elif step in self._fitting:
                self._fitting[step] = min(4 * self._fitting[step], getattr(FULL, step))
        if not self._level:
            return
        self.cannot_report &= self._step != "reports"
        self._move_on()
        searching = self._began_at < self._search_until and any(handled.values())
        self._commits = 0 if searching else self._commits + 1
        if self._commits >= (2 * len(_STEPS) if self.goes_alone else self._grow_after):
            self._level, self._commits, self._search_until = self._level - 1, 0, 0.0

    def failed(self, now: float, error: Exception, suspects: set[int]) -> Ruling | None:
        """A round has failed after it took up the `suspects`."""
        failed_before, self._failed_last, self._commits = self._failed_last, True, 0
        if not self.goes_alone:
            if isinstance(error, DatabaseBusy) and now - self._began_at >= _LONG_WAIT_S:
                return self._find_locked_row(now, error, suspects)
            if failed_before or self._level:  # A single failure is most often a lost connection.
                self._level += 1
                # On a slow network each try of a larger round costs seconds, so they get rarer.
                longer = min(2 * self._grow_after, _GROW_AFTER_AT_MOST)
                self._grow_after = longer if is_lost(error) and self._level == 1 else _GROW_AFTER
            return None
        since = self._stuck.setdefault(self._step, now)
        self.cannot_report |= self._step == "reports"
        if len(suspects) != 1 or isinstance(error, SchemaError | AccessDenied | DatabaseUnwritable):
            if now >= max(since, self._progress_at) + _EAGER_S:
                self.rests_until = now + _REST_S
            self._move_on()
            return None

        [job_id] = suspects
        if self.trial is None or self.trial.job_id != job_id:
            self.trial = Trial(job_id, self._step)
        trial = self.trial
        trial.failures, trial.reason = trial.failures + 1, reason_for(error)
        if isinstance(error, DatabaseBusy):  # Somebody holds a lock, which is not the job's fault.
            return self._put_aside(now)
        # Connections also break by chance, so it takes many of those to convict a job.
        if trial.failures < (12 if is_lost(error) else 3):
            trial.command = Command("touch")
        elif self._in_a_row[trial.step] < MOST_IN_A_ROW or now >= self._failed_job_at + _PAUSE_S:
            # Another node may have got further with the job, and its handler may be running.
            trial.command = Command(
                "fail", reason=trial.reason, only_if=lambda j: (j.state, j.activation) == trial.seen
            )
        else:
            return self._put_aside(now)
        return None

    def command_ended(self, now: float, outcome: CommandResult | Exception) -> Ruling | None:
        """The node has tried the command of the trial."""
        trial = self.trial
        assert trial and trial.command
        verb, trial.command = trial.command.verb, None
        if isinstance(outcome, DatabaseUnwritable):
            self._move_on()
        elif isinstance(outcome, Exception):
            # The database may be away, unless this row keeps costing connections that can be made.
            trial.failures, trial.lost_writes = 0, trial.lost_writes + 1
            if not is_lost(outcome) or trial.lost_writes == 3:
                return self._put_aside(now)
        elif not outcome.applied or outcome.job is None:
            return self._put_aside(now)
        elif verb == "touch":
            trial.seen = outcome.job.state, outcome.job.activation
        elif outcome.job.state not in ("failed", "held"):
            self.trial = None
            return Ruling(Verdict.SPLIT, trial.job_id, trial.reason)
        else:
            self._in_a_row[trial.step] += 1
            self.trial, self._failed_job_at = None, now
            return Ruling(Verdict.FAILED, trial.job_id, trial.reason)
        return None

    def _find_locked_row(self, now: float, error: Exception, suspects: set[int]) -> Ruling | None:
        """Each size of round on the way down would wait for the lock again, so this skips them."""
        if known := suspects.intersection(self._set_aside):
            for job_id in known:
                self._set_aside[job_id] = _Aside(now + SET_ASIDE_S, self._set_aside[job_id].step)
            return Ruling(Verdict.SET_ASIDE, min(known), reason_for(error))
        # The lock may be gone, so the search gets only as long as one more wait would take.
        self._level, self._search_until = _ALONE, now + (now - self._began_at)
        return None

    def _has_nothing_to_do(self, step: str) -> bool:
        """Whether a round that committed without a job in the step shows that none waits for it."""
        if self.goes_alone and step != self._step:
            return False
        aside = sum(e.step == step and e.until > self._began_at for e in self._set_aside.values())
        # No job is admitted before one that is set aside. In other steps, a few hold up nothing.
        few = step != "arrivals" and max(aside, self._in_a_row[step]) < MOST_IN_A_ROW
        return few or not aside

    def _put_aside(self, now: float) -> Ruling:
        trial = self.trial
        assert trial
        self._set_aside[trial.job_id] = _Aside(now + SET_ASIDE_S, trial.step)
        self._search_until = 0.0
        self._move_on()
        return Ruling(Verdict.SET_ASIDE, trial.job_id, trial.reason)

    def _move_on(self) -> None:
        self.trial, self._step = None, next(self._steps)


def hinders_all_nodes(error: BaseException) -> bool:
    """Whether another node would do no better with this one's jobs."""
    return isinstance(error, DatabaseBusy | DatabaseUnwritable)


def is_lost(error: Exception) -> bool:
    """Whether the error has cost the connection."""
    return isinstance(error, DatabaseUnavailable) and not hinders_all_nodes(error)


def reason_for(error: Exception) -> str:
    cause = str(error) if isinstance(error, DatabaseError) else f"{type(error).__name__}: {error}"
    return f"Every transaction that handled this job failed: {cause}"
