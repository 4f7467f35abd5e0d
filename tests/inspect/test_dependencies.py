"""What `why`, `show`, the lists and a draining worker make of groups and dependents."""

import pytest

from inturn._inspect.drain import drained
from inturn._inspect.jobs import show_job
from inturn._inspect.why import why_job
from inturn._service.bulk import change_many
from inturn._service.pages import list_jobs
from inturn._service.select import Selection


@pytest.fixture(autouse=True)
def declared(rig):
    rig.declare("step", on_failure="hold", max_attempts=1)
    rig.declare("next")


def test_why_follows_jobs_groups_and_lines_to_the_root(rig, node):
    stream = node.open("step")
    held, member = rig.enqueue("step", "x"), rig.enqueue("step", "x", group="g")
    callback = rig.enqueue("next", depends_on="g")
    last = rig.enqueue("next", depends_on=callback, even_if_failed=True)
    node.round()
    node.fail(*stream.take())
    why = why_job(rig.store, last)
    assert (why.reason, why.fix, why.behind) == ("held", f"inturn retry {held}", 3)
    assert why.text.startswith(
        f'Job {last} depends on job {callback}, which depends on job {member} of the group "g", '
        f"which waits for x, held by job {held}. Job {held} failed 1 time"
    )
    shown = show_job(rig.store, last)
    assert (shown.depends_on, shown.even_if_failed, shown.due_at) == ([callback], True, None)
    assert show_job(rig.store, member).group == "g"


def test_why_names_an_id_that_no_job_has(rig, node):
    gone = rig.enqueue("step")
    rig.rows("DELETE FROM inturn_jobs")
    waiter = rig.enqueue("next", depends_on=gone)
    node.round()
    why = why_job(rig.store, waiter)
    assert why.reason == "unseen_dependency"
    assert f"depends on job {gone}, which does not exist" in why.text


def test_a_worker_that_drains_waits_for_a_dependent_unless_it_is_stuck(rig, node):
    stream, keys = node.open("step"), [("next", 1)]
    rig.enqueue("next", depends_on=rig.enqueue("step", delay_ms=3_600_000))
    node.round()
    assert drained(rig.store, keys)
    rig.enqueue("next", depends_on=rig.enqueue("step"))
    node.round()
    assert not drained(rig.store, keys)
    node.fail(*stream.take())
    assert drained(rig.store, keys)


def test_a_selection_pages_through_a_group_and_acts_on_it(rig, node):
    def some():
        return rig.insert(*({"format": "step", "objects": [on], "group": "g"} for on in "xxy"))

    ids = some()
    outsider = rig.enqueue("step", "x", group="h")
    node.round()
    ids += some()

    def listed(**criteria):
        selection, found, after = Selection(group="g", **criteria), [], None
        while True:
            page = list_jobs(rig.store, selection, limit=2, after=after)
            found += [job.id for job in page.jobs]
            if not (after := page.next):
                return found

    assert listed() == ids[::-1]
    assert listed(state="ready") == [ids[2], ids[0]]
    assert listed(object="y", type="step") == [ids[5], ids[2]]
    assert change_many(rig.store, "me", "cancel", Selection(group="g")).changed == 6
    assert listed(state="cancelled") == ids[::-1]
    assert rig.states(outsider) == ["ready"]
