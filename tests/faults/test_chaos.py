"""Short chaos runs, and proof that their checks can fail."""

import json

import pytest

from chaos.bank import LEDGER
from chaos.callbacks import Groups
from chaos.checks import Books, Entry, violations
from tests.support.checker import Enqueue

SHORT = ["--seed=1", "--jobs=400", "--workers=2", "--interval=0.3", "--json"]
# One fault of each kind. To save time, only one of the runs has remote workers.
OPTIONS = {
    "sqlite": ["--servers=0", "--faults=6"],
    "postgresql": ["--servers=1", "--faults=14", "--promote"],
    "mysql": ["--servers=0", "--faults=9"],
}
WORST_FAULTS = {
    "sqlite": {"every process killed"},
    "postgresql": {"database killed", "server killed", "primary killed, standby promoted"},
    "mysql": {"database killed"},
}


@pytest.mark.timeout(400)
def test_a_short_run_keeps_the_books(kind, processes):
    run = processes.python("-m", "chaos", f"--database={kind}", *SHORT, *OPTIONS[kind])

    assert run.wait(380) == 0
    figures = json.loads(run.log.splitlines()[-1])
    assert figures["violations"] == []
    assert figures["transfers"] >= 400
    assert 0 < figures["batched"] < figures["transfers"] and figures["largest_batch"] > 1
    assert {count > 0 for count in figures["statements"].values()} == {kind == "postgresql"}
    assert [feature for feature, count in figures["features"].items() if not count] == []
    assert {"worker killed", "worker frozen", *WORST_FAULTS[kind]} <= figures["faults"].keys()


def test_the_example_runs(url, processes):
    example = processes.python("ledger.py", cwd=LEDGER, env={"INTURN_DATABASE": url})

    assert example.wait(90) == 0
    assert [line.split()[1] for line in example.log.splitlines()] == ["0", "200", "300"]


def test_the_batched_example_runs(url, processes):
    example = processes.python("batched.py", cwd=LEDGER, env={"INTURN_DATABASE": url})

    assert example.wait(90) == 0
    *_, refusal, ann, bo, fees = example.log.splitlines()
    assert "has only 0 cents" in refusal
    assert [line.split()[1] for line in (ann, bo, fees)] == ["0", "4500", "500"]


OPENING = {"ann": 100, "bo": 100, "cy": 100}
FIRST, SECOND = Entry("first", "ann", "bo", 10), Entry("second", "bo", "cy", 5)
ENQUEUES = [
    Enqueue("first", ["ann", "bo"], "a", before_insert=1, after_commit=2),
    Enqueue("statement", ["bo"], "b", before_insert=3, after_commit=4),
    Enqueue("second", ["bo", "cy"], "b", before_insert=3, after_commit=4),
    Enqueue("undone", ["ann", "cy"], "c", before_insert=5, after_commit=6, fate="rolled_back"),
]


def findings(*journal, saw=(1, 1), off_by=0, states=None, locks=0):
    """The kinds of violation in books that hold this journal, and bo's statement."""
    balances = {**OPENING, "ann": OPENING["ann"] + off_by}
    for entry in journal:
        balances[entry.source] -= entry.cents
        balances[entry.target] += entry.cents
    statement = {"reference": "statement", "of": "bo", "start": [saw[0], 7], "end": [saw[1], 8]}
    books = Books(balances, list(journal), [statement], states or {"completed": 3}, locks)
    return {found.partition(":")[0] for found in violations(books, OPENING, ENQUEUES)}


def test_the_checks_pass_sound_books():
    assert findings(FIRST, SECOND) == set()


def test_the_checks_notice_a_doubled_transfer():
    assert findings(FIRST, SECOND, SECOND) == {"doubled", "count"}


def test_the_checks_notice_a_reordered_transfer():
    assert findings(SECOND, FIRST) == {"overtaking"}


def test_the_checks_notice_a_lost_transfer_and_one_that_was_rolled_back():
    assert findings(FIRST, Entry("undone", "ann", "cy", 1)) == {"lost", "phantom"}


def test_the_checks_notice_money_from_nowhere():
    assert findings(FIRST, SECOND, off_by=1) == {"money", "balance"}


def test_the_checks_notice_a_fee_that_was_not_paid():
    assert findings(FIRST._replace(fees="cy", fee=1), SECOND) == {"balance"}


def test_the_checks_notice_a_statement_out_of_turn_or_beside_a_transfer():
    assert findings(FIRST, SECOND, saw=(0, 0)) == {"overtaking"}
    assert findings(FIRST, SECOND, saw=(2, 2)) == {"overtaking"}
    assert findings(FIRST, SECOND, saw=(1, 2)) == {"overlap", "overtaking"}


def test_the_checks_notice_a_stuck_job():
    assert findings(FIRST, SECOND, states={"completed": 3, "waiting": 1}, locks=1) == {
        *("unfinished", "locks")
    }


def test_the_checks_notice_a_callback_that_is_early_doubled_lost_or_not_cancelled():
    def about(member, state, *unended, even_if_failed=False):
        envelope = {"payload": {"members": [1]}, "even_if_failed": even_if_failed}
        groups = Groups({2: envelope}, {1: member, 2: state}, [(2, n) for n in unended])
        return {found.partition(":")[0] for found in groups.violations()}

    assert about("completed", "completed", 0) == about("failed", "cancelled") == set()
    assert about("failed", "completed", 0, even_if_failed=True) == set()
    assert about("completed", "completed", 1) == {"early"}
    assert about("completed", "completed", 0, 0) == about("completed", "scheduled") == {"callback"}
    assert about("failed", "completed", 0) == {"callback"}
