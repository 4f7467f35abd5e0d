"""The isolated job type. Only one worker has it, since each start of that one costs two."""

import fcntl
import os
import time
from pathlib import Path
from typing import Any

import inturn
from chaos.chores import Desk, app, trace

ENDINGS = {"returns": 60, "crashes": 1, "hangs": 1}  # A new child is dear, so these two are rare.


@app.job(
    "convert",
    objects=["picture:{picture}"],
    isolated=True,
    timeout=1,
    kill_after=0.1,
    max_active=2,
    max_attempts=12,
    backoff=0.01,
)
def convert(reference: str, picture: int, ending: str) -> dict[str, Any]:
    """The first attempt has the `ending`. A later one notes which activations still live."""
    job, start, folder = inturn.current_job(), time.monotonic(), Path(os.environ["CHAOS_FOLDER"])
    if ending != "returns" and job.attempt == 1:
        with (folder / f"{job.id}.{job.token.rpartition('-')[2]}").open("w") as sign:
            fcntl.flock(sign, fcntl.LOCK_EX)  # The kernel frees it when this process is dead.
            if ending == "hangs":
                time.sleep(3600)
            os._exit(3)
    signs = folder.glob(f"{job.id}.*") if job.attempt > 1 else ()
    return trace(start, alive=[int(path.suffix[1:]) for path in signs if _is_locked(path)])


def conversions(desk: Desk, endings: list[str] | None = None) -> None:
    for ending in endings or desk.rng.choices(list(ENDINGS), list(ENDINGS.values()), k=3):
        picture = desk.rng.randrange(4)
        reference = desk.reference(f"picture:{picture}")
        convert.using(connection=desk.db).enqueue(reference, picture, ending)


def _is_locked(path: Path) -> bool:
    with path.open() as sign:
        try:
            fcntl.flock(sign, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
