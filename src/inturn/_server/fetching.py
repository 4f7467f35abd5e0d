"""Bounds the memory of the names that open calls have asked to fetch from payloads."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager

from inturn._core.errors import DatabaseBusy
from inturn._server import limits

_held: dict[object, int] = {}  # Each open call with many names has their number here.


@contextmanager
def room_for(names: Sized | None) -> Iterator[None]:
    """Count the names for as long as their call is open, or refuse it if there is no room."""
    count, call = len(names or ()), object()
    if count > limits.FREE_FETCH_NAMES:
        if count + sum(_held.values()) > limits.SHARED_FETCH_NAMES:
            raise DatabaseBusy(
                f"The open calls may name {limits.SHARED_FETCH_NAMES:,} keys to fetch together, "
                f"and have no room for {count:,} more. Name fewer, or try again."
            )
        _held[call] = count
    try:
        yield
    finally:
        _held.pop(call, None)
