"""When a node's next round is due, and what it looks at."""

import pytest
from pytest import approx

from inturn._core.cadence import RETRY_S, TICK_S, Cadence
from tests.core.facts import NOW, effects, stored


def run(cadence, now, took_s=0, **outcome):
    """Run the round that is due at `now`, and return its plan."""
    plan = cadence.plan(now, tick=cadence.tick_is_due(now))
    outcome = {"admitted": [] if plan.admit else None} | outcome
    cadence.committed(now, plan, effects(**outcome), took_s)
    return plan


@pytest.fixture
def cadence():
    """An idle node, whose first tick was at the time 0."""
    cadence = Cadence()
    assert cadence.wait_s(0) == 0
    assert all(run(cadence, 0))
    return cadence


def test_an_idle_node_runs_one_thorough_round_in_each_tick(cadence):
    assert cadence.wait_s(0.25) == TICK_S - 0.25
    assert all(run(cadence, TICK_S))


def test_a_busy_node_doubts_its_cursors_only_at_every_tenth_tick(cadence):
    thorough = []
    for tick in range(1, 21):
        run(cadence, tick - 0.5, started=1)
        thorough += [tick] * run(cadence, tick).thorough
    assert thorough == [10, 20]


def test_a_hint_brings_one_round_that_looks_only_at_what_it_is_about(cadence):
    for about in ({}, {"admit": True}, {"watch": True}, {}):
        cadence.hurry(**about)
        assert cadence.wait_s(0.1) == 0
        assert {name: True for name, is_on in run(cadence, 0.1)._asdict().items() if is_on} == about
        assert cadence.wait_s(0.1) == approx(0.9)


@pytest.mark.parametrize(
    ("outcome", "wait_s", "admits"),
    [
        ({"more": True}, 0, True),
        ({"admitted": None}, RETRY_S, True),  # Another node had the admission lock.
        ({"deferred": True}, RETRY_S, False),
        ({"again_at": NOW + 250}, 0.25, False),
        ({"announce_at": 0.3}, 0.3, False),
        ({"next_wake_at": NOW + 400}, 0.4, True),
        ({"next_wake_at": NOW}, RETRY_S / 4, True),  # The timer's job was locked elsewhere.
    ],
)
def test_what_a_round_leaves_undone_decides_on_the_next(cadence, outcome, wait_s, admits):
    cadence.hurry(admit=True)
    run(cadence, 0, **outcome)
    assert cadence.wait_s(0) == approx(wait_s)
    assert run(cadence, wait_s).admit is admits


def test_a_round_that_did_not_admit_can_find_that_the_next_must(cadence):
    run(cadence, 0, next_wake_at=NOW - 1)
    assert cadence.wait_s(0) == 0 and run(cadence, 0).admit
    run(cadence, 0, unparking=True)
    assert cadence.wait_s(0) == RETRY_S and run(cadence, RETRY_S).admit


def test_with_a_fast_worker_a_backlog_waits_for_its_reports(cadence):
    run(cadence, 0, admitted=[stored(1, "active")] * 100, started=100, more=True)
    assert cadence.wait_s(0) == RETRY_S


def test_a_node_that_could_not_start_a_job_pauses_before_it_hears_of_it_again(cadence):
    cadence.hear_of_ready_job(stalled=True)
    assert cadence.wait_s(0) == RETRY_S
    cadence.hear_of_ready_job(stalled=False)
    assert cadence.wait_s(0) == 0


@pytest.mark.parametrize(
    ("took_s", "started", "wait_s"),
    [(0.001, 0, RETRY_S), (0.05, 0, 0.25), (0.05, 1, RETRY_S), (30, 0, TICK_S)],
)
def test_that_pause_grows_with_the_length_of_a_round_that_did_nothing(
    cadence, took_s, started, wait_s
):
    run(cadence, 0, took_s, started=started)
    cadence.hear_of_ready_job(stalled=True)
    assert cadence.wait_s(0) == approx(wait_s)


@pytest.mark.parametrize("may_have_committed", [True, False])
def test_a_failed_round_is_followed_by_a_tick_and_by_audits_if_it_may_have_committed(
    cadence, may_have_committed
):
    cadence.failed(may_have_committed=may_have_committed)
    assert cadence.wait_s(0) == 0
    audits = []
    for second in range(100, 140):  # The outage has lasted for 100 s, and the node is busy.
        plan = run(cadence, second, started=1)
        assert plan.tick
        audits += [second] * (plan.audit and not plan.thorough)
    assert (min(audits), max(audits)) == (101, 128) if may_have_committed else audits == []
