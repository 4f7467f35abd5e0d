"""Works out a job's objects and its tenant from its type's templates and its payload."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.limits import MAX_OBJECT_BYTES, MAX_OBJECTS, MAX_OBJECTS_BYTES

_TOKEN = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")
_KEY = r'[^\s.\[\]*?"\\\x00-\x1f]+'
_PATH = re.compile(rf"{_KEY}(\[\*\])?(\.{_KEY}(\[\*\])?)*\??")
EACH = "[*]"
_MISSING = msgspec.UNSET
_encode_map = msgspec.json.Encoder(order="sorted", decimal_format="number").encode

Noun = Literal["object", "tenant"]  # A template gives the name of one of these.
_A: dict[Noun, str] = {"object": "An object", "tenant": "A tenant"}
_EXAMPLES: dict[Noun, str] = {
    "object": "'account:{source}', 'host:{host.name}', 'item:{items[*].id}' and 'folder:{parent?}'",
    "tenant": "'{shop}', '{customer.id}' and '{team?}'",
}


class UnreadablePayload(InvalidJob):
    """The payload lacks what a template needs."""


class Path(NamedTuple):
    """The way to a value in the payload, as a template gives it between braces."""

    text: str
    keys: tuple[str, ...]  # `EACH` stands for the elements of a list.
    optional: bool
    noun: Noun


class Templates:
    """The compiled templates of one declaration."""

    def __init__(self, texts: Sequence[str], noun: Noun = "object") -> None:
        self._noun = noun
        self._templates = [_compile(text, noun) for text in texts]
        self.paths = [part for parts in self._templates for part in parts if isinstance(part, Path)]
        self.pairs_elements = any(len(_lists_in(parts)) > 1 for parts in self._templates)
        keys = {path.keys[0] for path in self.paths}
        # Only the keys that a template names are decoded; the rest of the payload is skipped.
        self._fields = {key: f"f{n}" for n, key in enumerate(sorted(keys))}
        named = msgspec.defstruct(
            "Payload",
            [(field, Any, _MISSING) for field in self._fields.values()],
            rename={field: key for key, field in self._fields.items()},
        )
        self._decode = msgspec.json.Decoder(named, float_hook=Decimal).decode
        self._simple = [(parts, *self._as_simple(parts)) for parts in self._templates]
        self._short_keys = [
            path.keys[0]
            for parts, prefix, field, _ in self._simple
            for path in parts
            if field and isinstance(path, Path) and len(prefix) < 100
        ]
        self._are_all_short = len(self._short_keys) == len(self._templates) <= 50

    def check(self, payload: msgspec.Raw, values: Mapping[str, object]) -> None:
        """Raise what `objects` would. A look at the payload's `values` is usually enough."""
        if self._are_all_short:
            for key in self._short_keys:
                value = values.get(key)
                if not (0 < len(value) < 900 if type(value) is str else _is_small_int(value)):
                    break
            else:
                return
        self.objects(payload)

    def objects(self, payload: msgspec.Raw, extra: Sequence[str] | None = None) -> list[str]:
        """The names of the job's objects, each once, in the order of the templates."""
        names: list[str] = []
        if self._templates:
            try:
                values = self._decode(payload)
            except ArithmeticError:
                raise UnreadablePayload("The payload has a number that is out of range.") from None
            except msgspec.MsgspecError as error:
                raise UnreadablePayload(f"The payload cannot be read: {error}.") from None
            for parts, prefix, field, optional in self._simple:
                value = getattr(values, field) if field else False
                if type(value) is str or type(value) is int:
                    names.append(f"{prefix}{value}")
                elif value is not None or not optional:
                    names += self._fill(parts, values)
        if extra:
            names += extra
        if len(names) > 1:
            names = list(dict.fromkeys(names))
            _check_count(names)
        for name in names:
            if not 0 < len(name) <= MAX_OBJECT_BYTES // 4:
                check_object_name(name, self._noun)
        return names

    def _as_simple(self, parts: tuple[str | Path, ...]) -> tuple[str, str, bool]:
        """Most templates are a prefix and one key, and are filled without `_fill`.

        Returns the prefix, the key's field and whether it has a `?`. Any other has no field.
        """
        match parts:
            case (str() as prefix, Path(keys=(key,), optional=optional)):
                return prefix, self._fields[key], optional
            case (Path(keys=(key,), optional=optional),):
                return "", self._fields[key], optional
        return "", "", False

    def _fill(self, parts: tuple[str | Path, ...], values: object) -> list[str]:
        name, absent = "", False
        columns: list[list[str | None]] = []  # Each path with a [*] gives one,
        before: list[str] = []  # and this has the text before each of them.
        for part in parts:
            if isinstance(part, str):
                name += part
                continue
            value = getattr(values, self._fields[part.keys[0]])
            texts = _texts(value, part.keys[1:], part, part.keys[0])
            if EACH in part.keys:
                columns.append(texts)
                before.append(name)
                name = ""
            elif texts[0] is None:
                absent = True
            else:
                name += texts[0]
        if absent:
            return []
        if not columns:
            return [name]
        column = columns[0] if len(columns) == 1 else _paired(columns, before[1:])
        each, prefix = [text for text in dict.fromkeys(column) if text is not None], before[0]
        if len(each) > 1:  # Refuse before a long prefix is copied for every element.
            check_object_name(prefix + each[0] + name)
            _check_count(each)
        return [prefix + text + name for text in each]


