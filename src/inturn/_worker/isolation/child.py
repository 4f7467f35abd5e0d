"""A child process, as its worker sees it."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from queue import SimpleQueue

from inturn._core.progress import Update
from inturn._worker import forks, processes
from inturn._worker.active_job import PostProgress
from inturn._worker.isolation import forwarding
from inturn._worker.isolation.messages import CannotStart, Ended, Logged, Ready, Setup

# The leader of the child's process group waits for a pipe that closes when the worker dies, and
# then kills the group. A thread of the child could not, while a handler holds the interpreter lock.
_LEADER = "trap '' HUP INT QUIT TERM USR1 USR2; read -r _; kill -KILL 0"
# A signal to every process of a service, as systemd sends it, is for the worker to act on. An empty
# handler is used because SIG_IGN would be inherited by the programs that a job runs.
_MAIN = """\
import signal, sys
for number in signal.SIGINT, signal.SIGTERM: signal.signal(number, lambda *_: None)
sys.path[:] = sys.argv[2:]
from inturn._worker.isolation.main import main
main(int(sys.argv[1]))
"""
_LOOK_S = 0.5


class Child:
    """A process in a group of its own, with a thread that reads what it sends until it is dead.

    Whenever `ready`, `ended` or `dead` changes, `wait` returns.
    """

    def __init__(self, setup: Setup, directory: str, post_progress: PostProgress) -> None:
        from multiprocessing.connection import Pipe  # Other workers need not load this.

        self._post_progress = post_progress
        self.ready: Ready | None = None
        self.ended: Ended | None = None
        self.dead = False  # Once this is true, nothing of the child's process group runs.
        self.killed = self.is_leaving = False
        self.jobs = 0
        self._refusal: str | None = None
        self._changes: SimpleQueue[None] = SimpleQueue()
        self._killing = threading.Lock()
        self._connection, theirs = Pipe()
        with theirs, ExitStack() as undo:
            undo.callback(self._connection.close)
            self._leader = undo.enter_context(_start_leader())
            assert self._leader.stdin
            forks.closed_in_forks.add(lifeline := self._leader.stdin)
            undo.callback(forks.closed_in_forks.discard, lifeline)
            self._process = _start_python(theirs.fileno(), self._leader.pid, directory)
            self._reader = threading.Thread(
                target=self._read, args=[setup], name="inturn-child", daemon=True
            )
            self._reader.start()
            undo.pop_all()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def how_it_ended(self) -> str:
        """How the dead child ended."""
        return processes.describe_exit(self._process.returncode)

    @property
    def why_not_ready(self) -> str:
        return self._refusal or f"It {self.how_it_ended} while it imported the application."

    def send(self, message: object) -> bool:
        """Returns False if the child is dying. Only the thread that is using it may call this."""
        try:
            self._connection.send(message)
        except OSError:
            return False
        return True

    def leave(self) -> None:
        """Tell the idle child to run the rest of its lifespans and exit."""
        self.is_leaving = True
        self.send(None)

    def wait(self) -> None:
        self._changes.get()

    def wake(self) -> None:
        self._changes.put(None)

    def is_alone_in_its_group(self) -> bool:
        return processes.group_members(self._leader.pid) == {self._leader.pid, self.pid}

    def kill(self) -> None:
        """Kill the process group, without waiting. Any thread may call this."""
        with self._killing:
            if self.killed:  # The leader may have been reaped, and its id given to a stranger.
                return
            self.killed = True
            with suppress(OSError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            self._process.kill()  # It may have left its group.

    def join(self, timeout_s: float | None = None) -> None:
        self._reader.join(timeout_s)

    def _read(self, setup: Setup) -> None:
        try:
            self._connection.send(setup)
            while True:
                if self._connection.poll(_LOOK_S):
                    self._take(self._connection.recv())
                elif self._process.poll() is not None:  # Another process holds its socket open.
                    break
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_LOOK_S)  # It closes its socket a moment before it exits.
        finally:
            self._clean_up()

    def _take(self, message: object) -> None:
        if isinstance(message, Logged):
            forwarding.deliver(message)
            return
        if isinstance(message, Update):
            self._post_progress(*message)
            return
        if isinstance(message, Ended):
            self.ended = message
        elif isinstance(message, Ready):
            self.ready = message
        elif isinstance(message, CannotStart):
            self._refusal = message.reason
        self.wake()

    def _clean_up(self) -> None:
        self.kill()
        self._process.wait()
        assert self._leader.stdin
        forks.closed_in_forks.discard(self._leader.stdin)
        self._leader.stdin.close()
        self._leader.wait()
        pause_s = 0.001
        while processes.group_is_alive(self._leader.pid):
            time.sleep(pause_s := min(pause_s * 2, _LOOK_S))
        self.dead = True
        self.wake()


def _start_leader() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _LEADER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def _start_python(socket: int, group: int, directory: str) -> subprocess.Popen[bytes]:
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    return subprocess.Popen(
        [sys.executable, *flags, "-P", "-c", _MAIN, str(socket), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        cwd=directory,
        pass_fds=[socket],
        process_group=group,
    )
