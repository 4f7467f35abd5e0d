"""Remembers which versions a producer knows to be declared, so that their envelopes stay short.

A declaration is never taken back, so what is known stays true. Not knowing is always safe.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from inturn._core.catalog import Catalog, TypeVersion
from inturn._core.errors import AccessDenied, DatabaseError, DatabaseUnavailable, InvalidJob
from inturn._service.enqueue import CheckedEnvelopes
from inturn._stores.contract import Store

ASK_AGAIN_S = 10.0


class DeclaredVersions:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._keys: set[TypeVersion] = set()
        self._ask_at = float("-inf")
        self._catalog, self._catalog_until = Catalog(), float("-inf")

    def __contains__(self, key: TypeVersion) -> bool:
        return key in self._keys

    def note(self, keys: Iterable[TypeVersion]) -> None:
        self._keys.update(keys)

    def is_worth_asking(self, key: TypeVersion) -> bool:
        return key not in self._keys and self._ask_at <= time.monotonic()

    def ask(self) -> None:
        """Read the declarations. A producer's role need not be allowed to."""
        self._ask_at = time.monotonic() + ASK_AGAIN_S
        with self._asking(), self.store.read_as_producer() as reader:
            self.note(reader.declared_versions())

    def check(self, envelope: bytes) -> None:
        """Raise `InvalidJob` if the stored declarations, where they can be read, would fail it."""
        if time.monotonic() < self._catalog_until:
            with suppress(InvalidJob):  # Only the latest declarations may refuse a job.
                return CheckedEnvelopes(self._catalog).add(envelope)
        if self._ask_at < float("inf"):
            with self._asking(), self.store.read_as_producer() as reader:
                self._catalog = reader.catalog()
            self._catalog_until = time.monotonic() + ASK_AGAIN_S
        return CheckedEnvelopes(self._catalog).add(envelope)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except DatabaseUnavailable:  # The insert would only wait as long again.
            raise
        except AccessDenied:  # The server logs each refusal, so one is enough.
            self._ask_at = float("inf")
        except DatabaseError:
            pass  # If this matters, the insert says so.
