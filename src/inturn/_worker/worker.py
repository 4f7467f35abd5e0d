"""The public face of a worker. It imports no engine, which a producer would pay for in vain."""

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from inturn._worker.runtime import Runtime

DEFAULT_CONCURRENCY, DEFAULT_GRACE_S = 10, 25


class Worker:
    """Runs handlers for as long as its `async with` block lasts. Made by `App.worker`."""

    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime

    async def __aenter__(self) -> Self:
        await self._runtime.__aenter__()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._runtime.__aexit__(*exception)


def runtime_of(worker: Worker) -> "Runtime":
    return worker._runtime  # noqa: SLF001
