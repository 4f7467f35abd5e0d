"""A worker says so if the database allows fewer connections than a node needs."""

import secrets
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import inturn
from inturn._node.pruning import Pruning
from inturn._stores import open_store
from tests.api.conftest import WAIT
from tests.support.databases import query

pytestmark = pytest.mark.databases("postgresql", "mysql")

PROGRAM = """
import inturn

app = inturn.App()
app.job("double")(lambda n: 2 * n)
"""
NEEDS = "A node needs 4 connections"


@pytest.fixture
def limited(rig, kind, allowed):
    """The URL of a user who may have `allowed` connections."""
    user, parts = f"limited_{secrets.token_hex(4)}", urlsplit(rig.url)
    if kind == "postgresql":
        query(rig.url, f"CREATE USER {user} PASSWORD 'pw' CONNECTION LIMIT {allowed}")
        query(rig.url, f"GRANT pg_read_all_data, pg_write_all_data TO {user}")
    else:
        query(rig.url, f"CREATE USER {user} IDENTIFIED BY 'pw' WITH MAX_USER_CONNECTIONS {allowed}")
        query(rig.url, f"GRANT ALL ON {parts.path[1:]}.* TO {user}")
    yield parts._replace(netloc=f"{user}:pw@{parts.netloc.rpartition('@')[2]}").geturl()
    query(rig.url, f"DROP USER {user}")


@pytest.fixture
def worker(limited, processes, tmp_path):
    (tmp_path / "jobs.py").write_text(PROGRAM)
    command = "-m", "inturn", "worker", "jobs:app"
    with processes.python(*command, cwd=tmp_path, env={"INTURN_DATABASE": limited}) as process:
        yield process


@pytest.mark.parametrize("allowed", [1])
def test_with_one_connection_a_worker_does_not_start(worker):
    assert worker.wait(WAIT) == 1
    assert NEEDS in worker.log and "Worker ready" not in worker.log


@pytest.mark.parametrize("allowed", [2, 4])
def test_with_more_it_runs_jobs_and_warns_below_four(rig, worker, allowed):
    worker.wait_for_log("Worker ready", WAIT)
    with closing(inturn.App(rig.url)) as app:
        assert app.job("double")(lambda n: 2 * n).enqueue(2).result(WAIT) == 4
    assert (NEEDS in worker.log) == (allowed < 4)


@pytest.mark.parametrize("allowed", [1])
def test_pruning_fails_for_as_long_as_it_has_no_connection(limited):
    with closing(open_store(limited)) as store, closing(store.connect()):
        pruning = Pruning(store)
        for _ in range(2):
            with pytest.raises(inturn.DatabaseUnavailable):
                pruning.step()
