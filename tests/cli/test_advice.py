"""The commands that inturn suggests do the right thing when they are pasted into a shell."""

import subprocess

import pytest

from inturn._cli import output

pytestmark = pytest.mark.databases("sqlite")


def pasted(line):
    """The arguments that a shell makes of the command at the end of the line."""
    script = 'inturn() { printf "%s\\0" "$@"; }; inturn' + line.partition("inturn")[2]
    done = subprocess.run(["bash", "-c", script], capture_output=True, check=True)
    return done.stdout.decode().split("\0")[:-1]


def test_odd_names_survive_the_shell(inturn, rig, node):
    name = "it's\t1 \\é\u202e\n"
    rig.declare("-t")
    job = rig.enqueue("-t", name)
    node.round()
    for pause in ["--", "-t"], ["--object", name]:
        inturn("pause", *pause)
        assert "Resumed" in inturn(*pasted(inturn("why", job).out.splitlines()[-1])).out


@pytest.mark.parametrize("objects", [[], ["a"]])
def test_a_remote_workers_declaration_needs_its_template(inturn, rig, node, monkeypatch, objects):
    rig.enqueue("refund", *objects, version=3)
    node.open("refund", timeout_ms=60_000)
    node.round()
    node.heartbeat.beat()
    monkeypatch.setattr(output, "_PIPE_WIDTH", 30)
    *words, template = pasted(inturn("status").out.splitlines()[-1])
    assert words == ["declare", "refund", "--version", "3", "--object"]
    assert "account:{source}" in inturn(*words, template).refusal


def test_the_doctors_commands_stay_on_one_line(inturn, rig, monkeypatch):
    monkeypatch.setattr(output, "_PIPE_WIDTH", 40)
    assert pasted(inturn("doctor").out.splitlines()[-1]) == ["worker", "MODULE:APP"]


def test_advice_says_when_it_would_reach_another_database(inturn, rig, monkeypatch):
    job = rig.enqueue("t")
    assert "--database" not in inturn("why", job, "--database", rig.url).out
    monkeypatch.setenv("INTURN_DATABASE", "sqlite:///another.db")
    assert "--database" in inturn("why", job, "--database", rig.url).out


def test_an_object_whose_holder_was_deleted_is_not_called_free(inturn, rig, node):
    rig.declare("t")
    holder, _ = rig.enqueue("t", "a"), rig.enqueue("t", "a")
    node.round()
    rig.rows("DELETE FROM inturn_jobs WHERE id = ?", holder)
    why = inturn("why", "--object", "a", "--json").json
    assert (why["reason"], why["fix"], why["behind"]) == ("inconsistent", "inturn doctor", 1)


def test_nobody_is_asked_to_declare_a_type_without_a_name(inturn, rig):
    [job] = rig.insert("{}")
    inturn("cancel", job), inturn("retry", job)
    status = inturn("status", "--json").json
    assert (status["types"][0]["counts"], status["notices"]) == ({"scheduled": 1}, [])


def test_a_free_object_may_have_new_jobs_while_no_node_runs(inturn, rig):
    assert inturn("why", "--object", "a").out == "No job holds a or waits for it.\n"
    rig.enqueue("t", "a")
    why = inturn("why", "--object", "a", "--json").json
    assert (why["reason"], why["fix"]) == ("free", "inturn worker MODULE:APP")
    assert "new jobs have not joined their lines" in why["text"]
    rig.node()
    assert inturn("why", "--object", "a", "--json").json["fix"] is None
