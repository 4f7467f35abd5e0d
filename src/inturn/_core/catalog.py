"""What is declared about job types: templates, retries, retention and limits."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal

import msgspec

from inturn._core.envelope import Envelope
from inturn._core.job import Job
from inturn._core.limits import MAX_BATCH_SIZE, MAX_ID, MAX_INT32
from inturn._core.rates import Rate
from inturn._core.settings import (
    ATTEMPTS,
    DURATION,
    JOB_TYPE,
    RATE,
    SWITCH,
    TEMPLATES,
    TENANT,
    TIME_LIMIT,
    Setting,
    one_of,
    whole,
)
from inturn._core.templates import Templates, digest

TypeVersion = tuple[str, int]  # This is a job type and one of its versions.

DAY_MS = 86_400_000
# Compiling is slow, and admission goes from type to type, so this has room for thousands of them.
compile_templates = lru_cache(maxsize=16_384)(Templates)

_BATCHES, _RETENTION, _LIMITS = "Batches", "Retention", "Limits, over all versions and nodes"


class Declaration(msgspec.Struct, frozen=True, omit_defaults=True):
    """One version of a job type. It is stored as JSON, so a later release can add fields."""

    type: str
    version: Annotated[int, Setting(whole(1), "The version of the payload.")] = 1
    objects: Annotated[
        tuple[str, ...],
        Setting(TEMPLATES, "An object, as in 'account:{source}'. Repeatable.", flag="--object"),
    ] = ()
    max_attempts: Annotated[int, Setting(ATTEMPTS, "Attempts before the job fails for good.")] = 5
    backoff_ms: Annotated[int, Setting(DURATION, "The first wait after a failure.")] = 1000
    max_backoff_ms: Annotated[
        int | None,
        Setting(DURATION, "The longest wait.", default_text="1 hour, or the first wait if longer"),
    ] = None
    give_up_after_ms: Annotated[
        int | None, Setting(TIME_LIMIT, "No job starts again this long after its first start.")
    ] = None
    failure_job: Annotated[
        str | None,
        Setting(JOB_TYPE, "Enqueue one of these when a job fails or is held.", needs_release=2),
    ] = None
    timeout_ms: Annotated[int | None, Setting(TIME_LIMIT, "How long an attempt may run.")] = None
    on_failure: Annotated[
        Literal["continue", "hold"],
        Setting(
            one_of("continue", "hold"), "Whether the line moves on after a job fails for good."
        ),
    ] = "continue"
    priority: Annotated[int, Setting(whole(-MAX_INT32), "Higher goes first among ready jobs.")] = 0
    tenant: Annotated[
        str | None,
        Setting(TENANT, "Whose job it is, as in '{shop}'. Tenants take turns.", needs_release=2),
    ] = None
    inherit_priority: Annotated[
        bool,
        Setting(
            SWITCH,
            "Start a job with the highest priority that waits on its objects.",
            needs_release=2,
        ),
    ] = False
    max_debounce_ms: Annotated[
        int | None,
        Setting(
            DURATION,
            "How long jobs with a debounce key may put each other off.",
            default_text="5 minutes, or the first job's delay if longer",
            needs_release=2,
        ),
    ] = None
    strict_dedupe: Annotated[
        bool,
        Setting(
            SWITCH, "Fail a job that repeats a dedupe key with another payload.", needs_release=2
        ),
    ] = False
    max_size: Annotated[
        int | None, Setting(whole(1, MAX_BATCH_SIZE), "The most jobs in one batch.", _BATCHES)
    ] = None
    max_wait_ms: Annotated[
        int, Setting(DURATION, "How long a ready job waits for its batch to fill.", _BATCHES, "0")
    ] = 0
    same_objects: Annotated[
        bool, Setting(SWITCH, "Put only jobs with the same objects together.", _BATCHES)
    ] = False
    keep_completed_ms: Annotated[
        int, Setting(DURATION, "For completed jobs and duplicates.", _RETENTION, "1 day")
    ] = DAY_MS
    keep_failed_ms: Annotated[
        int, Setting(DURATION, "For failed and cancelled jobs.", _RETENTION, "14 days")
    ] = 14 * DAY_MS
    keep_dedupe_keys_ms: Annotated[
        int, Setting(DURATION, "For the keys of ended jobs.", _RETENTION, "7 days")
    ] = 7 * DAY_MS
    unknown: str | None = None  # These are the settings of later releases, as `releases.py` says.

    def keep_ms(self, state: str) -> int:
        """How long a job that has ended in this state is kept."""
        return (
            self.keep_completed_ms if state in ("completed", "duplicate") else self.keep_failed_ms
        )

    def objects_of(self, envelope: Envelope) -> list[str]:
        """Return the names of the job's objects, or raise `InvalidJob` if they cannot be had."""
        return compile_templates(self.objects).objects(envelope.payload, envelope.objects)

    def templates(self) -> list[Templates]:
        """All that admission is going to read from a payload."""
        tenant = [compile_templates((self.tenant,), "tenant")] if self.tenant else []
        return [compile_templates(self.objects), *tenant]

    def tenant_of(self, envelope: Envelope) -> str | None:
        """Return the name of the job's tenant, or raise `InvalidJob` if it cannot be had."""
        if self.tenant is None:
            return None
        names = compile_templates((self.tenant,), "tenant").objects(envelope.payload)
        return names[0] if names else None


