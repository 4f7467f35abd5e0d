"""A payload as people read and search it, whatever escapes and spacing it was stored with."""

import json
import re

import msgspec

PREVIEW_CHARS = 200
_CONTEXT_CHARS = 40
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\.)+")
# A producer may put whitespace around JSON's punctuation, so a clue has none of either.
_CLUE = re.compile(r'\\|[^\s\x00-\x1f\x7f,:{}\[\]"\\]+')
_MAX_CLUES, _MAX_CLUE_CHARS = 3, 40
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def contains(payload: bytes, wanted: str) -> bool:
    """Whether the text is in the payload, with or without a space after each colon and comma."""
    if b"\\" not in payload and wanted.encode() in payload and _CLUE.fullmatch(wanted):
        return True
    if wanted in _readable(payload, indent=0):
        return True
    return (":" in wanted or "," in wanted) and wanted in _readable(payload, indent=-1)


def preview(payload: bytes, wanted: str | None = None) -> str:
    """The payload on one short line. It begins shortly before the wanted text if that is far in."""
    text = _readable(payload, indent=0)
    if wanted and wanted not in text:
        text = _readable(payload, indent=-1)
    found = text.find(wanted) if wanted else 0
    if found > 2 * _CONTEXT_CHARS:
        text = f"…{text[found - _CONTEXT_CHARS :]}"
    if len(text) > PREVIEW_CHARS:
        text = f"{text[: PREVIEW_CHARS - 1]}…"
    return _BREAKS.sub(" ", text).encode(errors="replace").decode()


def clues(wanted: str) -> list[str]:
    """Parts of the text that every payload with it has, though perhaps written with escapes."""
    found = dict.fromkeys(clue[:_MAX_CLUE_CHARS] for clue in _CLUE.findall(wanted))
    # One with a digit is probably a value, and so is in fewer payloads than a key is.
    return sorted(found, key=lambda clue: (not re.search(r"\d", clue), -len(clue)))[:_MAX_CLUES]


def signs_of_escapes(clue: str) -> list[str]:
    """If any character of the clue is written as an escape, the text has one of these."""
    if not clue.isascii():
        return ["\\"]
    return sorted({f"\\u00{ord(c) >> 4}" for c in clue} | ({"\\/"} if "/" in clue else set()))


def any_spelling(clue: str) -> str:
    """A regular expression for the clue with any of its characters escaped, as JSON allows.

    It means the same to Python, PostgreSQL, MySQL and MariaDB.
    """
    return "".join(f"(?:{'|'.join(_spellings(character))})" for character in clue)


def _spellings(character: str) -> list[str]:
    digits = [
        f"[{d}{d.upper()}]" if d.isalpha() else d for d in character.encode("utf-16-be").hex()
    ]
    escape = "".join(rf"\\u{''.join(digits[n : n + 4])}" for n in range(0, len(digits), 4))
    if character == "/":
        return [r"\\?/", escape]
    is_punctuation = character.isascii() and not character.isalnum()
    return [f"\\{character}" if is_punctuation else character, escape]


def _readable(payload: bytes, indent: int) -> str:
    text = msgspec.json.format(payload, indent=indent).decode()
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text) if "\\" in text else text
