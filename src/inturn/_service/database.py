"""Chooses the database that a program or a command works on."""

import os

from inturn._logs import log
from inturn._stores import open_store
from inturn._stores.borrowed import StandIn
from inturn._stores.contract import Store

DEFAULT_URL = "sqlite:///inturn.db"


def store_at(url: str | None, listen_url: str | None = None) -> Store:
    """Open the store at `url`, or else at $INTURN_DATABASE. With neither, warn and use a file."""
    if url is None:
        url = os.environ.get("INTURN_DATABASE", "").strip() or None
    listen_url = listen_url or os.environ.get("INTURN_LISTEN_URL")
    store = open_store(DEFAULT_URL if url is None else url, listen_url=listen_url)
    if url is None:
        log.warning(
            "No database was named, so inturn uses %s. Set INTURN_DATABASE to choose one.",
            store.address.database,
        )
    return store


def for_reading(store: Store) -> Store:
    """Have a test's stand-in first forget the jobs whose transactions were rolled back."""
    if isinstance(store, StandIn):
        store.drop_rolled_back()
    return store
