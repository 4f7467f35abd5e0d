"""Zeebe's Go client, on which zbctl is built."""

import json
import sys
from pathlib import Path

import pytest

from tests.zeebe.served import PATIENCE_S, result_of, wait_for_state

pytestmark = pytest.mark.databases("sqlite")
# The package's own launcher would look for updates online.
ZBCTL = Path(__file__).parent / "node_modules" / "zbctl" / "bin" / f"zbctl-cli.{sys.platform}"
HANDLER = """
read -r variables
case "$variables" in *fail*) echo "no luck" >&2; exit 1;; esac
echo "{\\"got\\": $variables}"
"""


@pytest.mark.timeout(360)  # it may have to install the clients
@pytest.mark.usefixtures("npm_clients")
@pytest.mark.parametrize("mode", [[], ["--streamEnabled"]], ids=["polled", "streamed"])
def test_zbctl_works_and_produces_jobs(rig, served, processes, tmp_path, mode):
    def zbctl(*arguments):
        command = [ZBCTL, "--insecure", "--address", served.address, *arguments]
        return processes.start(command, env={"HOME": str(tmp_path)})

    (handler := tmp_path / "handler.sh").write_text(HANDLER)
    worker = zbctl("create", "worker", "task", "--handler", f"sh {handler}", *mode)
    served.wait_for_streams(1 + len(mode))
    failed, last = (rig.enqueue("task", "ann", payload={"act": act}) for act in ("fail", "echo"))
    assert result_of(rig, last) == {"got": {"act": "echo"}}
    wait_for_state(rig, "failed", failed)
    assert rig.job(failed).attempt == 5 and "no luck" in rig.job(failed).error

    awaited = ["--variables", '{"n": 1}', "--withResult", "--requestTimeout", f"{PATIENCE_S}s"]
    producer, status = zbctl("create", "instance", "task", *awaited), zbctl("status")
    assert producer.wait(PATIENCE_S) == status.wait(PATIENCE_S) == 0
    assert json.loads(json.loads(producer.log)["variables"]) == {"n": 1, "got": {"n": 1}}
    assert "Leader, Healthy" in status.log
    assert worker.alive
