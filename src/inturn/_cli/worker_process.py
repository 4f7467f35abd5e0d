"""Decides whether this process is a worker or a supervisor of workers, and starts it as that."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from inturn._api.app import App
from inturn._api.registry import registry_of
from inturn._cli import worker_metrics
from inturn._cli.logs import configure_logging
from inturn._cli.worker_link import News, SupervisorLink
from inturn._cli.worker_options import WorkerOptions
from inturn._cli.worker_serving import Serving
from inturn._cli.worker_supervisor import Supervisor
from inturn._core.catalog import TypeVersion
from inturn._core.errors import ConfigurationError, Conflict, DatabaseUnavailable, SchemaError
from inturn._core.settings import check_whole
from inturn._server.addresses import ListenAddress
from inturn._stores.contract import Store
from inturn._worker.runtime import Runtime
from inturn._worker.worker import runtime_of


def run_worker(load: Callable[[], App], options: WorkerOptions) -> None:
    """Be the worker, or else its supervisor, whose children run this same command line."""
    link, limits = SupervisorLink.take(), options.limits
    if options.processes is not None:
        check_whole("--processes", options.processes, 1)
    if options.reload and options.drain:
        raise ConfigurationError("--reload never exits, so it cannot go with --drain.")
    addresses = worker_metrics.addresses(options.metrics, options.processes or 1)
    if link is None and options.reload:
        # Only the children import the App, so that the supervisor outlasts a broken module.
        _supervise(None, options, addresses)
        return
    try:
        app = load()
    except BaseException as error:
        if link:  # The supervisor loaded the same App, so the cause may well pass.
            link.tell(News.UNREACHABLE if _is_outage(error) else News.FAILED)
        raise
    # A limit must have something to replace, so with no isolated handler it implies --processes 1.
    if link is None and (options.processes or (any(limits) and not _isolates(app, options))):
        _runtime(app, options)  # This refuses a bad flag once, rather than in every child.
        _supervise(registry_of(app).store, options, addresses)
    else:
        _work(app, options, addresses, link)


def _supervise(store: Store | None, options: WorkerOptions, addresses: list[ListenAddress]) -> None:
    configure_logging(options.log_format, logging.INFO)
    if store:
        store.check_schema()
    if addresses:
        worker_metrics.check_free(addresses)
    Supervisor(
        options.processes or 1,
        store,
        lease_s=options.lease,
        grace_s=options.grace,
        reload=options.reload,
        drain=options.drain,
    ).run()


def _work(
    app: App, options: WorkerOptions, addresses: list[ListenAddress], link: SupervisorLink | None
) -> None:
    try:
        runtime = _runtime(app, options)
        types = _type_keys(app, options)
        configure_logging(options.log_format, logging.INFO)
        with ExitStack() as stack:
            if addresses:  # The queue's gauges are the same for all, so only the first reads them.
                place = link.place if link else 0
                worker_metrics.start(stack, runtime.node, addresses[place], of_queue=place == 0)
            asyncio.run(Serving(runtime, types, link, options.limits, drain=options.drain).run())
    except BaseException as error:
        if link:
            link.tell(_news_of_failed_start(error))
        raise


def _runtime(app: App, options: WorkerOptions) -> Runtime:
    worker = app.worker(
        concurrency=options.concurrency,
        lease=options.lease,
        grace=options.grace,
        types=_type_names(app, options.types),
        max_jobs=options.limits.jobs,
        max_memory=options.limits.memory,
    )
    return runtime_of(worker)


def _isolates(app: App, options: WorkerOptions) -> bool:
    return bool(registry_of(app).program(_type_keys(app, options)).isolated)


def _type_keys(app: App, options: WorkerOptions) -> list[TypeVersion]:
    return registry_of(app).choose(_type_names(app, options.types))


def _type_names(app: App, given: Sequence[str] | None) -> list[str] | None:
    if not given:
        return None
    known = {name for name, _ in registry_of(app).choose()}  # A name may itself hold a comma.
    parts = (part for text in given for part in ([text] if text in known else text.split(",")))
    return [part if part in known else part.strip() for part in parts if part.strip()]


def _news_of_failed_start(error: BaseException) -> News:
    if _is_outage(error):
        return News.UNREACHABLE
    is_mistake = isinstance(error, ConfigurationError | Conflict | SchemaError)
    return News.REFUSED if is_mistake else News.FAILED


def _is_outage(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, says that the queue's database is away."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, DatabaseUnavailable):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False
