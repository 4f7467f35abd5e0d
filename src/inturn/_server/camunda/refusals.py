"""Why a call is refused, where no other error says it. Each transport maps these to statuses."""

from inturn._core.errors import ConfigurationError, Conflict, Error, JobNotFound

TENANT = "<default>"


class InvalidRequest(ConfigurationError):
    """A field of the request is wrong."""


class NoSuchProcess(JobNotFound):
    """An instance was asked of something that is not a declared job type."""


class InstanceFailed(Conflict):
    """The awaited job is failed, held or cancelled."""


class StillRunning(Error):
    """The wait for a job has run out."""


class WaitInterrupted(StillRunning):
    """The server stops, and with it the wait for a job."""


class MaybeStored(Error):
    """The database was lost during an enqueue, so repeating the call could make a second job."""


def check_tenants(*tenants: str | None) -> None:
    for tenant in tenants:
        if tenant and tenant != TENANT:
            raise InvalidRequest(f"inturn has no tenant {tenant[:80]!r}. Name none, or {TENANT}.")
