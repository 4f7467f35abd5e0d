import shlex

import pytest

from inturn._inspect import scan
from inturn._service import pages

pytestmark = pytest.mark.databases("sqlite")


def test_an_operator_finds_a_job_and_retries_one_kind_of_error(inturn, url, rig, node, monkeypatch):
    monkeypatch.setattr(scan, "FIRST_STEP", 1)
    monkeypatch.setattr(pages, "PAGE_S", 0)
    rig.declare("hook", max_attempts=1)
    ids = [rig.enqueue("hook", "to:a", payload={"order": 8810 + n, "é": "\x1b"}) for n in range(4)]
    stream = node.open("hook")
    node.round()
    for error in "E: 503 for 1", "E: 503 for 2", "F: [red]no":
        node.fail(stream.take()[0], error)

    [row] = inturn("jobs", "--search", "8810 ", "--since", "1 hour ago").out.splitlines()[2:]
    assert row.split()[0] == str(ids[0])
    assert '{"order": 8810, "é": " "}' in row
    assert inturn("jobs", "--until", "yesterday").out == "No job matches.\n"
    assert inturn("jobs", "--error", "503", "--count").out == "2 jobs (2 failed).\n"
    assert "could be the month" in inturn("jobs", "--since", "1/2/2030").refusal
    assert "search is empty" in inturn("cancel", "--search", "").refusal

    *_, first, second, advice = inturn("errors", "--type", "hook").out.splitlines()
    assert (first.split()[0], first.rstrip()[-10:]) == ("2", "E: # for #")
    assert "F: [red]no" in second
    assert "Retried 2 jobs (2 failed)." in inturn(*shlex.split(advice.partition("inturn ")[2])).out
    node.round()

    in_turn = [ids[2], ids[3], ids[0], ids[1]]
    rows = inturn("history", "to:a").out.splitlines()[2:]
    assert [int(row.split()[0]) for row in rows] == in_turn
    page = inturn("history", "to:a", "--limit", 3, "--json").json
    rest = inturn("history", "to:a", "--after", page["next"], "--json").json
    assert [job["id"] for job in page["jobs"] + rest["jobs"]] == in_turn[::-1]
    assert "No job" in inturn("history", "to:b").out
