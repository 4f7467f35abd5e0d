import json
import signal
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from inturn._cli import demo_bank
from inturn._cli.demo_bank import Run
from tests.support.databases import query

HOSTILE = "[red]:smile:\x1b[2J"
SHOWN = "[red]:smile:\\x1b[2J"


@pytest.mark.databases("sqlite")
def test_show_prints_a_traceback_again_only_if_it_has_changed(inturn, rig, node):
    inturn("declare", "t", "--backoff", 0)
    inturn("enqueue", "-", stdin=b'{"format": "t"}')
    stream = node.open("t")
    for error, traceback in ("e1", "in send"), ("e2", "in send"), ("e3", "in connect"):
        node.round()
        node.fail(stream.take()[0], error, traceback=traceback)
    attempts = inturn("show", 1).out.split("\nAttempt ")[1:4]
    assert [attempt.strip().splitlines()[1:] for attempt in attempts] == [
        ["in send"],
        ["e2", "The traceback is the same as above."],
        ["in connect"],
    ]


def test_a_stuck_line_is_found_and_freed(inturn, rig, node):
    inturn("declare", "t", "--object", "o:{id}", "--max-attempts", 1, "--on-failure", "hold")
    envelopes = json.dumps([{"format": "t", "payload": {"id": HOSTILE}}] * 3).encode()
    first, second, third = inturn("enqueue", "-", "--json", stdin=envelopes).json["ids"]
    stream = node.open("t")
    node.round()
    node.heartbeat.beat()
    node.fail(stream.take()[0], HOSTILE, traceback=f"one\n{HOSTILE}")

    for command in (["status"], ["jobs"], ["show", first], ["why", third]):
        assert SHOWN in (out := inturn(*command).out)
        assert "\x1b" not in out
    assert inturn("status", "--json").json["types"][0]["counts"] == {"waiting": 2, "held": 1}
    root = inturn("why", "--object", f"o:{HOSTILE}", "--json").json["root"]
    assert (root["id"], root["state"]) == (first, "held")
    assert "All jobs, locks and lines agree" in inturn("doctor").out

    assert "is waiting. Only" in inturn("retry", second).refusal
    assert "in its place" in inturn("retry", first).out
    assert "There is no job 999" in inturn("cancel", 999, second).refusal
    assert "to the back" in inturn("retry", second).out
    assert "retry" in inturn("show", second).out
    assert inturn("cancel", "--type", "t", "--dry-run").out.startswith("Would cancel 3 jobs")
    assert inturn("cancel", "--type", "t", "--json").json["changed"] == 3
    assert "to the back" in inturn("retry", "--state", "cancelled").out

    query(rig.url, "INSERT INTO inturn_locks VALUES (1, 999, 0)")
    assert inturn("doctor").code == 1


def test_pauses_and_limits_show_in_the_status(inturn):
    inturn("declare", "t", "--max-active", 2, "--rate", "5/s")
    assert inturn("pause", "t", "--json").json == {"type": "t", "paused": True, "changed": True}
    assert "paused already" in inturn("pause", "t").out
    inturn("pause", "--object", "a")
    assert "paused, 2 at once, 5/s" in inturn("status").out
    assert "Paused objects: a" in inturn("status").out

    inturn("resume", "t"), inturn("resume", "--object", "a")
    assert inturn("declare", "t", "--rate", "5/s", "--json").json["removed"] == ["max_active"]
    status = inturn("status", "--json").json
    assert (status["types"][0]["paused"], status["paused_objects"]) == (False, [])


def test_templates_change_under_jobs_only_by_force(inturn, rig, node):
    inturn("declare", "t", "--object", "old")
    rig.enqueue("t")
    node.round()
    assert "--force" in inturn("declare", "t", "--object", "new").refusal
    assert inturn("declare", "t", "--object", "new", "--force", "--json").json["changed"]


def test_schedules_are_listed_and_removed(inturn):
    inturn("declare", "a", "--cron", "0 * * * *", "--timezone", "Europe/Berlin")
    inturn("declare", "b", "--every", 60, "--object", "{id}", "--payload", '{"id": 1}')
    inturn("declare", "b", "--version", 2)
    a, b = (entry["next_runs"] for entry in inturn("schedules", "--json").json["schedules"])
    assert (a[0] % 3_600_000, a[2] - a[0], b[2] - b[0]) == (0, 7_200_000, 120_000)

    assert inturn("schedules", "--remove", "a").code == 0
    assert "has no schedule" in inturn("schedules", "--remove", "a").refusal
    assert "every 60 s" in inturn("schedules").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["declare", "t", "--cron", "daily"], "'30 2 * * *'"),
        (["declare", "t", "--rate", "fast"], "'100/s'"),
        (["declare", "t", "--object", "{a"], "unmatched brace"),
        (["declare", "t", "--every", "5", "--object", "{id}"], "--payload"),
        (["declare", "t", "--backoff", "nan"], "backoff"),
        (["enqueue", "no-such-file"], "Cannot read no-such-file"),
        (["enqueue", '{"format": "t"}'], "inturn enqueue -"),
        (["cancel"], "Say which jobs"),
        (["cancel", "1", "--dry-run"], "--dry-run"),
        (["retry", "--state", "completed"], "Cannot retry completed jobs"),
        (["jobs", "--state", "done"], "The states are"),
        (["pause"], "Name either"),
        (["why"], "Name either"),
        (["why", "--object", "caf\udce9", "--json"], "is not UTF-8"),
        (["pause", "--object", "caf\udce9", "--json"], "is not UTF-8"),
        (["show", "7"], "There is no job 7"),
        (["status", "--database", "redis://x"], "no store for redis://"),
        (["status", "--database", "jobs.db"], "cannot be read"),
    ],
)
def test_a_mistake_gets_one_line(inturn, arguments, message):
    inturn("migrate")
    assert message in inturn(*arguments).refusal


