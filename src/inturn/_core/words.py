"""Numbers, times and commands as people read them."""

import re
import shlex

# A terminal would act on these, or show the text around them in another order.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_QUOTED = 200
_UNITS = ((86_400_000, "d"), (3_600_000, "h"), (60_000, "min"), (1000, "s"))


def span(ms: int) -> str:
    ms = max(0, ms)
    for size, unit in _UNITS:
        if ms >= size * (1 if unit == "s" else 2):
            return f"{round(ms / size):,} {unit}"
    return f"{ms} ms"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(name: str) -> str:
    """A user's text for the middle of a sentence, in which it might otherwise be lost."""
    return f'"{name[:_MAX_QUOTED]}{"…" if len(name) > _MAX_QUOTED else ""}"'


def command(*words: object) -> str:
    """A command that can be pasted into a shell."""
    return " ".join(["inturn", *(_for_shell(str(word)) for word in words)])


def type_command(verb: str, job_type: str, *flags: object) -> str:
    """A command whose argument is a job type, which might be taken for a flag."""
    words = (*flags, "--", job_type) if job_type.startswith("-") else (job_type, *flags)
    return command(verb, *words)


def _for_shell(word: str) -> str:
    if not UNPRINTABLE.search(word):
        return shlex.quote(word)
    # Such characters are shown as escapes, which a shell reads only between $' and '.
    data = word.encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in "\\'" else f"\\{b:03o}" for b in data)
    return f"$'{''.join(plain)}'"
