"""A job's progress, and how it is put in words."""

from inturn._core.job import Job
from inturn._core.progress import JobProgress
from inturn._core.words import quoted
from inturn._stores.contract import Reader


def progress_in(reader: Reader, job: Job) -> JobProgress | None:
    """What the job has said in its latest activation."""
    return reader.progress({job.id: job.activation}).get(job.id)


def describe(progress: JobProgress | None, *, quote: bool = False) -> str:
    """An example is `412 of 1,000 (41%), rows`. The share is rounded down, so 100% means done."""
    if progress is None:
        return ""
    text = _amount(progress.done)
    if progress.total is not None:
        text += f" of {_amount(progress.total)}"
    if progress.total:
        text += f" ({int(round(min(progress.done / progress.total, 1) * 100, 9))}%)"
    if progress.note:
        text += f", {quoted(progress.note) if quote else progress.note}"
    return text


def _amount(amount: float) -> str:
    return f"{amount:,.3f}".rstrip("0").rstrip(".")
