"""All that is known of a job, as a program sees it."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from inturn._inspect.jobs import JobDetail

_JSON_FIELDS = ("result", "payload", "metadata")


class JobInfo(JobDetail):
    """A job as it was when it was read, with the fields of `inturn show --json`.

    Times are epoch milliseconds, and the three fields below are plain JSON.
    """

    result: Any
    payload: Any
    metadata: Any


def info_of(detail: JobDetail) -> JobInfo:
    fields = msgspec.structs.asdict(detail)
    return JobInfo(**fields | {name: _plain(fields[name]) for name in _JSON_FIELDS})


def _plain(text: msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.MsgspecError:  # One job with a number out of range must not end a list.
        return json.loads(bytes(text), parse_int=Decimal, parse_float=Decimal)
