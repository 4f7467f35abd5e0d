"""Streams and polls."""

import json
import socket
from itertools import islice

import grpc
import pytest

from inturn._core.errors import ConfigurationError
from tests.support import operations
from tests.support.processes import wait_until
from tests.zeebe.served import CHANNEL_OPTIONS, PATIENCE_S, Client, wait_for_state

pytestmark = pytest.mark.databases("sqlite")
SMALL_WINDOW = [*CHANNEL_OPTIONS, ("grpc.http2.bdp_probe", 0)]


def ids_of(jobs):
    return [job.processInstanceKey for job in jobs]


def backlog(rig, count, **fields):
    return rig.insert(*[{"format": "task", **fields}] * count)


def test_a_job_as_a_worker_sees_it(rig, client):
    rig.declare("pay", "account:{who}", version=2, max_attempts=3)
    payload = '{"who": "ann", "cents": 0.10000000000000000001, "note": "é"}'
    [job_id] = rig.insert(
        f'{{"format":"pay","version":2,"payload":{payload},"metadata":{{"a":1}}}}'
    )
    [job] = client.poll("pay", worker="teller", tenantIds=["<default>"])

    assert (job.type, job.bpmnProcessId, job.worker) == ("pay", "pay", "teller")
    assert (job.processInstanceKey, job.elementInstanceKey) == (job_id, job_id)
    assert (job.variables, job.retries, job.processDefinitionVersion) == (payload, 3, 2)
    assert (job.deadline, job.tenantId) == (rig.job(job_id).wake_at, "<default>")
    assert json.loads(job.customHeaders) == {
        "version": "2",
        "objects": '["account:ann"]',
        "token": "0000000000000000001-0000000001",
        "attempt": "1",
        "max_attempts": "3",
        "metadata": '{"a":1}',
        "time": "null",
        "group": "",
        "depends_on": "[]",
    }


@pytest.mark.parametrize(
    ("payload", "names", "variables"),
    [({"a": 1, "b": 2}, ["b", "c"], '{"b":2}'), ([], [], "{}"), (None, ["a"], "{}")],
)
def test_variables_are_always_an_object(rig, client, payload, names, variables):
    backlog(rig, 2, payload=payload)
    [polled] = client.poll("task", fetchVariable=names, maxJobsToActivate=1)
    assert polled.variables == variables
    assert next(client.stream("task", fetchVariable=names)).variables == variables


@pytest.mark.databases("sqlite", "postgresql", "mysql")
def test_a_stream_gets_the_backlog_and_a_report_to_another_server_frees_its_slot(rig, serve):
    ids = backlog(rig, 3)
    stream = serve(capacity=2).client().stream("task")
    jobs = list(islice(stream, 2))
    assert ids_of(jobs) == ids[:2]
    assert rig.states(ids[2]) == ["ready"]
    serve().client().complete(jobs[0])
    assert next(stream).processInstanceKey == ids[2]


def test_a_workers_polls_and_stream_share_its_capacity(rig, serve):
    served, ids = serve(capacity=3), backlog(rig, 10)
    client = served.client()
    assert ids_of(client.poll("task", maxJobsToActivate=2)) == ids[:2]
    stream = client.stream("task")
    assert next(stream).processInstanceKey == ids[2]
    assert client.poll("task", requestTimeout=-1) == []
    # The same name on another connection is another worker, whose polls have their own limit.
    assert ids_of(served.client().poll("task", maxJobsToActivate=5)) == ids[3:8]


def test_a_long_poll_is_woken_and_an_abandoned_one_takes_nothing(rig, served, client):
    abandoned = client.start_poll("task")
    served.wait_for_streams(1)
    abandoned.cancel()
    served.wait_for_streams(0)
    waiting = client.start_poll("task")
    served.wait_for_streams(1)
    job_id = rig.enqueue("task")
    assert ids_of(next(waiting).jobs) == [job_id]
    assert rig.job(job_id).activation == 1


def test_having_no_jobs_is_no_error(client):
    assert client.poll("task", requestTimeout=-1) == []
    assert client.poll("undeclared", requestTimeout=100) == []


def test_calls_end_with_ok_before_their_deadline(client):
    calls = [client.start_poll("task", deadline_s=4), client.stream("task", deadline_s=4)]
    assert [list(call) for call in calls] == [[], []]


def test_a_java_clients_stream_ends_with_an_error_so_that_it_is_opened_again(served):
    agent = ("grpc.primary_user_agent", "zeebe-client-java/8.5.0 grpc-java-netty/1.62.2")
    with grpc.insecure_channel(served.address, [*CHANNEL_OPTIONS, agent]) as channel:
        client = Client(channel)
        poll, stream = client.start_poll("task", deadline_s=4), client.stream("task", deadline_s=4)
        assert list(poll) == []
        assert stream.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        assert "Open it again" in stream.details()


def test_a_response_stays_under_four_mebibytes(rig, client):
    # Escaping doubles the metadata, so its stored size does not tell what fits.
    ids = backlog(rig, 3, metadata="\\" * 500_000)
    assert ids_of(client.poll("task")) == ids[:2]
    [job] = client.poll("task")
    assert (job.processInstanceKey, job.retries) == (ids[2], 5)


def test_objects_that_cannot_fit_are_left_out_of_the_headers(rig, client):
    rig.declare("wide", "a:{names[*]}", "b:{names[*]}")
    names = [f"{n}" + "\\" * 2000 for n in range(240)]
    rig.enqueue("wide", payload={"names": names})
    [job] = client.poll("wide")
    assert json.loads(job.variables) == {"names": names}
    assert set(json.loads(job.customHeaders)) == {
        *("version", "token", "attempt", "max_attempts", "metadata", "time", "group", "depends_on")
    }


