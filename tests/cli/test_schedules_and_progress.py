"""Schedules made at run time, and progress, on the command line."""

import re

import pytest

from inturn import JobProgress
from inturn._core.progress import Update
from inturn._inspect.progress import describe


def test_schedules_are_made_listed_in_pages_and_removed(inturn):
    made = inturn("schedule", "digest", "ann", "--cron", "0 8 * * *", "--timezone", "Asia/Tokyo")
    assert "0 8 * * * Asia/Tokyo" in made.out and "digest is not declared yet" in made.out
    flags = "--every", 90, "--no-catch-up", "--version", 2, "--payload", '{"n": 1.50}', "--json"
    [bo] = inturn("schedule", "digest", "[red]bo", *flags).json["schedules"]
    assert (bo["key"], bo["every_ms"], bo["catch_up"]) == ("[red]bo", 90_000, False)
    assert (bo["version"], bo["payload"], len(bo["next_runs"])) == (2, {"n": 1.5}, 3)

    first = inturn("schedules", "--limit", 1).out
    second = inturn("schedules", "--after", re.search(r"--after (\S+)", first)[1]).out
    assert ("[red]bo" in first, "ann" in first, "ann" in second) == (True, False, True)
    assert "stopped" not in second
    assert inturn("pause", "digest").code == 0
    stopped = inturn("schedules", "--type", "digest", "--key", "ann").out
    assert "stopped. Its type is paused." in stopped and not re.search(r"\d:\d\d", stopped)
    assert "inturn unschedule" in inturn("schedules", "--remove", "digest").refusal
    assert inturn("unschedule", "digest", "ann").out == "Removed 1 schedule of digest.\n"
    assert inturn("unschedule", "digest", "ann", "--json").json == {"removed": 0}
    assert inturn("unschedule", "digest", "--all", "--json").json == {"removed": 1}
    assert inturn("schedules", "--type", "digest").out == "No schedule matches.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["schedule", "t", "k"], "either cron or every"),
        (["schedule", "t", "k", "--every", "nan"], "every is nan"),
        (["schedule", "t", "k", "--every", 5, "--payload", "{"], "--payload is not valid JSON"),
        (["schedule", "t", "k", "--every", 5], "user"),
        (["schedule", "t", "k", "--every", 5, "--version", 0], "version"),
        (["unschedule", "t"], "--all"),
        (["unschedule", "t", "k", "--all"], "--all"),
        (["schedules", "--key", "k"], "goes with its type"),
        (["schedules", "--after", "é"], "not a cursor"),
        (["schedules", "--limit", 0], "limit is 0"),
    ],
)
def test_bad_input_is_refused_by_name(inturn, arguments, cause):
    inturn("declare", "t", "--object", "user:{user}")
    assert cause in inturn(*arguments).refusal


@pytest.mark.databases("sqlite")
def test_progress_is_text_wherever_the_job_is_shown(inturn, rig, node):
    rig.declare("t")
    job_id, _ = rig.enqueue("t", "a"), node.open("t")
    waiter = rig.enqueue("t", "a")
    node.round()
    assert "progress" not in inturn("jobs").out + inturn("show", job_id).out
    rig.store.save_progress([Update(job_id, 1, JobProgress(412, 1000, "[b]\x1b[2J"))])
    for command in ("jobs",), ("show", job_id), ("why", waiter):
        out = inturn(*command).out
        assert "412 of 1,000 (41%), " in out and "[b]\\x1b[2J" in out
    shown = inturn("show", job_id, "--json").json["progress"]
    assert shown == {"done": 412, "total": 1000, "note": "[b]\x1b[2J"}


def test_the_share_is_rounded_down_and_never_passes_the_whole():
    pairs = (29, 100), (999, 1000), (7, 5), (0, 0), (0.25, None)
    assert [describe(JobProgress(*pair)) for pair in pairs] == [
        *("29 of 100 (29%)", "999 of 1,000 (99%)", "7 of 5 (100%)", "0 of 0", "0.25")
    ]


def test_a_key_beside_remove_does_not_cost_the_declared_schedule(inturn):
    inturn("declare", "t", "--every", 60)
    inturn("schedule", "t", "ann", "--every", 60)
    assert "unschedule" in inturn("schedules", "--remove", "t", "--key", "ann").refusal
    assert [each["key"] for each in inturn("schedules", "--json").json["schedules"]] == [
        None,
        "ann",
    ]
