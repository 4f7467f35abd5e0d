"""Tells which errors are of one kind: those that differ only in their numbers and ids."""

import hashlib
import re
from functools import lru_cache

KIND = re.compile("[0-9a-f]{12}")
# A word with a digit is a number or an id, as are `evt_1Nq3`, `10.0.0.7` and a UUID.
_VARYING = re.compile(
    r"\b(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|[A-Za-z_]*+\d\w*+(?:[-.,:]\d\w*+)*+)",
    re.ASCII,
)
# Python writes a class before the message, with its module unless it is built in.
_CLASS = re.compile(r"((?:[\w<>]++\.)*+_*[A-Z]\w*+)(?:: |$)")


def masked(error: str) -> tuple[str, str]:
    """The exception's class, or '' without one, and the message with # for each number or id."""
    named = _CLASS.match(error)
    return (named[1] if named else ""), _VARYING.sub("#", error[named.end() if named else 0 :])


@lru_cache(maxsize=256)
def kind_of(exception: str, message: str) -> str:
    """A short name for what `masked` returned, which is the same in every process."""
    text = f"{exception}\0{message}".encode(errors="replace")
    return hashlib.blake2b(text, digest_size=6).hexdigest()
