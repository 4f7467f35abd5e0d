"""A terminal of 80 columns gets whole names and numbers."""

import pytest

from inturn._cli import output

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def busy_queue(rig, node, monkeypatch):
    """One type has a job in each of eight states. Returns the job that has failed."""
    monkeypatch.setattr(output, "_PIPE_WIDTH", 80)
    rig.declare("deliver_webhook", max_attempts=2, max_active=3)
    ids = [rig.enqueue("deliver_webhook", f"endpoint:{n}", payload={"n": n}) for n in range(3)]
    stream = node.open("deliver_webhook", capacity=3)
    node.round()
    for _ in range(2):
        rig.enqueue("deliver_webhook", "endpoint:1", dedupe_key="k")
    for n in range(3, 7):
        rig.enqueue("deliver_webhook", f"endpoint:{n}")
    rig.enqueue("deliver_webhook", delay_ms=3_600_000)
    failed, retrying, completed = stream.take()
    node.fail(failed, "ConnectionError: [red]503 from hooks.example.com", final=True)
    node.fail(retrying)
    node.complete(completed)
    return ids[0]


def test_status_names_each_type_beside_its_counts(inturn, busy_queue):
    assert "deliver_webhook" in inturn("status").out.splitlines()[2]
    words = " ".join(inturn("status").out.split())
    assert (
        "1 scheduled, 1 waiting, 1 ready, 3 active, 1 retrying, 1 completed, 1 failed, 1 duplicate"
        in words
    )
    assert "oldest ready: " in words and "limits: 3 at once" in words


def test_a_jobs_error_and_payload_go_below_its_row(inturn, busy_queue):
    header, row, *details = inturn("jobs", "--state", "failed").out.splitlines()
    assert header.split() == ["id", "type", "state", "attempt", "since", "objects"]
    assert row.split()[:4] == [str(busy_queue), "deliver_webhook", "failed", "1"]
    assert row.index("endpoint:0") == header.index("objects")
    assert details == [
        "    error: ConnectionError: [red]503 from hooks.example.com",
        '    payload: {"n": 0}',
    ]
