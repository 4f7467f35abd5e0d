"""`inturn show` for jobs that are far larger than a screen."""

import json

import pytest

NAMES = [f"host-{n}" for n in range(5000)]


@pytest.mark.databases("sqlite")
def test_show_cuts_a_long_job_short_and_json_has_it_whole(inturn, rig, node):
    rig.declare("t", "{hosts[*]}")
    envelopes = [
        {"format": "t", "payload": {"hosts": NAMES}, "metadata": {"note": "x" * 50_000}},
        {"format": "t", "payload": {"hosts": NAMES}, "priority": "not a number"},
    ]
    for envelope in envelopes:
        rig.store.enqueue([[json.dumps(envelope, indent=1).encode()]])
    node.round(2)

    valid, invalid = (inturn("show", job).out for job in (1, 2))

    assert "and 4,980 more" in valid and valid.count("--json prints it whole") == 2
    assert "--json prints it whole" in invalid
    assert max(len(valid.splitlines()), len(invalid.splitlines())) < 120
    whole = inturn("show", 1, "--json").json
    assert sorted(whole["objects"]) == sorted(NAMES) and whole["payload"] == {"hosts": NAMES}
    assert len(whole["metadata"]["note"]) == 50_000
