"""The database of a chaos run: a file, a server, a server with a standby, or a Galera cluster."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.databases import query
from tests.support.galera import GaleraCluster
from tests.support.proxy import Proxy
from tests.support.servers import PostgresStandby, Server, new_server


class Database:
    """A database of the run's own. `url` leads, without faults, to wherever writes go now."""

    def __init__(
        self, stack: ExitStack, kind: str, folder: Path, *, standby: bool, galera: bool
    ) -> None:
        self._stack = stack
        self.server: Server | None = None
        self.standby: PostgresStandby | None = None
        self.cluster: GaleraCluster | None = None
        self.url = f"sqlite:///{folder}/ledger.db"
        if galera:
            self.cluster = stack.enter_context(GaleraCluster(wsrep_sync_wait="7"))
            self.server, self.url = self.cluster.writer, self.cluster.url
            self._background = stack.enter_context(ThreadPoolExecutor(1))
            self._rejoining = self._background.submit(lambda: None)
        elif kind != "sqlite":
            # PostgreSQL is killed so often that it would seldom last the minute until a vacuum.
            settings = {"autovacuum_naptime": "10s"} if kind == "postgresql" else {}
            self.server = stack.enter_context(new_server(kind, **settings))
            self.url = self.server.url
        self._hosts = [self.url]
        if standby:
            self.standby = stack.enter_context(PostgresStandby(self.server))
            self._hosts.append(self.standby.url)

    def route(self, *, proxied: bool) -> tuple[str, list[Proxy]]:
        """A URL that names every host, and the proxies through which it leads."""
        proxied = proxied and self.server is not None
        proxies = [self._stack.enter_context(Proxy(url)) for url in self._hosts if proxied]
        first, *others = [proxy.url for proxy in proxies] or self._hosts
        if not others:
            return first, proxies
        parts = urlsplit(first)
        hosts = f"{parts.netloc},127.0.0.1:{urlsplit(others[0]).port}"
        return parts._replace(
            netloc=hosts, query="target_session_attrs=read-write"
        ).geturl(), proxies

    def version(self) -> str:
        """This tells MariaDB from MySQL."""
        function = "version" if self.server else "sqlite_version"
        return query(self.url, f"SELECT {function}()")[0][0].partition(" (")[0]

    def restart(self, down_s: float) -> None:
        self.server.kill()
        time.sleep(down_s)
        self.server.start()

    def fail_over(self) -> None:
        self.server.kill()
        self.standby.promote()
        self.server, self.url, self.standby = self.standby, self.standby.url, None

    def replace_writer(self) -> bool:
        """Kill the cluster's writer, unless the last one is still rejoining, as this one will."""
        if not self._rejoining.done():
            return False
        self._rejoining.result()
        killed = self.cluster.replace_writer()
        self.server = self.cluster.writer
        self._rejoining = self._background.submit(killed.start)
        return True

    def copies(self) -> list[str]:
        """The URLs of the servers that must hold the same rows as the writer."""
        if not self.cluster:
            return []
        self._rejoining.result()
        return [self.cluster.url_at(n) for n in self.cluster.nodes if n is not self.server]