def tenant_key(name: str | None) -> int:
    """The number under which a tenant's jobs are stored. It is never negative."""
    return 0 if name is None else digest(name) & MAX_ID


class Limits(msgspec.Struct, frozen=True, omit_defaults=True):
    """The flow control of a job type, over all its versions and all nodes.

    Every field has None as its default, which means that there is no such limit.
    """

    max_active: Annotated[int | None, Setting(whole(1), "Jobs at once.", _LIMITS)] = None
    rate: Annotated[Rate | None, Setting(RATE, "Starts, as in 100/s.", _LIMITS)] = None
    object_rate: Annotated[
        Rate | None, Setting(RATE, "Starts on each object, as in 10/m.", _LIMITS)
    ] = None
    tenant_max_active: Annotated[
        int | None, Setting(whole(1), "Jobs at once for each tenant.", _LIMITS)
    ] = None
    unknown: str | None = None  # These are the settings of later releases, as `releases.py` says.

    @property
    def shared(self) -> bool:
        """Whether nodes must agree on each start."""
        return bool(self.max_active or self.rate or self.tenant_max_active)


NO_LIMITS = Limits()


class Catalog:
    """Everything declared, as of one revision. Nodes cache it until the revision changes."""

    def __init__(
        self,
        revision: int = -1,
        declarations: Iterable[Declaration] = (),
        seen_versions: Iterable[tuple[str, int]] = (),
        limits: Iterable[tuple[str, Limits]] = (),
        paused_types: Iterable[str] = (),
        paused_objects: Iterable[int] = (),
    ) -> None:
        self.revision = revision
        self.declared: dict[str, dict[int, Declaration]] = {}
        self.versions: dict[str, set[int]] = {}  # Each was declared, or seen at admission.
        for declaration in declarations:
            self.declared.setdefault(declaration.type, {})[declaration.version] = declaration
            self.versions.setdefault(declaration.type, set()).add(declaration.version)
        for job_type, version in seen_versions:
            self.versions.setdefault(job_type, set()).add(version)
        self.limits = {name: limit for name, limit in limits if limit != NO_LIMITS}
        self.paused_types = frozenset(paused_types)
        self.paused_objects = frozenset(paused_objects)
        self.with_tenants = {
            *(name for name, each in self.declared.items() if any(d.tenant for d in each.values())),
            *(name for name, limit in self.limits.items() if limit.tenant_max_active),
        }
        self.inheriting = {
            name
            for name, each in self.declared.items()
            if any(declaration.inherit_priority for declaration in each.values())
        }
        self.with_failure_job = {
            name
            for name, each in self.declared.items()
            if any(declaration.failure_job for declaration in each.values())
        }
        # A later release has given these types, or some version of them, a setting of its own.
        self.partly_unknown = {
            *(t for t, each in self.declared.items() if any(d.unknown for d in each.values())),
            *(name for name, limit in self.limits.items() if limit.unknown),
        }
        # These have jobs in line but no declaration yet, or one that this release cannot follow.
        self.not_all_startable = self.partly_unknown | (self.versions.keys() - self.declared.keys())

    def leaves_to_others(self, job_type: str, version: int) -> bool:
        """Whether this node starts no such job, since it does not know all of its settings."""
        return job_type in self.not_all_startable and bool(
            job_type not in self.declared
            or self.rules(job_type, version).unknown
            or self.limits.get(job_type, NO_LIMITS).unknown
        )

    def nearest(self, job_type: str, version: int) -> Declaration | None:
        """Return the declaration of this version, or else of the nearest. The older wins a tie."""
        versions = self.declared.get(job_type)
        if not versions:
            return None
        return versions.get(version) or versions[min(versions, key=lambda v: (abs(v - version), v))]

    def largest_batch(self, job_type: str, version: int) -> int:
        """The most jobs that one batch may have, however many its worker would take."""
        rules = self.rules(job_type, version)
        # The objects of an undeclared version may still change, and an object's rate counts jobs.
        if rules.version != version or self.limits.get(job_type, NO_LIMITS).object_rate:
            return 1
        return rules.max_size or MAX_BATCH_SIZE

    def inherits(self, job: Job) -> bool:
        return job.type in self.inheriting and self.rules(job.type, job.version).inherit_priority

    def rules(self, job_type: str, version: int = MAX_INT32) -> Declaration:
        """Do as `nearest` does, but give a type that nobody has declared the defaults."""
        return self.nearest(job_type, version) or Declaration(job_type)
