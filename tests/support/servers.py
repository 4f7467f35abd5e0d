"""Throwaway database servers on loopback, at their default durability.

A server starts on entering its `with` block. Leaving it stops the server and deletes its files.
"""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from tests.support.databases import connect, create_database, query, with_port
from tests.support.processes import Argument, LastWill, Process, wait_until

__all__ = [
    "MySQLServer",
    "PgBouncer",
    "PostgresServer",
    "PostgresStandby",
    "Server",
    "connect",
    "free_port",
    "new_server",
    "server_url",
]

MAX_CONNECTIONS = 500
START_TIMEOUT_S = 120
_MEMORY, _MEMORY_NEEDED = Path("/dev/shm"), 4 * 2**30


def memory_folder() -> Path | None:
    """A folder whose files never reach a disk, if there is one with enough room."""
    is_usable = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free >= _MEMORY_NEEDED
    return _MEMORY if is_usable else None


def free_port() -> int:
    # Below the ephemeral range, so that no client takes the port while its server is down.
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def find_program(*names: str, variable: str | None = None) -> Path:
    """Look in the folder that `variable` names, or else on PATH and in Debian's places."""
    if variable and os.environ.get(variable):
        folders = [os.environ[variable]]
    else:
        debian = Path("/usr/lib/postgresql").glob("*/bin")
        newest_first = sorted(debian, key=lambda path: float(path.parent.name), reverse=True)
        folders = [*os.get_exec_path(), "/usr/sbin", *map(str, newest_first)]
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return Path(found).absolute()
    remedy = f", or set {variable} to the folder that holds it" if variable else ""
    raise FileNotFoundError(f"Cannot find {' or '.join(names)}. Run `make setup`{remedy}.")


class Server(ABC):
    """One server process with a directory and a port, both of which survive `kill()`."""

    stop_signal = signal.SIGKILL
    refuses_root = True
    root: Path | None = None  # Its directory is made here, or else among the temporary files.

    def __init__(self) -> None:
        self.port = free_port()
        self.process: Process | None = None
        self._account: dict[str, Any] = {}
        if self.refuses_root and os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @property
    @abstractmethod
    def admin_url(self) -> str:
        """A URL whose user may create databases."""

    @abstractmethod
    def _initialise(self) -> None: ...

    @abstractmethod
    def _command(self) -> list[Argument]: ...

    @cached_property
    def url(self) -> str:
        """A database that is empty at first, and lasts as long as the server."""
        return create_database(self.admin_url)

    def start(self) -> None:
        """Start, or start again after `kill()` or `stop()`, and wait until it answers."""
        if self.process and self.process.alive:
            raise RuntimeError("The server is already running.")
        self.stop()
        self.process = Process(
            self._command(), cwd=self.directory, stop_signal=self.stop_signal, **self._account
        )
        self.process.wait_for(self._answers, START_TIMEOUT_S)

    def kill(self) -> None:
        """SIGKILL every process of the server."""
        if self.process:
            self.process.kill()
        self.stop()

    def stop(self) -> None:
        """Stop at once and keep the files."""
        if self.process:
            self.process.close()

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="inturn-", dir=self._temporary_root()))
        self._will = LastWill('sleep 3; rm -rf "$1"', self.directory)
        try:
            if self._account:
                os.chown(self.directory, self._account["user"], self._account["group"])
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        self._will.revoke()

    def _temporary_root(self) -> Path:
        root = self.root or Path(tempfile.gettempdir())
        open_to_all = all(folder.stat().st_mode & 0o001 for folder in [root, *root.parents])
        return root if open_to_all or not self._account else Path("/tmp")

    def _answers(self) -> bool:
        try:
            socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
        except OSError:
            return False
        try:
            return bool(query(self.admin_url, "SELECT 1"))
        except ImportError:
            raise
        except Exception:  # each driver has its own way to say "still starting"
            return False

    def _run(self, *command: Argument) -> None:
        with Process(command, cwd=self.directory, **self._account) as process:
            if process.wait(START_TIMEOUT_S) != 0:
                raise RuntimeError(f"Cannot set up the server: {process.describe()}")


class PostgresServer(Server):
    """`settings` are extra server parameters, such as `max_connections="20"`."""

    stop_signal = signal.SIGQUIT  # as quick as SIGKILL, but it frees the shared memory

    def __init__(self, **settings: str) -> None:
        super().__init__()
        self.bin = find_program("initdb", variable="INTURN_TEST_POSTGRESQL_BIN").resolve().parent
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": str(MAX_CONNECTIONS),
            **settings,
        }

    @property
    def admin_url(self) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def _initialise(self) -> None:
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        self._run(self.bin / "initdb", "--pgdata=data", "--no-sync", *options)

    def _command(self) -> list[Argument]:
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        return [self.bin / "postgres", "-D", "data", "-p", str(self.port), *settings]

    def kill(self) -> None:
        if not (self.process and self.process.alive):
            return
        # Each backend leads its own process group. A frozen postmaster forks and reaps none.
        self.process.freeze()
        backends = {pid for pid, parent in _live_processes().items() if parent == self.process.pid}
        for pid in backends:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        super().kill()
        wait_until(lambda: backends.isdisjoint(_live_processes()), what="the backends to end")


