"""Has the database look through jobs for those that may be selected. No index is kept for this.

A statement covers a range of ids or a batch of them, so that it is short and follows the primary
key. It never leaves out a job that is selected, and says of each whether there is any doubt.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import msgspec

from inturn._core.catalog import tenant_key
from inturn._core.job import STATES, Job
from inturn._core.payload_text import any_spelling, clues, signs_of_escapes
from inturn._stores.records import Candidate, Sieve
from inturn._stores.session import Session
from inturn._stores.sql import SMALL_ENVELOPE_BYTES

# A larger envelope is left to the caller, which limits the bytes that it reads at once.
_SEARCHED_BYTES = 64 * 1024
_INLINE_BYTES = 2048
# Admission has not worked out these values, or will do so again. It has seen a duplicate, and a
# job that is scheduled for later, so if one of those is without objects then it has none.
_NO_TYPE = "j.type = ''"
NO_OBJECTS = """(
    j.state = 'parked'
    OR j.turn = 0 AND j.objects IS NULL AND j.state <> 'duplicate'
    AND NOT (j.state = 'scheduled' AND coalesce(j.wake_at, 0) > j.changed_at)
)"""
_NO_TENANT = "(j.turn = 0 OR j.state IN ('parked', 'scheduled'))"
_CHANGED_AT = "CASE WHEN j.changed_at = 0 THEN j.created_at + ? ELSE j.changed_at END"

# The CASE keeps the plan on the primary key.
_READ = """
    SELECT j.id, j.state, coalesce(nullif(j.changed_at, 0), j.created_at), j.turn, {error}{details}
    FROM {jobs}
    AND CASE WHEN {possible} THEN TRUE ELSE FALSE END {first}
"""
_READ_COLUMNS = 5
_DETAILS = f""",
    CASE WHEN {{doubt}} THEN {{size}} END, j.created_at, j.type, j.version, j.tenant,
    CASE WHEN {{doubt}} THEN CASE WHEN {{size}} <= {_INLINE_BYTES} THEN {{envelope}} END END,
    CASE WHEN {{doubt}} THEN CASE
        WHEN {{objects_size}} > {_INLINE_BYTES} THEN CAST({{objects_size}} AS CHAR(10))
        ELSE j.objects
    END END
"""
_COUNT = """
    SELECT CASE WHEN {doubt} THEN '' ELSE j.state END, count(*) FROM {jobs}
    AND CASE WHEN {possible} THEN TRUE ELSE FALSE END GROUP BY 1
