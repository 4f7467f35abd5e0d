"""What an operator can ask of a job, and what the answer is. `round/settle.py` carries it out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from inturn._core.job import Job
from inturn._core.revision import Revision


@dataclass(frozen=True)
class Command:
    """The verbs mean this:

    - `cancel` cancels the job, or asks its worker to stop.
    - `retry` runs the job again: in its place if it kept one, else from the back of its lines.
    - `resume` wakes a job that has all its locks and waits for a paused object.
    - `set_retries` leaves the job `retries` attempts, and retries it if it had none left.
    - `touch` writes the job's row unchanged.
    - `fail` fails the job for good with a `reason`, whatever it is doing.
    - `revise` applies a `revision`, because the job's version is about to be declared.

    With `force`, `cancel` and `retry` take an active job back at once, along with its batch.
    """

    verb: Literal["cancel", "retry", "resume", "set_retries", "touch", "fail", "revise"]
    retries: int = 0
    reason: str = ""
    revision: Revision | None = None
    only_if: Callable[[Job], bool] | None = None  # This sees the job once it is locked.
    force: bool = False

    def takes_back(self, job: Job) -> bool:
        is_running = job.state == "active" and job.node is not None
        return self.force and is_running and (self.only_if is None or self.only_if(job))


class CommandResult(NamedTuple):
    applied: bool
    job: Job | None  # This is the job as the command left it, or None if there is no such job.
