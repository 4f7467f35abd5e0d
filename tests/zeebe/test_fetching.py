"""A worker may name thousands of keys to fetch, and all transports share the room for the names."""

import json
import re
from contextlib import closing

import grpc
import pytest

from tests.http.server import Server, problem
from tests.support.processes import wait_until
from tests.zeebe.served import CHANNEL_OPTIONS, LEASE_MS, PATIENCE_S, Client

NAMES = [f"key{n}" for n in range(3000)]
PAYLOAD, FETCHED = {"key2999": 1, "other": 2}, {"key2999": 1}


@pytest.mark.databases("sqlite")
def test_many_names_are_refused_only_while_other_calls_hold_their_room(rig, processes):
    rig.declare("task")
    rig.declare("idle")
    limits = {"SHARED_FETCH_NAMES": 5000}
    with closing(Server(processes, rig.url, "--grpc", "127.0.0.1:0", limits=limits)) as server:
        log = server.process
        address = log.wait_for(lambda: re.search(r"gateway on (\S+)\n", log.log), PATIENCE_S)[1]
        with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
            client = Client(channel)
            asks = {"type": "task", "timeout": LEASE_MS, "fetchVariable": NAMES}
            polls = asks | {"worker": "w", "maxJobsToActivate": 1, "requestTimeout": 30_000}
            server.enqueue("task", *[PAYLOAD] * 4)
            assert server.poll("task", fetch=NAMES)[0]["payload"] == FETCHED
            [job] = server.post("/v2/jobs/activation", json=polls).json()["jobs"]
            assert job["variables"] == FETCHED

            stream = server.stream("idle", fetch=NAMES)
            for path in "/v1/streams", "/v1/activations":
                answer = server.post(path, json={"type": "task", "fetch": NAMES})
                assert "5,000 keys" in problem(answer, 503)
            assert server.post("/v2/jobs/activation", json=polls).status_code == 503
            awaits = {"request": {"bpmnProcessId": "task", "version": -1}, "fetchVariables": NAMES}
            for method, fields in [
                ("ActivateJobs", polls),
                ("StreamActivatedJobs", asks),
                ("CreateProcessInstanceWithResult", awaits),
            ]:
                status, reason = client.refusal(method, **fields)
                assert (status, "5,000 keys" in reason) == ("RESOURCE_EXHAUSTED", True)
            assert server.poll("task", fetch=NAMES[-100:])[0]["payload"] == FETCHED

            stream.close()
            at_once = {"type": "idle", "fetch": NAMES, "wait_ms": 0}
            wait_until(lambda: server.post("/v1/activations", json=at_once).is_success, PATIENCE_S)
            job = next(client.stream("task", fetchVariable=NAMES))
            assert json.loads(job.variables) == FETCHED
