"""What the shared code needs to know about a call, on either transport."""

import math
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from inturn._server.access import Access, Forbidden, Scope


class Caller(ABC):
    has_left = False  # A transport that does not cancel the call's task sets this instead.

    def __init__(self, access: Access, authorization: str | None) -> None:
        self._access, self._authorization = access, authorization

    def require(self, scope: Scope) -> str:
        """Refuse a caller who lacks the scope, and return the caller's name."""
        return self._access.authorize(self._authorization, scope)

    def allows(self, scope: Scope) -> bool:
        with suppress(Forbidden):
            self.require(scope)
            return True
        return False

    def answer_by(self, limit_s: float = math.inf) -> float:
        """The monotonic time after `limit_s`, or sooner if the caller will not wait that long."""
        return time.monotonic() + limit_s

    @abstractmethod
    def release_message(self) -> None:
        """Stop counting the request against the memory for all requests. May be called again."""
