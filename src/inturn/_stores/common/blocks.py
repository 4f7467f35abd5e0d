"""Reads and writes `inturn_blocks`, which `_core/blocks.py` explains."""

from collections.abc import Collection, Mapping
from itertools import chain

import msgspec

from inturn._core.blocks import ANY_OBJECT, Summary, hashes, ids_in
from inturn._core.job import FINAL
from inturn._stores.common.sieve import NO_OBJECTS, SieveSql
from inturn._stores.session import Rows, Session

_LONGEST_NAMES = 4096  # A job with more bytes of names leaves its block without hashes.
_ENDED = ", ".join(f"'{state}'" for state in sorted(FINAL))
# A job that its handler has completed keeps its `node` until a round has given it its last time.
_SUM_UP = f"""
    SELECT {{joined}}, count(j.objects), count(CASE WHEN {NO_OBJECTS} THEN 1 END),
           max(j.turn), max(j.changed_at),
           count(CASE WHEN j.state NOT IN ({_ENDED}) OR j.node IS NOT NULL THEN 1 END)
    FROM {{jobs}}
"""
_READ = """
    SELECT block, CASE WHEN objects IS NOT NULL THEN '' END, last_turn, last_change, changes
    FROM inturn_blocks WHERE block >= ? AND block < ?
"""
_READ_FOR_OBJECT = f"""
    SELECT block, CASE WHEN objects = '{ANY_OBJECT}' OR {{has}} THEN '{ANY_OBJECT}' ELSE '' END,
           last_turn, last_change, changes
    FROM inturn_blocks WHERE block <= ? AND objects IS NOT NULL
"""
_DELETE = "DELETE FROM inturn_blocks WHERE block = ?"
_decode_lists = msgspec.json.Decoder(list[list[str]]).decode


class SqlBlocks:
    """Implements the contract's `BlockReader`."""

    def __init__(self, session: Session, own: SieveSql) -> None:
        self._session, self._own = session, own

    def stored(self, first: int, before: int) -> dict[int, Summary]:
        return _summaries(self._session.rows(_READ, first, before))

    def for_object(self, name: str, last: int) -> dict[int, Summary]:
        statement = _READ_FOR_OBJECT.format(has=self._own.has.format("objects"))
        return _summaries(self._session.rows(statement, hashes([name]), last))

    def sum_up(self, block: int) -> Summary:
        short = f"CASE WHEN {self._session.sql.OBJECTS_SIZE} <= {_LONGEST_NAMES} THEN j.objects END"
        statement = _SUM_UP.format(joined=self._own.joined.format(short), jobs=self._own.in_range)
        self._session.allow_long_joins()
        [row] = self._session.rows(statement, ids_in(block).start, ids_in(block).stop)
        text, with_objects, unknown, last_turn, last_change, unended = row
        names = None if unknown else _names(text or "", with_objects)
        return Summary(hashes(names), last_turn or 0, None if unended else last_change or 0)


def save_blocks(session: Session, summaries: Mapping[int, Summary], empty: Collection[int]) -> None:
    session.begin()
    for block in sorted({*summaries, *empty}):  # A round locks them in this order too.
        if block in summaries:
            session.query(session.sql.SAVE_BLOCK, block, *summaries[block])
        else:
            session.query(_DELETE, block)
    session.commit()


def _summaries(rows: Rows) -> dict[int, Summary]:
    return {block: Summary(*fields) for block, *fields in rows}


def _names(text: str, jobs: int) -> set[str] | None:
    """Return None if some list of names was left out, cut short or damaged by hand."""
    try:
        lists = _decode_lists(f"[{text}]")
    except msgspec.DecodeError:
        return None
    return set(chain.from_iterable(lists)) if len(lists) == jobs else None
