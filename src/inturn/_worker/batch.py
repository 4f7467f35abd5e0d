"""The jobs of a batch on their way to its handler, and their results on the way back."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from inturn._core.errors import Fail, InvalidJob
from inturn._core.limits import MAX_BATCH_RESULT_BYTES, MAX_ERROR_CHARS, storable
from inturn._core.reports import Part
from inturn._core.values import to_result
from inturn._node.streams import Activation
from inturn._worker import exceptions


class Batch:
    """Once `read` has been called, `given` has the jobs whose items the handler gets."""

    def __init__(self, first: Activation) -> None:
        self.given: Sequence[Activation] = first.members
        self.unfit: list[Part] = []  # These jobs fail without reaching the handler.
        self.committing: Sequence[Part] = ()  # The handler has passed these to `complete`.
        self._holds = first.holds

    def read(self, read_item: Callable[[msgspec.Raw], Any]) -> list[Any]:
        """The items for the handler, without those whose payloads do not fit it."""
        given, items, stopped = list[Activation](), [], set[str]()
        for job in self.given:
            try:
                item = read_item(job.envelope.payload)
            except InvalidJob as error:
                self.unfit.append(_failure(job, exceptions.message(error)))
                stopped.update(job.objects if self._holds else ())
                continue
            # A job that will be held stops its lines. `complete` can neither hold a job nor leave
            # out the first one, so a batch that begins with such a job runs nothing.
            if self._holds and self.unfit and not (given and stopped.isdisjoint(job.objects)):
                stopped.update(job.objects)
            else:
                given.append(job)
                items.append(item)
        self.given = given
        return items

    def to_commit(self, results: object) -> Sequence[Part]:
        """A result that cannot be stored raises, since its job's writes must not commit alone."""
        self.committing = self.parts(results, strict=True)
        return self.committing

    def parts(self, results: object, *, strict: bool = False) -> list[Part]:
        """How each job ends, if the handler has these results. This raises if the batch fails."""
        if results is None:
            parts = [Part(job.id, job.number) for job in self.given]
        elif not isinstance(results, list | tuple):
            raise InvalidJob(
                "A batch handler gives None or a list with one result for each job, "
                f"but this one gave a {type(results).__qualname__}."
            )
        elif len(results) != len(self.given):
            raise InvalidJob(
                f"The batch handler gave {len(results):,} results for {len(self.given):,} jobs."
            )
        else:
            # `map` would take a `StopIteration` among the results for their end.
            parts = [self._part(*pair, strict) for pair in zip(self.given, results, strict=True)]
            size = sum(len(part.result.encode()) for part in parts if part.result)
            if size > MAX_BATCH_RESULT_BYTES:
                raise InvalidJob(
                    f"The results of the batch have {size:,} bytes; the limit is 16 MiB."
                )
        return parts if self._holds and self.given else parts + self.unfit

    def _part(self, job: Activation, result: object, strict: bool) -> Part:
        try:
            if isinstance(result, Fail) and not self._holds:
                return _failure(job, exceptions.reason_of(result))
            if isinstance(result, BaseException):  # `gather` returns these, and a retry may help.
                raise result
            return Part(job.id, job.number, to_result(result))
        except InvalidJob as error:
            if self._holds or strict:
                raise
            return _failure(job, exceptions.message(error))


def _failure(job: Activation, reason: str) -> Part:
    reason = storable(reason, MAX_ERROR_CHARS) or "The handler gave no reason."
    return Part(job.id, job.number, error=reason)
