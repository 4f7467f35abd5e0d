"""Reads a moment as people type it. A time without an offset is in UTC, like all that are shown."""

import re
from datetime import UTC, datetime

from inturn._core.envelope import epoch_ms
from inturn._core.errors import ConfigurationError
from inturn._core.limits import MAX_DURATION_MS, MAX_TIME_MS

_DAY_MS = 86_400_000
_MAX_CHARS = 100
_UNITS = {
    name: ms
    for names, ms in {
        "ms millisecond milliseconds": 1,
        "s sec secs second seconds": 1000,
        "m min mins minute minutes": 60_000,
        "h hr hrs hour hours": 3_600_000,
        "d day days": _DAY_MS,
        "w week weeks": 7 * _DAY_MS,
    }.items()
    for name in names.split()
}
_MONTHS = "january february march april may june july august september october november december"
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+) ?", re.ASCII)
# A + that was not escaped in a URL arrives as a space, which is why that may begin an offset.
_TIME = re.compile(
    r"""(?:^|(?<=\d)t|,?\ )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?
    (?:\ ?(?P<half>[ap])m)?
    (?:\ ?(?:z|utc|gmt))?
    (?:(?:\ ?(?P<sign>[-+])|\ )(?P<hours>\d\d)(?::?(?P<minutes>[0-5]\d))?)?$""",
    re.ASCII | re.VERBOSE,
)
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?:[a-z]{3,9},? )?(?P<day>\d\d?)[-. ]+(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4})",
        r"(?:[a-z]{3,9},? )?(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_EITHER_WAY = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4})", re.ASCII)


def read_moment(name: str, text: str, now: int, *, end_of_day: bool = False) -> int:
    """Return epoch milliseconds. A date alone is that day's start, unless `end_of_day` is set."""
    try:
        if len(text) > _MAX_CHARS:
            raise ValueError
        if re.fullmatch(r"-?[0-9.]+ ?M(?i: ago)?", " ".join(text.split())):
            raise _Ambiguous("in which M could be months or minutes. Write it as 30d or 30min.")
        return _read(" ".join(text.lower().split()), now, end_of_day)
    except _Ambiguous as why:
        raise ConfigurationError(f"{name} is {text.strip()!r}, {why}") from None
    except (ValueError, OverflowError):
        raise ConfigurationError(
            f"{name} is {text[:40]!r}, which is not a time. Write it as 2030-01-31, "
            "2030-01-31 14:30, 14:30, yesterday, or 2h for two hours ago."
        ) from None


class _Ambiguous(Exception):
    pass


def _read(text: str, now: int, end_of_day: bool) -> int:
    if text == "now":
        return now
    if re.fullmatch(r"0|\d{9,}(\.\d+)?", text, re.ASCII):
        # Eleven digits would be seconds beyond the year 2286, so they are milliseconds.
        return min(MAX_TIME_MS, round(float(text) * (1000 if float(text) < 1e10 else 1)))
    if (ago := _duration_ms(text.removeprefix("-").removesuffix(" ago"))) is not None:
        return now - ago
    if time := _TIME.search(text):
        return _day(text[: time.start()] or "today", now) + _time_of_day(time)
    return _day(text, now) + (_DAY_MS if end_of_day else 0)


def _duration_ms(text: str) -> int | None:
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(unit not in _UNITS for _, unit in amounts):
        return None
    return min(MAX_DURATION_MS, round(sum(float(n) * _UNITS[unit] for n, unit in amounts)))


def _day(text: str, now: int) -> int:
    if text in ("today", "yesterday"):
        return now - now % _DAY_MS - (_DAY_MS if text == "yesterday" else 0)
    if either := _EITHER_WAY.fullmatch(text):
        low, high = sorted(map(int, either.groups()[:2]))
        if low != high and high <= 12:
            raise _Ambiguous("in which either number could be the month. Write it as 2030-01-31.")
        return epoch_ms(datetime(int(either[3]), low, high, tzinfo=UTC))
    for pattern in _DATES:
        if date := pattern.fullmatch(text):
            year, month, day = int(date["year"]), _month(date["month"]), int(date["day"])
            return epoch_ms(datetime(year, month, day, tzinfo=UTC))
    raise ValueError


def _month(text: str) -> int:
    numbers = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(text))
    return next(numbers, 0) or int(text)


def _time_of_day(time: re.Match[str]) -> int:
    hour, minute = int(time["hour"]), int(time["minute"])
    second, offset_hours = float((time["second"] or "0").replace(",", ".")), int(time["hours"] or 0)
    if hour > (12 if time["half"] else 23) or minute > 59 or second >= 61 or offset_hours > 23:
        raise ValueError
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    offset = (offset_hours * 60 + int(time["minutes"] or 0)) * (-1 if time["sign"] == "-" else 1)
    return (hour * 60 + minute - offset) * 60_000 + round(second * 1000)
