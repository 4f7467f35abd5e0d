"""Reads request bodies, within limits. The content type plays no part: all are JSON."""

import asyncio
import codecs
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import msgspec
from starlette.requests import Request

from inturn._core.envelope import explain_bad_json
from inturn._core.limits import too_deep
from inturn._server import limits
from inturn._server.http.body_memory import BodyMemory, Share
from inturn._server.http.problems import BadRequest, TooLarge

T = TypeVar("T")

SMALL_BYTES = 64 * limits.KIB
BATCH_BYTES = limits.BODY_BYTES
MAX_BATCH = 10_000
_ON_LOOP_BYTES = 16 * limits.KIB  # Parsing this much takes less time than a trip to a thread.
_ALONE_BYTES = 128 * limits.KIB

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_PAIR_OR_HALF = re.compile(rb"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])


async def read_body(request: Request, max_bytes: int, memory: BodyMemory, share: Share) -> bytes:
    """The body as UTF-8, without a byte order mark or surrounding space."""
    if (encoding := request.headers.get("content-encoding", "")).lower() not in ("", "identity"):
        raise BadRequest(f"The body is encoded with {encoding!r}. Send it uncompressed.")
    length = request.headers.get("content-length", "").lstrip("0")
    if length.isdecimal() and int(length) > max_bytes:
        raise too_large(max_bytes)
    received = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_S) as share.timeout:
            async for chunk in request.stream():
                if (size := len(received) + len(chunk)) > max_bytes:
                    raise too_large(max_bytes)
                await memory.grow(share, size)
                received += chunk
        share.timeout = None
        _check_utf8(received)
        body = bytes(received)
    except TimeoutError:
        raise share.timeout_error() from None
    finally:
        received.clear()  # The traceback of an error would keep the bytes for longer.
    return body.removeprefix(codecs.BOM_UTF8).strip()


def _check_utf8(body: bytearray) -> None:
    """The JSON parser does not check the parts that stay raw."""
    start = 0
    while start < len(body):  # Decoded whole, a body could take four times its size.
        end = start + limits.MIB
        try:
            start += codecs.utf_8_decode(body[start:end], "strict", end >= len(body))[1]
        except UnicodeDecodeError as error:
            position = start + error.start
            raise BadRequest(f"The body is not UTF-8 (byte {position}). Send UTF-8.") from None


class Parsing:
    """Runs the functions that parse bodies, whose objects can be many times the text's size."""

    def __init__(self) -> None:
        # It is always the same thread, as the allocator keeps freed memory for each thread.
        self._for_large = ThreadPoolExecutor(1, "inturn-parse")

    async def run(self, body: bytes, parse: Callable[[], T]) -> T:
        """Large bodies are parsed one at a time, which is no slower, as parsing holds the GIL."""
        if len(body) <= _ON_LOOP_BYTES:
            return parse()
        if len(body) <= _ALONE_BYTES:
            return await asyncio.to_thread(parse)
        return await asyncio.wrap_future(self._for_large.submit(parse))


def decode(text: bytes, decoder: msgspec.json.Decoder[T], what: str = "body") -> T:
    """Decode the text, or raise `BadRequest`. Empty text counts as an empty object."""
    try:
        return decoder.decode(text or b"{}")
    except msgspec.ValidationError as error:
        fields = getattr(decoder.type, "__struct_encode_fields__", None)
        hint = f" Its fields are: {', '.join(fields) or 'none'}." if fields is not None else ""
        raise BadRequest(f"The {what} has the wrong shape: {error}.{hint}") from None
    except msgspec.DecodeError as error:
        raise BadRequest(explain_bad_json(what, text, error)) from None
    except RecursionError:
        raise BadRequest(str(too_deep(what))) from None


def mend_surrogates(text: bytes) -> bytes:
    """Turn half a surrogate pair, which cutting a JavaScript or Java string leaves, into U+FFFD."""
    if not _SURROGATE.search(text):
        return text
    # The text is changed in place, as `re.sub` would keep an object for every match. The search
    # is in a copy with its escaped backslashes blanked, since a `u` after one starts no escape.
    mended = bytearray(text)
    for match in _PAIR_OR_HALF.finditer(text.replace(b"\\\\", b"  ")):
        if match[1]:
            mended[match.start() : match.end()] = rb"\ufffd"
    return bytes(mended)


def split_array(text: bytes, what: str) -> list[bytes]:
    """The text of each element."""
    if len(text) <= 2 * MAX_BATCH or not text.startswith(b"["):
        return [bytes(item) for item in decode(text, _ARRAY)]
    items = msgspec.structs.astuple(decode(text, _first_elements()))
    if items[MAX_BATCH] is not None:
        raise TooLarge(f"The body has too many {what}; the limit is {MAX_BATCH:,}.")
    return [bytes(item) for item in items if item is not None]


@cache
def _first_elements() -> msgspec.json.Decoder[Any]:
    """A decoder that keeps one element of an array more than the limit, and skips the others.

    Decoding a list would make an object of every element before its length could be checked.
    """
    fields = [(f"element_{index}", msgspec.Raw, None) for index in range(MAX_BATCH + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("Elements", fields, array_like=True))


def too_large(max_bytes: int) -> TooLarge:
    return TooLarge(f"The body is too large; this route's limit is {limits.size_text(max_bytes)}.")
