"""Schemathesis finds no server error, and no answer that breaks the OpenAPI document.

For a longer run, on every database, give Schemathesis's own flags in INTURN_TEST_FUZZ:

    INTURN_TEST_FUZZ="--max-examples 500 --seed 2" pytest tests/http/test_fuzzing.py
"""

import json
import os
import shlex

import pytest

from tests.support.databases import KINDS

LONGER = shlex.split(os.environ.get("INTURN_TEST_FUZZ", ""))
QUICK = ["--max-examples=6", "--phases=fuzzing"]
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "answer_fits_its_schema",
)


def fill(server, rig):
    """Store jobs in most states, and return how many."""
    rig.declare("mail", "user:{n}", tenant="{n}", on_failure="hold", backoff=3600)
    for name in "taken", "polled", "dependent":
        rig.declare(name, name + ":{n}")
    rig.declare("plain")
    ids = server.enqueue("mail", *({"n": n % 5} for n in range(10)), group="import")
    done, again, held = (server.poll("mail", capacity=1)[0] for _ in range(3))
    server.report(done, result={"é": [1.5, None]}).raise_for_status()
    server.report(again, "fail", error="503 from 7", traceback="line 1").raise_for_status()
    server.report(held, "fail", error="410", final=True).raise_for_status()
    server.post(f"/v1/jobs/{ids[-1]}/cancel").raise_for_status()
    server.enqueue("mail", {"n": 7}, depends_on=ids[:2])
    server.enqueue("mail", {"n": 8}, delay_ms=3_600_000)
    server.enqueue("mail", {"n": 9}, {"n": 9}, dedupe_key="once")
    server.enqueue("undeclared")
    schedule = {"type": "mail", "key": "daily", "cron": "0 8 * * *", "payload": {"n": 1}}
    server.post("/v1/schedules", json=schedule).raise_for_status()
    return rig.insert("not an envelope", '{"format": 7}')[-1]


@pytest.mark.databases(*(KINDS if LONGER else ["sqlite"]))
@pytest.mark.timeout(0 if LONGER else 180)
def test_every_route_keeps_to_the_document(serve, rig, processes, tmp_path):
    server = serve(rig.url)
    # Given the document's address, Schemathesis would leave that one route out.
    document = server.get("/v1/openapi.json")
    (tmp_path / "openapi.json").write_bytes(document.content)
    env = {
        "SCHEMATHESIS_HOOKS": "tests.http.fuzzing_hooks",
        "FUZZED_SERVER": server.url,
        "FUZZED_JOBS": str(fill(server, rig)),
        "no_proxy": "*",
    }
    fuzzer = processes.python(
        *("-m", "schemathesis.cli", "run", "openapi.json", "--url", server.url),
        *("--checks", ",".join(CHECKS), "--seed=1", "--phases=coverage,fuzzing"),
        *("--max-redirects=0", "--request-timeout=60", "--continue-on-failure", "--no-shrink"),
        *("--generation-database=none", "--suppress-health-check=all", "--warnings=off"),
        *(LONGER or QUICK),
        env=env,
        cwd=tmp_path,
    )
    code = fuzzer.wait(None if LONGER else 170)
    assert (code, "Traceback" in server.process.log) == (0, False), fuzzer.log

    succeeded = json.loads((tmp_path / "succeeded.json").read_text())
    assert [route for route in succeeded if not succeeded[route]] == [], "See VALID in the hooks."
    if not LONGER:
        paths = document.json()["paths"]
        assert set(succeeded) == {f"{m.upper()} {path}" for path in paths for m in paths[path]}
