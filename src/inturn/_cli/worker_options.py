"""The options of `inturn worker`, which Django's worker command shares."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from inturn._cli.logs import LogFormat
from inturn._cli.worker_limits import ProcessLimits, parse_memory
from inturn._core.leases import DEFAULT_LEASE_S
from inturn._core.settings import check_whole
from inturn._worker.worker import DEFAULT_CONCURRENCY, DEFAULT_GRACE_S


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    concurrency: Annotated[int, Option(min=1, help="Jobs at once in each process.")] = (
        DEFAULT_CONCURRENCY
    )
    processes: Annotated[
        int | None, Option(min=1, help="Run this many processes, and restart any that dies.")
    ] = None
    types: Annotated[
        list[str] | None,
        Option(metavar="TYPE,…", help="Serve only these job types. May be repeated."),
    ] = None
    lease: Annotated[
        float, Option(metavar="SECONDS", help="How long a dead worker keeps its jobs.")
    ] = DEFAULT_LEASE_S
    grace: Annotated[
        float, Option(metavar="SECONDS", help="How long running jobs get after SIGTERM.")
    ] = DEFAULT_GRACE_S
    drain: Annotated[bool, Option("--drain", help="Exit once there is nothing left to run.")] = (
        False
    )
    reload: Annotated[bool, Option("--reload", help="Restart when a Python file here changes.")] = (
        False
    )
    metrics: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT",
            help="Serve /metrics, /livez and /readyz. Each further process takes the next port.",
        ),
    ] = None
    log_format: Annotated[LogFormat, Option(help="How to log.")] = LogFormat.TEXT
    max_jobs: Annotated[
        int | None,
        Option(min=1, help="Replace a process, or an isolated handler's, after this many jobs."),
    ] = None
    max_memory: Annotated[
        str | None,
        Option(
            metavar="SIZE",
            help="Replace one that holds more memory than this after a job, as in 512M or 1.5G.",
        ),
    ] = None

    @property
    def limits(self) -> ProcessLimits:
        if self.max_jobs is not None:
            check_whole("--max-jobs", self.max_jobs, 1)
        memory = None if self.max_memory is None else parse_memory(self.max_memory)
        return ProcessLimits(self.max_jobs, memory)
