"""Opens the database that a command names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from inturn._cli.caller import caller
from inturn._core.errors import SchemaError
from inturn._stores.contract import Store


@contextmanager
def opened(url: str | None, *, create: bool = False) -> Iterator[Store]:
    """Without `create`, a mistyped SQLite path is an error and not a new, empty queue."""
    with closing(caller().open_store(url)) as store:
        if not create and store.would_create_queue():
            raise SchemaError(
                f"There is no queue at {store.address.database}. "
                "Check the path, or create one with `inturn migrate`."
            )
        yield store
