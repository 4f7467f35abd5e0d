"""The real @camunda8/sdk, polling and streaming."""

from pathlib import Path

import pytest

from inturn._server.access import Access
from tests.zeebe.served import PATIENCE_S, result_of

pytestmark = pytest.mark.databases("sqlite")
SCRIPT = Path(__file__).with_name("sdk_worker.js")
TOKEN = "0123456789abcdef"


@pytest.mark.timeout(360)  # it may have to install the SDK
@pytest.mark.usefixtures("npm_clients")
@pytest.mark.parametrize(("job_type", "secure"), [("polled", False), ("streamed", True)])
def test_the_sdk_works_and_produces_jobs(rig, serve, processes, tls, tmp_path, job_type, secure):
    rig.declare("polled")
    rig.declare("streamed")
    if secure:
        served = serve(access=Access.parse(f"js enqueue,read,work {TOKEN}"), tls=tls)
        arguments = [f"grpcs://localhost:{served.port}", TOKEN, tls.cert]
    else:
        arguments = [f"grpc://{serve().address}"]
    worker = processes.start(["node", SCRIPT, *arguments], env={"HOME": str(tmp_path)})
    worker.wait_for_log("streamed gave 42", PATIENCE_S)
    assert "polled gave 42" in worker.log

    acts = ["throw", "fail", "late", "complete"]
    thrown, failed, late, last = (
        rig.enqueue(job_type, "account:ann", payload={"act": act, "n": 4}) for act in acts
    )
    assert result_of(rig, last) == {"double": 8, "objects": ["account:ann"]}
    assert (rig.job(thrown).state, rig.job(thrown).error) == ("failed", "NO_FUNDS: too poor")
    assert (rig.job(failed).state, rig.job(failed).attempt) == ("failed", 5)
    assert (result_of(rig, late)["double"], rig.job(late).lost) == (8, 1)
    assert worker.alive
