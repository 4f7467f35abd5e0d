"""The processes of a chaos run."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from chaos.bank import LEDGER
from chaos.database import Database
from tests.support.processes import Argument, Process
from tests.support.proxy import Proxy
from tests.support.servers import free_port

LEASE_S = 1.5


@dataclass
class Member:
    """A place in the fleet. Whenever its process has ended, another is started."""

    role: str
    arguments: Callable[[int], list[Argument]]  # given the number of earlier starts
    url: str
    proxies: list[Proxy]
    process: Process | None = None
    starts: int = 0
    started_at: float = 0
    told_to_end: bool = False
    frozen: bool = False


@dataclass
class Fleet:
    database: Database
    folder: Path
    inheritance: bool
    members: list[Member] = field(default_factory=list)
    established: set[int] = field(default_factory=set)  # the pids of nodes that renewed a lease
    surprises: list[str] = field(default_factory=list)

    def staff(
        self, seed: int, *, workers: int, servers: int, most_queued: int, batched: float
    ) -> None:
        """The first of each role reaches the database through a proxy that can fail."""
        for n in range(workers):
            app = "chaos.isolated:app" if n == workers - 1 else "chaos.chores:app"
            worker = ["-m", "inturn", "worker", app, "--lease", str(LEASE_S)]
            concurrency = "4" if n == 0 and self.database.server else "24"  # the proxy is slow
            worker += ["--grace", "2", "--concurrency", concurrency]
            self._add("worker", n, lambda _, worker=worker: worker)
        ports = [f"{free_port()},{free_port()}" for _ in range(servers)]
        for n, (http, grpc) in enumerate(pair.split(",") for pair in ports):
            serve = ["-m", "inturn", "serve", "--http", f"127.0.0.1:{http}"]
            serve += ["--grpc", f"127.0.0.1:{grpc}", "--grpc-capacity", "4"]
            self._add("server", n, lambda _, serve=serve: serve)
            self._add("remote worker", 1, lambda _: ["-m", "chaos.remote_worker", *ports])
        producer = ["-m", "chaos.producer", self.folder / "enqueues"]
        pace = ["0.005" if servers else "0", str(most_queued), str(batched)]
        for n in range(2):
            self._add("producer", n, lambda starts, n=n: [*producer, f"{seed}/{n}/{starts}", *pace])

    def having(self, *roles: str) -> list[Member]:
        return [member for member in self.members if member.role in roles]

    def supervise(self) -> None:
        for member in self.members:
            if (process := member.process) and process.alive:
                continue
            # A node may refuse to start while the database is away. Once it runs, it must stay.
            if process and not member.told_to_end and process.pid in self.established:
                self.surprises.append(f"exit: a {member.role} ended unbidden: {process.describe()}")
            self._end(member)
            env = {"INTURN_DATABASE": member.url, "CHAOS_FOLDER": str(self.folder)}
            env["CHAOS_INHERITANCE"] = str(self.inheritance)
            member.process = Process.python(*member.arguments(member.starts), cwd=LEDGER, env=env)
            member.starts, member.started_at = member.starts + 1, time.monotonic()
            self.established.discard(member.process.pid)  # A long run uses pids again.

    def dismiss(self, members: list[Member]) -> None:
        for member in list(members):
            self._end(member)
            self.members.remove(member)

    def run(self, *arguments: Argument) -> None:
        env = {"INTURN_DATABASE": self.database.url}
        with Process.python(*arguments, cwd=LEDGER, env=env) as process:
            if process.wait(120):
                sys.exit(f"Cannot set up the run: {process.describe()}")

    def _add(self, role: str, n: int, arguments: Callable[[int], list[Argument]]) -> None:
        self.members.append(Member(role, arguments, *self.database.route(proxied=n == 0)))

    def _end(self, member: Member) -> None:
        if process := member.process:
            process.close()
            with (self.folder / "processes.log").open("a") as log:
                log.write(f"== {member.role}, pid {process.pid}\n{process.log}")
        member.process, member.told_to_end, member.frozen = None, False, False
