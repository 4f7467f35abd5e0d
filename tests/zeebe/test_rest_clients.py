"""Camunda's own REST clients for Python and JavaScript."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.zeebe.rest import ALL, TOKENS
from tests.zeebe.served import PATIENCE_S, result_of, wait_for_state

pytestmark = pytest.mark.databases("sqlite")
HERE = Path(__file__).parent
WORKERS = {
    "camunda-orchestration-sdk": [sys.executable, HERE / "rest_worker.py"],
    "orchestration-cluster-api": ["node", HERE / "rest_worker.mjs"],
}


@pytest.mark.timeout(360)  # it may have to install the clients
@pytest.mark.usefixtures("npm_clients")
@pytest.mark.parametrize("name", WORKERS)
def test_the_client_works_and_produces_jobs(rest, processes, tmp_path, name):
    rig, env = rest.rig, {"HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    rig.declare(rest.job_type, max_attempts=2)
    worker = processes.start([*WORKERS[name], rest.url, TOKENS[ALL], rest.job_type], env=env)
    saw = worker.wait_for(lambda: re.search(r"^saw (.*)\n", worker.log, re.MULTILINE), PATIENCE_S)
    assert json.loads(saw[1]) == {
        "version": "8.8.0+inturn",
        "again": "NOT_FOUND",
        "undeclared": "INVALID_ARGUMENT",
        "double": 42,
    }

    thrown, failed, waited = (
        rest.add(payload={"act": act, "n": 4}) for act in ("throw", "fail", "wait")
    )
    assert result_of(rig, waited) == {"double": 8, "attempt": "2", "retries": 2}
    wait_for_state(rig, "failed", thrown, failed)
    assert rig.job(thrown).error == "NO_FUNDS: too poor"
    assert rig.job(failed).attempt == 2 and "no luck" in rig.job(failed).error
    assert worker.alive
