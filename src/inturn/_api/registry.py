"""What an `App` holds: its database, its job types and its hooks.

`App` has only the methods that users may call. The rest of inturn gets at its contents through
`registry_of`, so that none of that becomes public.
"""

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from inturn._api.group import handle_of
from inturn._core.catalog import Declaration, Limits, TypeVersion
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.schedule import Schedule
from inturn._service.database import store_at
from inturn._service.declare import declare
from inturn._service.declared import DeclaredVersions
from inturn._service.settings import TypeSettings, merge_limits
from inturn._stores.contract import Store
from inturn._worker.handler import Handler
from inturn._worker.hooks import Around, Lifespan
from inturn._worker.nodes import RunningNodes
from inturn._worker.program import Program

registries: weakref.WeakSet["Registry"] = weakref.WeakSet()  # These are all in this process.


class Definition(NamedTuple):
    """One version of a job type, as `app.job` has defined it."""

    declaration: Declaration
    function: Callable[..., Any]
    handler: Handler
    kill_after_s: float | None  # This is None unless the handler is isolated.


class Registry:
    """A framework has a subclass, which finds the database and the job types in its own way."""

    thread_sensitive = False  # If this is set, async code must reach the database through asgiref.

    def __init__(
        self,
        url: str | None = None,
        connection: Callable[[], object] | None = None,
        listen_url: str | None = None,
    ) -> None:
        self.connection, self._listen_url = connection, listen_url
        # A test queue, `--database` and an isolated handler's process put another store here.
        self.opened = None if url is None else store_at(url, listen_url)
        self.clock_shift_ms = 0  # A test queue moves the clock.
        self.definitions: dict[TypeVersion, Definition] = {}
        self.lifespans: list[Lifespan] = []
        self.around: list[Around] = []
        self.running = RunningNodes()
        self.warned: set[tuple[str, str]] = set()  # Each is a job type and a message about it.
        self._limits: dict[str, Limits] = {}
        self._schedules: dict[str, Schedule] = {}
        self._declared: DeclaredVersions | None = None
        registries.add(self)

    @property
    def store(self) -> Store:
        if self.opened is None:
            self.opened = store_at(None, self._listen_url)
        return self.opened

    @property
    def declared(self) -> DeclaredVersions:
        """What is known of the store that is in use now."""
        store = self.store
        if self._declared is None or self._declared.store is not store:
            self._declared = DeclaredVersions(store)
        return self._declared

    def knows_declared(self, key: TypeVersion) -> bool:
        """This needs no store, so a bad payload is refused even where no database is set."""
        known = self._declared
        return known is not None and known.store is self.opened and key in known

    def define(
        self, settings: TypeSettings, function: Callable[..., Any], kill_after_s: float | None
    ) -> Definition:
        declaration, limits, schedule = settings
        name, version = declaration.type, declaration.version
        if (name, version) in self.definitions:
            raise ConfigurationError(f"Version {version} of {name!r} has a handler already.")
        handler = Handler(function, declaration.templates(), declaration.max_size or 0, handle_of)
        if schedule is not None:
            if name in self._schedules:
                raise ConfigurationError(f"Another version of {name!r} has a schedule already.")
            self._schedules[name] = replace(schedule, payload=_payload_of_a_tick(handler))
        self._limits[name] = merge_limits(name, self._limits.get(name), limits)
        self.definitions[name, version] = Definition(declaration, function, handler, kill_after_s)
        return self.definitions[name, version]

    def discover(self) -> None:
        """Import the modules that define job types, where a framework says which they are."""

    def choose(self, types: Sequence[str] | None = None) -> list[TypeVersion]:
        """Return every version of these job types, or of all. A name must be one of the App's."""
        self.discover()
        known = sorted({name for name, _ in self.definitions})
        if not known:
            raise ConfigurationError("The App has no job types. Declare one with @app.job(…).")
        wanted = known if types is None else [types] if isinstance(types, str) else types
        for name in wanted or [""]:
            if name not in known:
                raise ConfigurationError(
                    f"The App has no job type {name!r}, only: {', '.join(known)}."
                )
        return [key for key in self.definitions if key[0] in wanted]

    def program(self, keys: Iterable[TypeVersion]) -> Program:
        """Return what a worker runs for these job types. Those that the App lacks are left out."""
        chosen = {key: self.definitions[key] for key in keys if key in self.definitions}
        return Program(
            {key: entry.handler for key, entry in chosen.items()},
            {key: e.kill_after_s for key, e in chosen.items() if e.kill_after_s is not None},
            self.around,
            self.lifespans,
        )

    def declare(self, types: Sequence[str] | None = None) -> None:
        """Store the settings of these job types, or of all, in the database."""
        keys, declared = self.choose(types), self.declared
        declare(
            declared.store,
            [self.definitions[key].declaration for key in keys],
            {name: self._limits[name] for name, _ in keys},
            {name: self._schedules.get(name) for name, _ in keys},
        )
        declared.note(keys)

    def close(self) -> None:
        if self.opened:
            self.opened.close()


class HasRegistry:
    """The base class of `App`, for the modules that `App` itself imports."""

    _registry: Registry


def registry_of(app: HasRegistry) -> Registry:
    return app._registry  # noqa: SLF001


def set_registry(app: HasRegistry, registry: Registry) -> None:
    app._registry = registry  # noqa: SLF001


def _payload_of_a_tick(handler: Handler) -> str:
    try:
        payload = handler.payloads.write((), {})
    except InvalidJob as error:
        raise ConfigurationError(f"A scheduled job is given no arguments. {error}") from None
    return bytes(payload).decode()
