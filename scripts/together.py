"""Run shell commands at the same time, and fail if any of them does.

Usage: together.py COMMAND...

The first command's output shows as it comes. That of the others follows when it has ended.
"""

import shutil
import subprocess
import sys
import tempfile


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    commands = sys.argv[1:]
    logs = [None, *(tempfile.TemporaryFile() for _ in commands[1:])]  # noqa: SIM115
    children = [
        subprocess.Popen(command, shell=True, stdout=log, stderr=log)
        for command, log in zip(commands, logs)  # noqa: B905
    ]
    for child, log in zip(children, logs):  # noqa: B905
        child.wait()
        if log:
            log.seek(0)
            shutil.copyfileobj(log, sys.stdout.buffer)
            sys.stdout.flush()
    if failed := [child.args for child in children if child.returncode]:
        sys.exit("\n".join(f"Failed: {command}" for command in failed))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:  # The commands have had the signal too.
        sys.exit(130)