def _live_processes() -> dict[int, int]:
    """The parent of every process that is not a zombie."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


class PostgresStandby(PostgresServer):
    """A synchronous standby: while it exists, `primary` commits nothing without it."""

    def __init__(self, primary: PostgresServer) -> None:
        super().__init__(**primary.settings)
        self.primary = primary

    @cached_property
    def url(self) -> str:
        """The copy of `primary.url`."""
        return with_port(self.primary.url, self.port)

    @property
    def failover_url(self) -> str:
        """`primary.url` with both hosts, which finds the one that takes writes."""
        hosts = f"127.0.0.1:{self.primary.port},127.0.0.1:{self.port}"
        database = urlsplit(self.primary.url).path
        return f"postgresql://postgres@{hosts}{database}?target_session_attrs=read-write"

    def promote(self) -> None:
        if query(self.admin_url, "SELECT pg_promote()") != [(True,)]:
            raise RuntimeError("The standby was not promoted within a minute.")

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            self._set_synchronous_standbys("*")
            in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
            wait_until(lambda: query(self.primary.admin_url, in_step), 30, what="the standby")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        if self.primary.process and self.primary.process.alive:
            self._set_synchronous_standbys("")

    def _initialise(self) -> None:
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        source = self.primary.url  # creates that database first, so that the copy has it
        self._run(self.bin / "pg_basebackup", "--pgdata=data", f"--dbname={source}", *options)

    def _set_synchronous_standbys(self, names: str) -> None:
        query(self.primary.admin_url, f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        query(self.primary.admin_url, "SELECT pg_reload_conf()")


class PgBouncer(Server):
    """PgBouncer in front of the database that `target_url` names."""

    def __init__(
        self, target_url: str, *, pool_size: int = 20, mode: str = "transaction", alias: str = ""
    ) -> None:
        super().__init__()
        self.program = find_program("pgbouncer")
        self.target_url = target_url
        self.pool_size = pool_size
        self.mode = mode
        self.alias = alias  # the name under which the pool offers that database, if not its own

    @property
    def admin_url(self) -> str:
        parts = urlsplit(with_port(self.target_url, self.port))
        return parts._replace(path=f"/{self.alias}" if self.alias else parts.path).geturl()

    @cached_property
    def url(self) -> str:
        """`target_url`, through the pool."""
        return self.admin_url

    def _initialise(self) -> None:
        target = urlsplit(self.target_url)
        login = f"user={target.username}" + (
            f" password={target.password}" if target.password else ""
        )
        names = f"{self.alias} = dbname={target.path[1:]}" if self.alias else "* ="
        lines = [
            "[databases]",
            f"{names} host={target.hostname} port={target.port or 5432} {login}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = any",
            f"pool_mode = {self.mode}",
            f"default_pool_size = {self.pool_size}",
            f"max_client_conn = {MAX_CONNECTIONS}",
        ]
        configuration = self.directory / "pgbouncer.ini"
        configuration.write_text("\n".join(lines) + "\n")
        configuration.chmod(0o644)

    def _command(self) -> list[Argument]:
        return [self.program, "pgbouncer.ini"]


class MySQLServer(Server):
    """MariaDB or MySQL. `settings` are extra server options, such as `sql_mode="ANSI"`."""

    refuses_root = False

    def __init__(self, **settings: str) -> None:
        super().__init__()
        self.program = find_program("mariadbd", "mysqld", variable="INTURN_TEST_MYSQL_BIN")
        self.is_mariadb = b"MariaDB" in subprocess.check_output([self.program, "--version"])
        self.settings = {
            "bind_address": "127.0.0.1",
            "max_connections": str(MAX_CONNECTIONS),
            "character_set_server": "utf8mb4",
            **settings,
        }

    @property
    def admin_url(self) -> str:
        return f"mysql://root@127.0.0.1:{self.port}/mysql"

    def _common_options(self) -> list[str]:
        # Servers that share a tmpdir delete each other's temporary tables as they start.
        options = [
            "--no-defaults",
            f"--datadir={self.directory}/data",
            f"--tmpdir={self.directory}",
        ]
        return [*options, "--user=root"] if os.geteuid() == 0 else options

    def _initialise(self) -> None:
        # Only these first, throwaway writes skip the disk flush.
        options = [*self._common_options(), "--innodb-flush-log-at-trx-commit=0"]
        if self.is_mariadb:
            base = self.program.resolve().parent.parent
            folders = os.pathsep.join([f"{base}/bin", f"{base}/scripts"])
            installer = shutil.which("mariadb-install-db", path=folders) or "mariadb-install-db"
            login = "--auth-root-authentication-method=normal"
            self._run(installer, *options, login, "--skip-test-db", "--debug-no-sync")
        else:
            self._run(self.program, *options, "--initialize-insecure")

    def _command(self) -> list[Argument]:
        flavour = [] if self.is_mariadb else ["--mysqlx=OFF"]  # the X protocol would open a port
        if "ssl_cert" not in self.settings:  # no TLS, so that the fault proxy can read COMMIT
            flavour.append("--skip-ssl" if self.is_mariadb else "--tls-version=")
        return [
            self.program,
            *self._common_options(),
            *flavour,
            f"--port={self.port}",
            f"--socket={self.directory}/socket",
            *(f"--{name}={value}" for name, value in self.settings.items()),
        ]


def new_server(kind: str, **settings: str) -> Server:
    """A server of this kind, which starts in a `with` block."""
    return {"postgresql": PostgresServer, "mysql": MySQLServer}[kind](**settings)


@contextmanager
def server_url(kind: str) -> Iterator[str]:
    """The admin URL of the server that INTURN_TEST_<KIND> names, or else of a throwaway one."""
    if existing := os.environ.get(f"INTURN_TEST_{kind.upper()}"):
        yield existing
    else:
        with new_server(kind) as server:
            yield server.admin_url
