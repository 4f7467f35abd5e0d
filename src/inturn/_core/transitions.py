"""Which event takes a job from which state to which. `round/journal.py` makes the moves."""

from typing import Final, Literal

from inturn._core.job import IN_LINE, State

Event = Literal[
    "park",
    "reject",
    "dedupe",
    "replace",
    "delay",
    "queue",
    "lock",
    "throttle",
    "wake",
    "start",
    "complete",
    "join",
    "step back",
    "give back",
    "back off",
    "fail",
    "hold",
    "expire",
    "cancel",
    "retry",
    "give up",
    "step out",
    "rejoin",
]

# These are stored as the error of a job that ends, or of an attempt that fails, for that reason.
CANCELLED = "Cancelled on request."
EXPIRED = "Expired before it started."
REPLACED = "Replaced by a later job with its debounce key."  # Readers tell such a job by this.
TAKEN_BACK = "Taken back from its worker on request."
ROLLED_BACK = "The handler completed the job in a transaction that it did not commit."

_ARRIVING: tuple[State, ...] = ("new", "parked", "scheduled")
_ROWS: tuple[tuple[Event, tuple[State, ...], State], ...] = (
    # Admission finds that the type is not declared, that the envelope is invalid, that the
    # dedupe key is taken, that the job is not due yet, or that another job holds an object.
    ("park", _ARRIVING, "parked"),
    ("reject", _ARRIVING, "failed"),
    ("dedupe", _ARRIVING, "duplicate"),
    ("delay", _ARRIVING, "scheduled"),
    ("queue", _ARRIVING, "waiting"),
    # A later job with the same debounce key is admitted before the job has ever started.
    ("replace", (*_ARRIVING, "waiting", "ready"), "duplicate"),
    # The job gets the last lock that it lacked.
    ("lock", (*_ARRIVING, "waiting"), "ready"),
    # One of its objects is paused or at its rate limit, until a timer or a resume wakes the job.
    ("throttle", ("ready",), "waiting"),
    ("wake", ("waiting", "retrying"), "ready"),
    ("start", ("ready",), "active"),
    # A job runs in one batch with all the jobs before it, and keeps its places in line meanwhile.
    ("join", ("waiting",), "active"),
    ("step back", ("active",), "waiting"),
    # An attempt ends. A handler that completes its job in its own transaction writes the state
    # itself, but the job ends, and gives up its locks, only in the round that learns of it.
    ("complete", ("active", "completed"), "completed"),
    ("give back", ("active",), "ready"),
    ("back off", ("active",), "retrying"),
    ("fail", ("active", "failed"), "failed"),
    ("hold", ("active", "ready", "retrying", "waiting"), "held"),
    ("expire", (*_ARRIVING, "waiting", "ready"), "cancelled"),
    # An operator acts. An active job is cancelled only once its attempt has ended.
    ("cancel", (*_ARRIVING, *IN_LINE), "cancelled"),
    ("retry", ("retrying", "held"), "ready"),
    ("retry", ("failed", "cancelled"), "scheduled"),
    # The job's version is declared with an object that the job lacks, so it leaves its lines and
    # is admitted again. One that has been started does so only once it would be ready again.
    ("step out", ("waiting", "ready"), "parked"),
    ("rejoin", ("active", "retrying", "held"), "scheduled"),
    # No round that handles the job can commit, or its type's `give_up_after` has run out.
    ("give up", (*_ARRIVING, *IN_LINE), "failed"),
)

TRANSITIONS: Final[dict[tuple[State, Event], State]] = {
    (before, event): after for event, states, after in _ROWS for before in states
}


def allows(state: State, event: Event) -> bool:
    return (state, event) in TRANSITIONS
