"""A durable job queue in your own SQL database: jobs on one object run one at a time, in order."""

from inturn._api.app import App
from inturn._api.batch_type import BatchType
from inturn._api.group import Group
from inturn._api.handle import Job
from inturn._api.info import JobInfo
from inturn._api.job_type import JobType
from inturn._api.jobs import Jobs
from inturn._core.errors import (
    ConfigurationError,
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    Deadlock,
    Error,
    Fail,
    FailAttempt,
    InvalidJob,
    JobFailed,
    JobNotFound,
    LeaseLost,
    RetryLater,
    SchemaError,
)
from inturn._core.progress import JobProgress
from inturn._inspect.status import Status
from inturn._inspect.why import Why
from inturn._service.tally import ErrorGroup
from inturn._worker.running import BatchJob, RunningBatch, RunningJob, current_batch, current_job
from inturn._worker.worker import Worker

__all__ = [
    "App",
    "BatchJob",
    "BatchType",
    "ConfigurationError",
    "Conflict",
    "DatabaseError",
    "DatabaseUnavailable",
    "Deadlock",
    "Error",
    "ErrorGroup",
    "Fail",
    "FailAttempt",
    "Group",
    "InvalidJob",
    "Job",
    "JobFailed",
    "JobInfo",
    "JobNotFound",
    "JobProgress",
    "JobType",
    "Jobs",
    "LeaseLost",
    "RetryLater",
    "RunningBatch",
    "RunningJob",
    "SchemaError",
    "Status",
    "Why",
    "Worker",
    "current_batch",
    "current_job",
]
