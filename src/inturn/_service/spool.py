"""Sorts any number of pairs of integers in bounded memory."""

import heapq
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from inturn._inspect.view import chunks

Pair = tuple[int, int]
IN_MEMORY = 100_000  # Beyond this many, sorted runs of that length go to a temporary file.
_PAIR = struct.Struct("qq")
_READ_BYTES = 256 * _PAIR.size


@contextmanager
def sorted_pairs(pairs: Iterable[Pair]) -> Iterator[Iterator[Pair]]:
    """All the pairs have been read when the block begins."""
    with ExitStack() as stack:
        file: IO[bytes] | None = None
        runs: list[Iterable[Pair]] = []
        for run in chunks(pairs, IN_MEMORY):
            run.sort()
            if len(run) < IN_MEMORY:
                runs.append(run)
                continue
            file = file or stack.enter_context(tempfile.TemporaryFile())
            start = file.tell()
            file.writelines(_PAIR.pack(*pair) for pair in run)
            runs.append(_read(file, start, file.tell()))
        yield iter(heapq.merge(*runs))


def _read(file: IO[bytes], start: int, end: int) -> Iterator[Pair]:
    for position in range(start, end, _READ_BYTES):
        file.seek(position)
        yield from _PAIR.iter_unpack(file.read(min(_READ_BYTES, end - position)))
