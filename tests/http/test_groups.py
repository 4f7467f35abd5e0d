"""A group and its callback, from a producer that has only HTTP."""

import pytest

from tests.http.server import problem

pytestmark = pytest.mark.databases("sqlite")


def test_a_producer_waits_for_a_group_whose_failure_cancels_the_callback(server, db, job_type):
    name = f"{job_type}/a b&c"
    envelopes = [
        {"format": job_type, "group": name, "delay_ms": 60_000, "expires_at": 1},
        {"format": job_type, "group": name, "delay_ms": 60_000},
        {"format": job_type, "depends_on": name},
    ]
    _, delayed, callback = server.client.post("/v1/jobs", json=envelopes).json()["ids"]

    def group(**query):
        return server.client.get("/v1/group", params={"name": name, **query})

    assert not group(wait_ms=50).json()["ended"]
    server.client.post(f"/v1/jobs/{delayed}/cancel")
    shown = server.client.get(f"/v1/jobs/{callback}", params={"wait_ms": 20_000}).json()
    assert (shown["state"], shown["depends_on"]) == ("cancelled", [name])
    assert group(wait_ms=20_000).json() == {
        "name": name,
        "counts": {"cancelled": 2},
        "ended": True,
        "dependents": [callback],
    }
    assert group(name="").status_code == 400
    refusal = server.client.post("/v1/jobs", json={"format": job_type, "depends_on": [1.5]})
    assert refusal.is_client_error and "depends_on" in refusal.json()["detail"]


def test_a_worker_pages_through_the_outcomes_that_its_job_depends_on(server, db, job_type):
    group = f"{job_type} album"
    [named, duplicate] = server.enqueue(job_type, {}, {}, dedupe_key="k")
    members = server.enqueue(job_type, {}, {}, {}, group=group)
    [job_id] = server.enqueue(job_type, depends_on=[group, duplicate], even_if_failed=True)
    server.enqueue(job_type, group=group, delay_ms=3_600_000)
    path, stream = f"/v1/jobs/{job_id}/depends_on", server.stream(job_type)
    assert problem(server.get(path), 409).startswith(f"Job {job_id} is ")
    while (job := stream.job())["id"] != job_id:
        if job["id"] == members[1]:
            server.report(job, "fail", error="no", final=True)
        else:
            server.report(job, result=job["id"])

    first = server.get(path, params={"limit": 2}).json()
    rest = server.get(path, params={"limit": 2, "after": first["next"]}).json()
    assert rest["next"] is None
    assert [tuple(each.values()) for each in first["jobs"] + rest["jobs"]] == [
        (members[0], group, "completed", members[0], None),
        (members[1], group, "failed", None, "no"),
        (members[2], group, "completed", members[2], None),
        (duplicate, None, "completed", named, None),
    ]
    assert "`next`" in problem(server.get(path, params={"after": "x"}), 400)