@pytest.mark.parametrize("command", ["status", "jobs", "show 1", "why 1", "doctor", "retry 1"])
def test_a_mistyped_path_creates_no_file(inturn, tmp_path, command):
    assert "There is no queue at" in inturn(*command.split()).refusal
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_an_unreachable_server_gets_one_line_and_still_has_its_sql(inturn, scheme):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"{scheme}://ann:secret@127.0.0.1:{unheard.getsockname()[1]}/db"
        line = inturn("status", "--database", url).refusal
        assert "CREATE TABLE" in inturn("migrate", "--sql", "--database", url).out
    assert "Cannot connect" in line
    assert "secret" not in line


def test_a_missing_or_newer_schema_gets_one_line(inturn, url):
    assert "inturn migrate" in inturn("status").refusal
    assert [inturn("migrate", "--json").json["applied"] for _ in range(2)] == [2, 0]
    query(url, "UPDATE inturn_control SET oldest_release = 99")
    assert "Upgrade inturn" in inturn("status").refusal


def test_the_printed_sql_makes_a_working_queue(inturn, url):
    for statement in inturn("migrate", "--sql").out.split(";\n\n"):
        query(url, statement)
    assert inturn("doctor", "--json").json["ok"]


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_watching_ends_quietly(inturn, ending):
    inturn("migrate")
    with subprocess.Popen(
        [sys.executable, "-m", "inturn", "status", "--watch", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        try:
            assert json.loads(child.stdout.readline())["types"] == []
            child.send_signal(signal.SIGINT) if ending == "interrupt" else child.stdout.close()
            assert child.wait(60) == (130 if ending == "interrupt" else 1)
            assert child.stderr.read() == b""
        finally:
            child.kill()


def test_version(inturn):
    assert inturn("--version").out == f"inturn {version('inturn')}\n"


def test_the_demo_passes_its_checks_and_leaves_nothing(inturn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(demo_bank, "WORK_S", 0.02)
    result = inturn("demo")
    assert (result.code, result.out.count("ok: "), result.err) == (0, 2, "")
    assert "4!" in result.out
    assert list(tmp_path.iterdir()) == []


def test_the_demos_check_catches_overlap_and_overtaking():
    first = Run(2, ("ann", "bo"), 0, 2)
    assert demo_bank.ran_in_turn([first, Run(3, ("bo", "cy"), 2, 3)])
    assert not demo_bank.ran_in_turn([first, Run(3, ("bo", "cy"), 1, 3)])
    assert not demo_bank.ran_in_turn([first, Run(1, ("bo", "cy"), 2, 3)])


def test_doctor_repairs_what_it_finds(inturn, rig, node):
    rig.declare("t")
    _, behind = rig.enqueue("t", "a"), rig.enqueue("t", "a")
    node.round()
    rig.rows("DELETE FROM inturn_jobs WHERE id < ?", behind)
    found = inturn("doctor")
    assert found.code == 1 and "--repair" in found.out
    for text in ("Mended the lines of 1 object, for 2 jobs.", "No job or line needed mending."):
        assert inturn("doctor", "--repair", "--json").json["checks"][-1]["text"] == text
    assert rig.states(behind) == ["ready"]

    rig.enqueue("t", group="g")
    node.round()
    rig.rows("DELETE FROM inturn_links")
    assert inturn("doctor", "--repair", "--json").json["checks"][-1]["text"] == "Mended 1 job."


def test_a_tenant_at_its_cap_is_shown_as_text(inturn, rig, node):
    inturn("declare", "t", "--tenant", "{shop}", "--tenant-max-active", 1)
    assert "tenant template" in inturn("enqueue", "-", stdin=b'{"format": "t"}').refusal
    _, job = rig.insert(*[{"format": "t", "payload": {"shop": "[red]\x1b[2J"}}] * 2)
    node.open("t")
    node.round()
    node.heartbeat.beat()
    status, why, shown = inturn("status").out, inturn("why", job).out, inturn("show", job).out
    assert "1 at once a tenant" in status and "at its cap" in status and "at its cap" in why
    assert all(r"[red]\x1b[2J" in out and "\x1b" not in out for out in (status, why, shown))
    [tenant] = inturn("status", "--json").json["tenants"]
    assert (tenant["tenant"], tenant["counts"]) == ("[red]\x1b[2J", {"active": 1, "ready": 1})


def test_a_repair_says_that_it_has_raised_the_count_of_turns(inturn, rig, node, caplog):
    rig.declare("t")
    rig.enqueue("t", "a"), rig.enqueue("t", "a")
    node.round()
    rig.rows("UPDATE inturn_control SET last_turn = 0")
    assert inturn("doctor", "--repair").code == 0
    assert "Mended the count of turns, which was set back from 2." in caplog.text
