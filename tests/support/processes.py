"""Child processes that log to a file and never outlive their parent."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")
Argument = str | os.PathLike[str]

ROOT = Path(__file__).resolve().parents[2]


def wait_until(
    predicate: Callable[[], T | None],
    timeout: float = 10,
    *,
    what: str | Callable[[], str] = "the condition",
    interval: float = 0.02,
) -> T:
    """Return the first true value of `predicate`, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(interval)
    return value


class LastWill:
    """Runs a shell script if this process ends, even by SIGKILL, before `revoke()`."""

    def __init__(self, script: str, *arguments: Argument) -> None:
        # Nothing is written to the pipe, so `read` returns when the kernel closes our end.
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read -r _; {script}", "sh", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def revoke(self) -> None:
        with self._shell:
            self._shell.kill()


class Process:
    """A running child in a process group of its own, with stdout and stderr in one log.

    `env` is added to this process's environment. `close()` sends `stop_signal` to the group.
    """

    def __init__(
        self,
        command: Sequence[Argument],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Argument | None = None,
        stop_signal: signal.Signals = signal.SIGKILL,
        **popen_options: Any,
    ) -> None:
        self.command = [os.fspath(part) for part in command]
        self._stop_signal = stop_signal
        self._log_file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._final_log = ""
        self._child = subprocess.Popen(
            self.command,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._log_file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **popen_options,
        )
        self.pid = self._child.pid
        name = stop_signal.name.removeprefix("SIG")
        self._will = LastWill(f"kill -{name} -{self.pid}; kill -CONT -{self.pid}")

    @classmethod
    def python(
        cls, *arguments: Argument, env: Mapping[str, str] | None = None, **options: Any
    ) -> Self:
        """Run this interpreter, with the repository's root importable."""
        env = dict(env or {})
        paths = env.get("PYTHONPATH"), os.environ.get("PYTHONPATH"), str(ROOT)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return cls([sys.executable, *arguments], env=env, **options)

    @property
    def returncode(self) -> int | None:
        return self._child.poll()

    @property
    def alive(self) -> bool:
        return self.returncode is None

    @property
    def log(self) -> str:
        if self._log_file.closed:
            return self._final_log
        descriptor = self._log_file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def describe(self) -> str:
        state = "running" if self.alive else f"exit code {self.returncode}"
        return f"{' '.join(self.command)} (pid {self.pid}, {state})\n{self.log[-8000:]}"

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def freeze(self) -> None:
        self.send(signal.SIGSTOP)

    def thaw(self) -> None:
        self.send(signal.SIGCONT)

    def terminate(self) -> None:
        """Send SIGTERM, without waiting."""
        self.send(signal.SIGTERM)

    def kill(self) -> None:
        """Send SIGKILL and reap the child."""
        self.send(signal.SIGKILL)
        self._child.wait()

    def wait(self, timeout: float = 30) -> int:
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"Waited {timeout} s for the end of {self.describe()}") from None

    def wait_for(self, predicate: Callable[[], T | None], timeout: float = 30) -> T:
        """As `wait_until`, but fail at once, showing the log, if the child ends first."""

        def check() -> T | None:
            was_alive = self.alive
            if not (value := predicate()) and not was_alive:
                raise RuntimeError(f"Ended too early: {self.describe()}")
            return value

        return wait_until(check, timeout, what=self.describe)

    def wait_for_log(self, text: str, timeout: float = 30) -> None:
        self.wait_for(lambda: text in self.log, timeout)

    def close(self) -> None:
        """End the child and its group, and reap it. `log` stays readable."""
        if self._log_file.closed:
            return
        # Once the child is reaped, its id may belong to a stranger.
        if self._child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, self._stop_signal)
                os.killpg(self.pid, signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(10)
            self.kill()
        self._will.revoke()
        self._final_log = self.log
        self._log_file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Processes:
    """Starts children, and closes them all at the end of a `with` block."""

    def __init__(self) -> None:
        self.started: list[Process] = []

    def start(self, command: Sequence[Argument], **options: Any) -> Process:
        self.started.append(process := Process(command, **options))
        return process

    def python(self, *arguments: Argument, **options: Any) -> Process:
        self.started.append(process := Process.python(*arguments, **options))
        return process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in reversed(self.started):
            process.close()
