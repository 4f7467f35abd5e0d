"""What a schedule that was made at run time should do, written from the docs alone."""

from dataclasses import dataclass
from typing import NamedTuple

MINUTE_MS = 60_000


class When(NamedTuple):
    period_ms: int
    is_cron: bool = False  # It ticks at multiples of the period, whenever it was made.
    catch_up: bool = True


@dataclass
class Entry:
    when: When
    job: object
    since: int  # It got its timing then.
    seen_until: int  # Every tick up to this time has run or was dropped.
    last_job_id: int | None = None

    @property
    def next_at(self):
        return self._ticks(self.seen_until + self.when.period_ms)[0]

    def look(self, now, *, busy):
        """The time of the tick that gets a job, if any, and a name for what has happened."""
        due = self._ticks(now)
        self.seen_until = max(self.seen_until, now)
        kept = [tick for tick in due if self.when.catch_up or now - tick <= MINUTE_MS]
        if not kept:
            return None, "a late tick was dropped" if due else "no tick was due"
        if busy:
            return None, "a tick met an unfinished job"
        if kept != due:
            return kept[0], "only late ticks were dropped"
        return kept[0], "missed ticks were caught up" if due[1:] else "ticked"

    def _ticks(self, until):
        period = self.when.period_ms
        first = self.since + period - (self.since % period if self.when.is_cron else 0)
        return [tick for tick in range(first, until + 1, period) if tick > self.seen_until]


class Timetable(dict):
    """It has an `Entry` for each job type and key."""

    def schedule(self, name, when, job, now):
        """Returns a name for what has happened."""
        old = self.get(name)
        if old and old.when == when:
            old.job = job
            return "a schedule kept its timing"
        self[name] = Entry(when, job, now, now, old and old.last_job_id)
        return "a timing was replaced" if old else "a schedule was made"

    def unschedule(self, name):
        return self.pop(name, None) is not None
