"""Rows of `inturn_links` that were deleted by hand are reported, and rebuilt on request."""

from inturn._inspect.doctor import diagnose
from inturn._service.repair import repair
from tests.support.edits import damage, run_all

LINKS = "SELECT kind, target, job_id FROM inturn_links ORDER BY job_id, kind, target"


def test_doctor_reports_lost_links_and_a_repair_rebuilds_them(rig, node):
    rig.declare("step")
    rig.declare("slow")
    large = rig.enqueue("slow", group="g", payload={"text": "x" * 10_000})
    small = rig.enqueue("step", group="g")
    delayed = rig.enqueue("step", group="other", delay_ms=3_600_000)
    callback = rig.enqueue("step", depends_on=["g", small])
    node.round()
    rig.enqueue("slow", group="still new")
    before = rig.rows(LINKS)
    assert len(before) == 5 and damage(rig) is None

    rig.rows("DELETE FROM inturn_links")
    [sampled] = (check.text for check in diagnose(rig.store).checks if check.status == "problem")
    assert f"Job {small} has lost its link" in sampled and f"Job {large} " not in sampled
    assert all(f"Job {i} has lost" in damage(rig) for i in (large, small, delayed, callback))

    assert repair(rig.store) == (0, 4, True)
    assert (rig.rows(LINKS), damage(rig)) == (before, None)
    assert run_all(node, node.open("step")) == [[small]]
    assert rig.states(callback) == ["scheduled"]


def test_a_dependent_goes_on_without_its_links(rig, node):
    rig.declare("step")
    first = rig.enqueue("step", group="g")
    dependents = [rig.enqueue("step", depends_on=target) for target in (first, "g")]
    node.round()
    rig.rows("DELETE FROM inturn_links")
    assert run_all(node, node.open("step")) == [[first], dependents]


def test_a_job_that_goes_during_the_repair_gets_no_link(rig, node, monkeypatch):
    rig.declare("step")
    gone, kept = (rig.enqueue("step", group="g") for _ in range(2))
    run_all(node, node.open("step"))
    rig.rows("DELETE FROM inturn_links")
    administer = rig.store.administer

    def prune_first():
        rig.rows(f"DELETE FROM inturn_jobs WHERE id = {gone}")
        return administer()

    monkeypatch.setattr(rig.store, "administer", prune_first)
    assert repair(rig.store).is_complete
    assert [job_id for *_, job_id in rig.rows(LINKS)] == [kept]
