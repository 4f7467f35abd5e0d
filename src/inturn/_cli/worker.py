"""`inturn worker`."""

import inspect
import os
from typing import Annotated

import typer

from inturn._api.app import App
from inturn._api.registry import registry_of
from inturn._cli.options import option_group
from inturn._cli.worker_options import WorkerOptions
from inturn._cli.worker_process import run_worker
from inturn._cli.worker_target import load_app
from inturn._service.database import store_at

with_worker_options = option_group(
    "options", inspect.signature(WorkerOptions).parameters.values(), WorkerOptions
)


@with_worker_options
def worker(
    target: Annotated[str, typer.Argument(metavar="MODULE:APP", help="The App, as in jobs:app.")],
    database: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The database. Default: the App's.", show_default=False),
    ] = None,
    *,
    options: WorkerOptions,
) -> None:
    """Run an App's handlers."""

    def load() -> App:
        if database is None:
            return load_app(target)
        store = store_at(database)
        os.environ["INTURN_DATABASE"] = database  # The application's own connections may use it.
        app = load_app(target)
        registry_of(app).opened = store
        return app

    run_worker(load, options)
