"""A program written against a release keeps working."""

import subprocess
import sys
from pathlib import Path

from tests.support.databases import query

ROOT = Path(__file__).parents[2]


def run_python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True)


def test_the_public_surface_is_as_recorded():
    recorded = set((Path(__file__).parent / "surface.txt").read_text().splitlines())
    present = set(run_python("-m", "tests.release.surface").splitlines())
    assert sorted(recorded - present) == [], "These were promised, and have changed or gone."
    assert sorted(present - recorded) == [], "Make these private, or record them: see surface.py."


def test_the_public_columns(rig):
    query(rig.url, "INSERT INTO inturn_jobs (envelope) VALUES (?)", ['{"format":  "a"}'])
    rows = query(rig.url, "SELECT id, state, envelope FROM inturn_jobs")
    assert rows == [(1, "new", '{"format":  "a"}')]


def test_importing_loads_no_engine_server_driver_or_command_line_library():
    loaded = run_python("-c", "import sys, inturn; print(*sys.modules)").split()
    heavy = {"psycopg", "pymysql", "asyncpg", "starlette", "uvicorn", "grpc", "typer", "click"}
    heavy |= {"rich", "django", "sqlalchemy", "prometheus_client", "opentelemetry", "pydantic"}
    assert "inturn" in loaded and heavy.isdisjoint(name.partition(".")[0] for name in loaded)
    only_for_workers = {"inturn._node.node", "inturn._worker.runtime", "multiprocessing"}
    assert only_for_workers.isdisjoint(loaded)
