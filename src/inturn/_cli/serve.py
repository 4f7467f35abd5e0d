"""`inturn serve`."""

from pathlib import Path
from typing import Annotated

import typer

from inturn._cli.caller import caller
from inturn._cli.extras import require
from inturn._cli.logs import LogFormat, configure_logging
from inturn._cli.options import Database
from inturn._core.errors import ConfigurationError
from inturn._server.limits import CONNECTIONS, TLS_CONNECTIONS

DEFAULT_HTTP = "127.0.0.1:8080"


def serve(
    database: Database = None,
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help=f"Serve the API and the dashboard. Default, without --grpc: {DEFAULT_HTTP}.",
        ),
    ] = None,
    grpc: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve the Zeebe gateway.")
    ] = None,
    grpc_capacity: Annotated[
        int, typer.Option(min=1, max=1000, help="The most jobs that one Zeebe stream holds.")
    ] = 32,
    max_connections: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help=f"The most HTTP connections, and gRPC calls. Default: {CONNECTIONS:,}, "
            f"or {TLS_CONNECTIONS:,} with TLS.",
        ),
    ] = None,
    tokens: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Lines of NAME SCOPES TOKEN. Default: $INTURN_TOKENS."),
    ] = None,
    allow_anonymous: Annotated[
        bool,
        typer.Option("--allow-anonymous", help="Listen beyond loopback although without tokens."),
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name to answer to when there are no tokens."),
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use TLS, with this PEM certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's PEM private key.")
    ] = None,
    log_format: Annotated[LogFormat, typer.Option(help="The form of log lines.")] = LogFormat.TEXT,
) -> None:
    """Serve the dashboard, and push jobs to workers in any language."""
    import asyncio

    from inturn._server.access import Access, TlsFiles
    from inturn._server.addresses import parse_address

    if grpc is not None:
        require("zeebe", "--grpc")
    elif http is None:
        http = DEFAULT_HTTP
    require("server", "inturn serve")
    access = Access.load(tokens)
    public = access.required or allow_anonymous
    http_address = None if http is None else parse_address("--http", http, may_be_public=public)
    grpc_address = None if grpc is None else parse_address("--grpc", grpc, may_be_public=public)
    if (tls_cert is None) != (tls_key is None):
        raise ConfigurationError("TLS needs both --tls-cert and --tls-key.")
    tls = TlsFiles(tls_cert, tls_key) if tls_cert and tls_key else None
    if tls:
        tls.check()

    from inturn._server import serving

    configure_logging(log_format)
    asyncio.run(
        serving.serve(
            caller().open_store(database),
            access,
            http=http_address,
            grpc=grpc_address,
            tls=tls,
            hosts=allow_host or (),
            grpc_capacity=grpc_capacity,
            max_connections=max_connections,
        )
    )
