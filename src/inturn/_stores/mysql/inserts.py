"""How jobs are inserted into MySQL, with whichever driver."""

from collections.abc import Iterator, Sequence

from inturn._core.errors import InvalidJob
from inturn._stores.mysql import packets

# With VALUES the server knows the number of rows: it draws their ids in one step and, unlike with
# INSERT … SELECT, holds no auto-increment lock for the length of the statement.
_INSERT = "INSERT INTO inturn_jobs (envelope) VALUES "
_ROW = ", (?)"
# Galera changes the distance between ids whenever a node joins or leaves, even between two
# statements of a transaction. So on MariaDB, which alone reads these comments, the INSERT notes it.
_FIRST_ROW = "(/*M! IF(@inturn_step := @@auto_increment_increment, */ ? /*M! , NULL) */)"
# The first column is the distance between the ids of the last INSERT of several rows.
READ_STEP = "SELECT /*M! @inturn_step, */ @@auto_increment_increment"
READ_FIRST_ID = "SELECT LAST_INSERT_ID()"
_TEXT_BYTES = len(_INSERT + _FIRST_ROW)


def most_bytes(envelopes: Sequence[bytes]) -> int:
    """The size of their INSERT if every byte had to be escaped."""
    return _TEXT_BYTES + 2 * sum(map(len, envelopes)) + (len(_ROW) + 2) * len(envelopes)


def require_room(envelope: bytes, packet: int) -> None:
    if len(envelope) > packet:
        raise packets.too_large(InvalidJob, "The job's envelope", len(envelope), packet)


def divided(envelopes: Sequence[bytes], packet: int) -> Iterator[Sequence[bytes]]:
    """The envelopes in order, in groups that are alone or whose INSERT fits the packet."""
    start, size, room = 0, _TEXT_BYTES, packets.room(packet)
    if most_bytes(envelopes) > room:
        for n, envelope in enumerate(envelopes):
            require_room(envelope, packet)
            row = packets.literal_size(envelope) + len(_ROW)
            if size + row > room and n > start:
                yield envelopes[start:n]
                start, size = n, _TEXT_BYTES
            size += row
    yield envelopes[start:]


def insert_statement(envelopes: Sequence[bytes]) -> tuple[str, list[str]]:
    rows = _FIRST_ROW + _ROW * (len(envelopes) - 1) if len(envelopes) > 1 else "(?)"
    return _INSERT + rows, [envelope.decode() for envelope in envelopes]


def inserted_ids(first_id: int, step: int, count: int) -> list[int]:
    return list(range(first_id, first_id + step * count, step))