@lru_cache(maxsize=4096)
def digest(name: str) -> int:
    """An object's key in the lock table. A collision would only make two objects share a line."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


def check_object_name(name: str, noun: Noun = "object") -> None:
    size = len(name.encode(errors="replace"))
    if not size:
        raise InvalidJob(f"{_A[noun]}'s name is empty.")
    if size > MAX_OBJECT_BYTES:
        raise InvalidJob(f"The {noun} name {name[:40]!r}… has {size:,} bytes; the limit is 4 KiB.")


def _paired(columns: list[list[str | None]], between: list[str]) -> list[str | None]:
    """Join each element's values with the texts `between` them, if it has all of those values."""
    rows: list[Any] = [row for row in dict.fromkeys(zip(*columns, strict=True)) if None not in row]
    pattern = "%s".join(text.replace("%", "%%") for text in ("", *between, ""))
    if rows and any(between):  # Refuse before a long text is copied for every element.
        check_object_name(pattern % rows[0])
        _check_count(list(map("".join, rows)))
    return [pattern % row for row in rows]


def _is_small_int(value: object) -> bool:
    return type(value) is int and value.bit_length() < 1000


def _check_count(names: list[str]) -> None:
    if len(names) > MAX_OBJECTS:
        raise InvalidJob(f"The job has {len(names):,} objects; the limit is {MAX_OBJECTS:,}.")
    if len(names) > 50 and len(msgspec.json.encode(names)) > MAX_OBJECTS_BYTES:
        raise InvalidJob(
            "The names of the job's objects are too long together; the limit is 2 MiB."
        )


def _compile(text: str, noun: Noun) -> tuple[str | Path, ...]:
    def refuse(why: str) -> ConfigurationError:
        return ConfigurationError(
            f"The {noun} template {text[:200]!r} {why}. Good ones are {_EXAMPLES[noun]}."
        )

    if not isinstance(text, str) or not text or re.search("[\ud800-\udfff]", text):
        raise ConfigurationError(f"{_A[noun]} template must be text that is not empty: {text!r}.")
    parts: list[str | Path] = []
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "}"):
            raise refuse("has an unmatched brace (write {{ or }} for a plain one)")
        if token[1] is None:
            parts.append(token[0][0] if token[0] in ("{{", "}}") else token[0])
        elif _PATH.fullmatch(path := token[1].strip()):
            keys = path.removesuffix("?").replace(EACH, "." + EACH).split(".")
            parts.append(Path(path, tuple(keys), path.endswith("?"), noun))
        else:
            raise refuse(f"has a path that cannot be read, {token[0]!r}")
    if any(part.keys.count(EACH) > 1 for part in parts if isinstance(part, Path)):
        raise refuse("has a path with more than one [*]")
    if len(set(_lists_in(parts))) > 1:
        raise refuse("has [*] on different lists, and may have it only on the same one")
    return tuple(parts)


def _lists_in(parts: Sequence[str | Path]) -> list[tuple[str, ...]]:
    """The keys that lead to the list, for each path with a [*]."""
    paths = (part for part in parts if isinstance(part, Path) and EACH in part.keys)
    return [path.keys[: path.keys.index(EACH)] for path in paths]


def _texts(value: Any, keys: tuple[str, ...], path: Path, where: str) -> list[str | None]:
    """The text of each value that `keys` lead to from `value`, which lies at `where`.

    None stands for an optional value that is absent, and a list that is absent has no elements.
    """
    if value is _MISSING or value is None:
        if path.optional:
            return [] if EACH in keys else [None]
        raise _unreadable(path, where, "is missing" if value is _MISSING else "is null")
    if keys and keys[0] == EACH:
        if not isinstance(value, list):
            raise _unreadable(path, where, "is not a list")
        if len(keys) == 1 and set(map(type, value)) == {str}:
            return value
        return [
            text
            for n, element in enumerate(value)
            for text in _texts(element, keys[1:], path, f"{where}[{n}]")
        ]
    if value == []:  # This is how PHP writes an empty map.
        value = {}
    if keys:
        if not isinstance(value, dict):
            raise _unreadable(path, where, "is not a map")
        return _texts(value.get(keys[0], _MISSING), keys[1:], path, f"{where}.{keys[0]}")
    value = _canonical(value)
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        return [_encode_map(value).decode()]
    kind = {bool: "a boolean", list: "a list (use [*] for its elements)"}.get(type(value))
    raise _unreadable(path, where, f"is {kind or 'a fraction'}")


def _canonical(value: Any) -> Any:
    """`value` with its whole numbers as strings, so that 7, 7.0 and "7" are one object."""
    if type(value) is int:
        return str(value)
    if isinstance(value, Decimal):
        # No double has a larger exponent, and 1e4000 would be written out as 4,000 digits.
        if value and abs(value.adjusted()) > 324:
            raise InvalidJob("A number in a name has an exponent beyond 324. Give it as a string.")
        if value == value.to_integral_value():
            return str(int(value))
        return Decimal(f"{value:f}".rstrip("0"))
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return value


def _unreadable(path: Path, where: str, fault: str) -> UnreadablePayload:
    return UnreadablePayload(
        f"The {path.noun} template needs {{{path.text}}}, but payload.{where} {fault}. "
        f"{_A[path.noun]} is named by a string, a whole number or a map."
    )