def test_a_dropped_stream_keeps_what_it_was_sent(rig, served, client):
    sent = rig.enqueue("task")
    stream = client.stream("task")
    job = next(stream)
    stream.cancel()
    served.wait_for_streams(0)
    later = rig.enqueue("task")
    assert ids_of(client.poll("task")) == [later]
    client.complete(job)
    assert rig.states(sent) == ["completed"]


def test_a_silent_workers_stream_rests_but_never_ends(rig, served, client, caplog):
    stream = client.stream("task", timeout=200)
    job_id = rig.enqueue("task")
    wait_until(lambda: "its leases keep running out" in caplog.text, PATIENCE_S)
    operations.cancel_together(rig.store, [job_id])
    later = rig.enqueue("task")
    assert later in (job.processInstanceKey for job in stream)


def test_a_stream_that_is_not_read_gives_jobs_back_and_recovers(rig, served, caplog, monkeypatch):
    monkeypatch.setattr("inturn._server.remote._STALL_S", (0.2, 0.2))
    ids = backlog(rig, 12, payload={"text": "x" * 500_000})
    wait_for_state(rig, "ready", *ids)
    with grpc.insecure_channel(served.address, SMALL_WINDOW) as channel:
        stream = Client(channel).stream("task")
        wait_until(lambda: "it has stopped reading" in caplog.text, PATIENCE_S)
        wait_for_state(rig, "ready", ids[-1])
        jobs = list(islice(stream, len(ids)))
    assert sorted(ids_of(jobs)) == ids
    assert {job.retries for job in jobs} == {5}


def test_a_client_that_hangs_up_during_a_write_costs_only_what_was_sent(rig, served):
    ids = backlog(rig, 12, payload={"text": "x" * 500_000})
    with grpc.insecure_channel(served.address, SMALL_WINDOW) as channel:
        stream = Client(channel).stream("task")
        next(stream)
        wait_for_state(rig, "active", ids[-1])
    wait_for_state(rig, "ready", ids[-1])
    assert (rig.job(ids[0]).state, rig.job(ids[-1]).attempt) == ("active", 0)


def test_shutdown_ends_streams_with_an_error_and_polls_empty(served, client):
    stream, poll = client.stream("task"), client.start_poll("task")
    served.wait_for_streams(2)
    served.stop_gateway()
    assert list(poll) == []
    assert stream.code() == grpc.StatusCode.UNAVAILABLE
    assert "shutting down" in stream.details()


def test_bad_requests_name_their_cause(client):
    good = {"type": "task", "worker": "w", "timeout": 1000}
    both = [
        ({"type": ""}, "job type is empty"),
        ({"type": "x" * 100_000}, "limit is 255"),
        ({"timeout": 0}, "timeout is 0"),
        ({"timeout": 2**63 - 1}, "100 years"),
        ({"tenantIds": ["acme"]}, "no tenant 'acme'"),
        ({"worker": "w" * 2000}, "name is longer"),
    ]
    polls = [({"worker": " "}, "name is blank"), ({"maxJobsToActivate": 0}, "at least 1")]
    for method, more, cases in [
        ("StreamActivatedJobs", {}, both),
        ("ActivateJobs", {"maxJobsToActivate": 1}, both + polls),
    ]:
        for fields, cause in cases:
            code, text = client.refusal(method, **good | more | fields)
            assert code == "INVALID_ARGUMENT" and cause in text, (method, cause, text)

    with pytest.raises(grpc.RpcError) as caught:
        client.channel.unary_unary("/gateway_protocol.Gateway/CompleteJob")(b"\x12\x01\xff")
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_topology_and_what_is_not_implemented(served, client):
    [broker] = client.call("Topology").brokers
    assert (broker.host, broker.port, len(broker.partitions)) == ("127.0.0.1", served.port, 1)
    for method in ("DeployResource", "PublishMessage", "SetVariables", "ResolveIncident"):
        code, text = client.refusal(method)
        assert code == "UNIMPLEMENTED" and "inturn runs no BPMN" in text


def test_a_quiet_client_may_ping(served):
    def frame(kind, payload=b""):
        return len(payload).to_bytes(3) + bytes([kind, 0, 0, 0, 0, 0]) + payload

    settings, ping, goaway = 4, 6, 7
    with socket.create_connection(("127.0.0.1", served.port), PATIENCE_S) as connection:
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings))
        with connection.makefile("rb") as answers:
            for number in range(8):  # grpcio's default is to hang up at the fourth
                connection.sendall(frame(ping, answer := number.to_bytes(8)))
                while answers.read(int.from_bytes((head := answers.read(9))[:3])) != answer:
                    assert head and head[3] != goaway


def test_a_port_in_use_is_refused(serve, served):
    with pytest.raises(ConfigurationError, match=f"Cannot listen on {served.address}"):
        serve(port=served.port)


@pytest.mark.databases("sqlite", "postgresql", "mysql")
def test_a_job_whose_timeout_ran_out_is_fenced(rig, client):
    job_id = rig.enqueue("task")
    [old] = client.poll("task")
    rig.advance(601)
    wait_for_state(rig, "ready", job_id)
    [new] = client.poll("task")
    assert new.key != old.key and new.retries == old.retries

    for method, command, fields in [
        ("CompleteJob", "COMPLETE", {}),
        ("FailJob", "FAIL", {}),
        ("ThrowError", "THROW_ERROR", {}),
        ("UpdateJobTimeout", "UPDATE_TIMEOUT", {"timeout": 1}),
        ("UpdateJobRetries", "UPDATE_RETRIES", {"retries": 1}),
    ]:
        code, text = client.refusal(method, jobKey=old.key, **fields)
        assert code == "NOT_FOUND" and command in text and str(old.key) in text
    client.complete(new)
