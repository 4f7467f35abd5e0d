"""`inturn enqueue`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inturn._cli.database import opened
from inturn._cli.envelope_file import EnvelopeFile
from inturn._cli.options import Database, Json
from inturn._cli.output import print_json, progress_bar, say
from inturn._core.catalog import Catalog
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.words import counted
from inturn._service.declare import stored_catalog
from inturn._service.enqueue import CheckedEnvelopes, store_jobs
from inturn._stores.contract import Store

_TYPES_NAMED = 5


def enqueue(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="JSON Lines, one JSON value or an array; - is standard input."
        ),
    ],
    database: Database = None,
    json: Json = False,
) -> None:
    """Enqueue the envelopes in a file: all of them, or none."""
    source = _read(file)
    with opened(database, create=True) as store:
        catalog = stored_catalog(store)
        envelopes = _check(source, catalog)
        ids = _store(store, envelopes.texts)
    if json:
        print_json({"ids": ids})
        return
    which = "" if not ids else f": {ids[0]}" if len(ids) == 1 else f": {ids[0]} to {ids[-1]}"
    say(f"Enqueued {counted(len(ids), 'job')}{which}.")
    if undeclared := sorted(
        {name for name, _ in envelopes.undeclared}.difference(catalog.declared)
    ):
        named = ", ".join(undeclared[:_TYPES_NAMED]) + (", …" if undeclared[_TYPES_NAMED:] else "")
        say(
            f"Not declared yet: {named}. Their jobs wait for a worker or `inturn declare`.",
            "yellow",
        )


def _read(file: str) -> EnvelopeFile:
    if file == "-":
        return EnvelopeFile("standard input", sys.stdin.buffer.read())
    if file.lstrip().startswith(("{", "[")) and not Path(file[:200]).exists():
        raise ConfigurationError("FILE is a file's name. Pipe JSON text to `inturn enqueue -`.")
    try:
        return EnvelopeFile(file, Path(file).read_bytes())
    except OSError as error:
        raise ConfigurationError(f"Cannot read {file}: {error.strerror}.") from None


def _check(source: EnvelopeFile, catalog: Catalog) -> CheckedEnvelopes:
    envelopes = CheckedEnvelopes(catalog)
    with progress_bar("Checking") as progress:
        for at, text in source:
            try:
                envelopes.add(text)
            except InvalidJob as error:
                raise source.fault(at, error) from None
            if not len(envelopes.texts) % 1000:
                progress(at, len(source.text))
    return envelopes


def _store(store: Store, texts: list[bytes]) -> list[int]:
    with progress_bar("Storing") as progress:
        return store_jobs(store, texts, progress=lambda count: progress(count, len(texts)))