"""

Ids = range | Sequence[int]
_Condition = tuple[str, list[object]]  # This is SQL, and its parameters.


@dataclass(frozen=True)
class SieveSql:
    """The parts in which the databases differ. The first two end in a WHERE with a condition."""

    in_range: str  # the lowest id, an id above the highest -> the jobs `j`
    in_batch: str  # ids -> the jobs `j`
    envelope: str  # This is `j.envelope` as bytes.
    has: str  # This is completed with a column, and is true if that contains a parameter's text.
    matches: str  # This is true if `j.envelope` has a match of a regular expression.
    joined: str  # This is completed with a text, and joins those of all rows with commas.


class SqlSieve:
    def __init__(self, session: Session, own: SieveSql, sieve: Sieve) -> None:
        self._session, self._own, self._sieve = session, own, sieve
        self._doubts: list[str] = []
        self._conditions = self._plain_conditions() + self._admitted_conditions()
        if sieve.error is not None:
            self._conditions.append(self._has("j.error", sieve.error))
        if sieve.search is not None:
            self._doubts.append("TRUE")
            self._conditions += map(self._envelope_may_have, clues(sieve.search))

    def read(self, ids: Ids, limit: int, *, only_doubtful: bool) -> list[Candidate]:
        sql, doubt = self._session.sql, self._doubt()
        details = _DETAILS.format(
            doubt=doubt,
            size=sql.ENVELOPE_SIZE,
            envelope=self._own.envelope,
            objects_size=sql.OBJECTS_SIZE,
        )
        jobs, bounds = self._jobs(ids)
        possible, values = _all([*self._conditions, (doubt if only_doubtful else "TRUE", [])])
        statement = _READ.format(
            error="j.error" if self._sieve.with_errors else "NULL",
            details=details if self._doubts else "",
            jobs=jobs,
            possible=possible,
            # Without a limit MySQL needs no temporary table.
            first="ORDER BY j.id DESC LIMIT ?" if len(ids) > limit else "",
        )
        parameters, found = [*bounds, *values, *[limit] * (len(ids) > limit)], []
        if self._doubts:
            rows = self._session.rows(statement, *parameters)
        else:
            rows = self._session.many_rows(statement, _READ_COLUMNS, *parameters)
        # A store may divide a long batch, and then answers for each part in turn.
        for row in sorted(rows, key=itemgetter(0), reverse=True)[:limit]:
            job = Job(row[0], 0, 0, None, row[1], changed_at=row[2], turn=row[3], error=row[4])
            if doubtful := len(row) > 5 and row[5] is not None:
                job.size, job.created_at, job.type, job.version, job.tenant = row[5:10]
                job.envelope, job.objects = row[10:]
            found.append(Candidate(job, doubtful))
        return found

    def count(self, ids: Ids) -> tuple[Counter[str], int]:
        (jobs, bounds), (possible, values) = self._jobs(ids), _all(self._conditions)
        statement = _COUNT.format(doubt=self._doubt(), jobs=jobs, possible=possible)
        counts = Counter[str]()
        for state, count in self._session.rows(statement, *bounds, *values):
            counts[state] += count
        return counts, counts.pop("", 0)

    def _jobs(self, ids: Ids) -> _Condition:
        if isinstance(ids, range):
            return self._own.in_range, [ids.start, ids.stop]
        return self._own.in_batch, [sorted(ids)]

    def _doubt(self) -> str:
        return f"({' OR '.join(self._doubts) or 'FALSE'})"

    def _plain_conditions(self) -> list[_Condition]:
        sieve, found = self._sieve, list[_Condition]()
        if sieve.band is not None:
            column, lowest, highest = sieve.band
            found.append((f"j.{column} BETWEEN ? AND ?", [lowest, highest]))
        if len(states := [f"'{state}'" for state in STATES if state in sieve.states]) < len(STATES):
            found.append((f"j.state IN ({', '.join(states) or 'NULL'})", []))
        if sieve.since is not None:
            found.append((f"{_CHANGED_AT} >= ?", [sieve.clock_offset_ms, sieve.since]))
        if sieve.until is not None:
            found.append((f"{_CHANGED_AT} < ?", [sieve.clock_offset_ms, sieve.until]))
        if sieve.with_errors:
            found.append(("j.error IS NOT NULL", []))
        return found

    def _admitted_conditions(self) -> list[_Condition]:
        """Those on the values that admission stores. A job that lacks them is in doubt."""
        sieve, found = self._sieve, list[_Condition]()

        def add(lacking: str, condition: _Condition) -> None:
            self._doubts.append(lacking)
            found.append((f"({lacking} OR {condition[0]})", condition[1]))

        if sieve.type is not None:
            add(_NO_TYPE, ("j.type = ?", [sieve.type]))
        if sieve.tenant is not None:
            add(_NO_TENANT, ("j.tenant = ?", [tenant_key(sieve.tenant)]))
        if sieve.object is not None:
            name = msgspec.json.encode(sieve.object).decode()
            # The second test tells a name from the end of another that has a quote in it.
            starts = _any([self._has("j.objects", before + name) for before in "[,"])
            add(NO_OBJECTS, _all([self._has("j.objects", name), starts]))
            if sieve.object == ",":  # This alone looks like what is between two names.
                self._doubts.append("TRUE")
        return found

    def _envelope_may_have(self, clue: str) -> _Condition:
        size = self._session.sql.ENVELOPE_SIZE
        plainly = self._has("j.envelope", clue)
        # These tests only spare most envelopes the regular expression, which is much slower.
        signs = _any([self._has("j.envelope", sign) for sign in signs_of_escapes(clue)])
        escapes = _all([self._has("j.envelope", "\\"), signs])
        # MySQL gives up on a regular expression that takes many steps, so it gets no long text.
        statement = f"""CASE
            WHEN {size} > {_SEARCHED_BYTES} THEN TRUE
            WHEN {plainly[0]} THEN TRUE
            WHEN NOT {escapes[0]} THEN FALSE
            WHEN {size} > {SMALL_ENVELOPE_BYTES} THEN TRUE
            ELSE {self._own.matches}
        END"""
        return statement, [*plainly[1], *escapes[1], any_spelling(clue)]

    def _has(self, column: str, text: str) -> _Condition:
        return self._own.has.format(column), [text]


def _all(conditions: Sequence[_Condition]) -> _Condition:
    return _joined(" AND ", conditions) if conditions else ("TRUE", [])


def _any(conditions: Sequence[_Condition]) -> _Condition:
    return _joined(" OR ", conditions)


def _joined(operator: str, conditions: Sequence[_Condition]) -> _Condition:
    text = operator.join(sql for sql, _ in conditions)
    return f"({text})", [value for _, values in conditions for value in values]
