"""The calls that name a job key: complete, fail, throw, and the two updates."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec

from inturn._core.commands import Command
from inturn._core.errors import Conflict, DatabaseUnavailable, Error, JobNotFound
from inturn._core.job import FINAL, Job
from inturn._core.limits import MAX_DURATION_MS, MAX_ERROR_CHARS, storable
from inturn._core.reports import Kind, Outcome, Report, Verdict
from inturn._node.node import Node
from inturn._server.camunda.callers import Caller
from inturn._server.camunda.jobs import JobKey, read_variables
from inturn._server.camunda.refusals import InvalidRequest
from inturn._service import act

# Most clients never repeat a report, so each waits here until the database is back.
_OUTAGE_WAIT_S = 600.0
_MAX_WAITING_BYTES = 128 * 1024 * 1024
_REPORT_BYTES = 8 * 1024  # This is an estimate of a report's memory, besides its result.

_FAILED = ("failed", "held", "retrying")  # Zeebe calls a job in any of these states failed.
_TAKEN_BACK = "the job was taken back, as its timeout ran out, or has been activated again"
_NO_JOB = "no such job was found"


class Target(NamedTuple):
    """Who reports on which activation."""

    caller: Caller
    job_key: int
    number: int | None = None  # A lease token gives the activation's whole number.


class Reports:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._waiting_bytes = 0

    async def complete(self, target: Target, variables: bytes) -> None:
        result = read_variables("result", variables)
        report = Report(0, 0, Kind.COMPLETE, result=result.decode() if result else None)
        await self._settle("COMPLETE", target, report)

    async def fail(self, target: Target, retries: int, message: str, back_off_ms: int) -> None:
        if back_off_ms > MAX_DURATION_MS:
            raise InvalidRequest(f"retryBackOff is {back_off_ms} ms; the limit is 100 years.")
        report = Report(
            0,
            0,
            Kind.FAIL,
            error=storable(message, MAX_ERROR_CHARS),
            delay_ms=max(0, back_off_ms),
            retries=max(0, retries),
        )
        await self._settle("FAIL", target, report)

    async def throw_error(self, target: Target, code: str, message: str) -> None:
        error = ": ".join(filter(None, (code, message)))
        report = Report(0, 0, Kind.FAIL, error=storable(error, MAX_ERROR_CHARS), final=True)
        await self._settle("THROW_ERROR", target, report)

    async def update(
        self, target: Target, *, timeout_ms: int | None = None, retries: int | None = None
    ) -> None:
        """The timeout goes first, as it is refused for more jobs than the retries are."""
        if timeout_ms is not None and not 0 <= timeout_ms <= MAX_DURATION_MS:
            raise InvalidRequest(f"The timeout is {timeout_ms} ms; give 0 ms to 100 years.")
        if retries is not None and retries < 1:
            raise InvalidRequest(f"retries is {retries}; it must be at least 1.")
        if timeout_ms is not None:
            await self._update_timeout(target, timeout_ms)
        if retries is not None:
            await self._update_retries(target, retries)

    async def _update_timeout(self, target: Target, timeout_ms: int) -> None:
        target.caller.require("work")
        report = Report(0, 0, Kind.EXTEND, delay_ms=timeout_ms)
        if (await self._settle("UPDATE_TIMEOUT", target, report)).stopping:
            why = "the job was cancelled or ran past its type's timeout. Stop, and fail it"
            raise _rejected("UPDATE_TIMEOUT", target, why)

    async def _update_retries(self, target: Target, retries: int) -> None:
        """A worker may change its running job. An operator may change any, by its id as well."""
        reject, caller = partial(_rejected, "UPDATE_RETRIES", target), target.caller
        key, operates = JobKey.parse(target.job_key), caller.allows("operate")
        if key is None:
            caller.require("operate")

        def is_named(job: Job) -> bool:
            if target.number:
                return job.activation == target.number
            return not key or key.names(job.activation)

        def may_change(job: Job) -> bool:
            return is_named(job) and (operates or job.state == "active")

        who = caller.require("operate" if operates else "work")
        job_id = key.id if key else target.job_key
        command = Command("set_retries", retries, only_if=may_change)
        done, job = await asyncio.to_thread(act.command_job, self._node.store, who, job_id, command)
        if job is None:
            raise reject(_NO_JOB)
        if done:
            self._node.hint()
        elif not is_named(job):
            raise reject(f"{_TAKEN_BACK}. An operator can give its id, {job.id}, as the key")
        elif job.state in FINAL and job.state != "failed":
            raise reject(f"job {job.id} is {job.state}")
        else:
            caller.require("operate")
            raise reject(f"job {job.id} is {job.state}", Conflict)

    async def _settle(self, command: str, target: Target, report: Report) -> Verdict:
        """Make the report on the activation that the key names. Raises unless it is accepted."""
        key, ends_at = JobKey.parse(target.job_key), target.caller.answer_by(_OUTAGE_WAIT_S)
        if key is None:
            raise _rejected(command, target, _NO_JOB)
        verdict = await self._submit(report, key.id, target.number or key.number, ends_at)
        # The job has had more activations than a key can count, so the full number is needed.
        if verdict.outcome is Outcome.STALE and not target.number and key.names(verdict.activation):
            verdict = await self._submit(report, key.id, verdict.activation, ends_at)
        if verdict.outcome is Outcome.ACCEPTED:
            return verdict
        if verdict.outcome is not Outcome.REPEATED:
            why = _TAKEN_BACK if verdict.outcome is Outcome.STALE else _NO_JOB
            raise _rejected(command, target, why)
        inactive = report.kind is Kind.EXTEND and verdict.state not in FINAL
        conflicts = inactive or verdict.state in _FAILED
        why = f"this activation has been reported already, and job {key.id} is {verdict.state}"
        raise _rejected(command, target, why, Conflict if conflicts else JobNotFound)

    async def _submit(self, report: Report, job_id: int, number: int, ends_at: float) -> Verdict:
        size = _REPORT_BYTES + len(report.result or "")
        if self._waiting_bytes + size > _MAX_WAITING_BYTES:
            raise DatabaseUnavailable("Too many reports wait for the database. Send it again.")
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Verdict] = loop.create_future()

        def deliver(verdict: Verdict) -> None:
            self._waiting_bytes -= size
            if not answer.done():
                answer.set_result(verdict)

        def reply(verdict: Verdict) -> None:
            loop.call_soon_threadsafe(deliver, verdict)

        self._waiting_bytes += size
        self._node.submit(
            msgspec.structs.replace(report, id=job_id, activation=number, reply=reply)
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(ends_at - time.monotonic()):
                return await answer
        raise DatabaseUnavailable(
            "The database does not answer. The server keeps trying to record the report, "
            "and sending it again is harmless."
        )


def _rejected(command: str, target: Target, why: str, kind: type[Error] = JobNotFound) -> Error:
    # Unless the text has the command and the key, the JS SDK follows a refusal with FailJob.
    return kind(f"Command '{command}' rejected for the job with key '{target.job_key}': {why}.")
