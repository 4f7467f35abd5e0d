"""An action and its record commit together, whichever front end asked. tests/zeebe has Zeebe's."""

from contextlib import closing, contextmanager
from functools import partial

import pytest
from starlette.testclient import TestClient

import inturn
from inturn._cli.main import main
from inturn._core.error_kinds import kind_of
from inturn._core.schedule import Schedule
from inturn._inspect.actions import list_actions
from inturn._node.node import Node
from inturn._server.access import Access
from inturn._server.http.app import node_app
from inturn._service import act, bulk
from inturn._service.bulk_steps import Part, change_some
from inturn._service.select import Selection
from inturn.dashboard import create_app
from tests.support import operations
from tests.support.databases import query

HELD, READY, BEHIND_A_PAUSE = 1, 2, 3
# The first statement makes every insert of a record fail, and the second ends that.
REFUSALS = {
    "sqlite": (
        "CREATE TRIGGER refuse BEFORE INSERT ON inturn_actions "
        "BEGIN SELECT RAISE(ABORT, 'refuse'); END",
        "DROP TRIGGER refuse",
    ),
    "postgresql": (
        "ALTER TABLE inturn_actions ADD CONSTRAINT refuse CHECK (done_at < 0) NOT VALID",
        "ALTER TABLE inturn_actions DROP CONSTRAINT refuse",
    ),
    "mysql": (
        "CREATE TRIGGER refuse BEFORE INSERT ON inturn_actions "
        "FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'refuse'",
        "DROP TRIGGER refuse",
    ),
}


@contextmanager
def refusing_records(rig):
    refuse, allow = REFUSALS[rig.store.address.kind]
    query(rig.url, refuse)
    yield
    query(rig.url, allow)


def records(rig):
    return [(each.actor, each.action, each.target) for each in list_actions(rig.store)][::-1]


def queue_state(rig):
    with rig.store.read() as reader:
        paused = reader.catalog().paused_types, reader.paused_objects()
        return rig.states(HELD, READY, BEHIND_A_PAUSE), paused, list(reader.schedules())


@pytest.fixture
def app(rig, node):
    """An App on a queue where each of the actions below has something to change."""
    rig.declare("t", max_attempts=1, on_failure="hold")
    operations.set_schedules(rig.store, {"t": Schedule("t", cron="0 0 29 2 *")})
    operations.pause_object(rig.store, "paused", paused=True)
    rig.enqueue("t")
    stream = node.open("t", once=1)
    node.round()
    node.fail(stream.take()[0])
    rig.enqueue("t"), rig.enqueue("t", "paused")
    node.round()
    with closing(inturn.App(rig.url)) as app:
        yield app


def python(app, rig, capsys):
    def refused(action):
        try:
            action()
        except inturn.DatabaseError as error:
            return str(error)

    actions = [
        app.get(HELD).retry,
        app.get(READY).cancel,
        partial(app.pause, "t"),
        partial(app.resume, object="paused"),
    ]
    return [partial(refused, action) for action in actions]


def command_line(app, rig, capsys, commands=None):
    def refused(command):
        with pytest.raises(SystemExit) as exit_:
            main([*command.split(), "--database", rig.url])
        return capsys.readouterr().err if exit_.value.code else None

    commands = commands or [f"retry {HELD}", f"cancel {READY}", "pause t", "resume --object paused"]
    return [partial(refused, command) for command in commands]


def over_http(application):
    def refused(path, body=None):
        response = TestClient(application, "http://localhost").post(path, json=body)
        return None if response.status_code == 200 else response.json()["detail"]

    return [
        partial(refused, f"/v1/jobs/{HELD}/retry"),
        partial(refused, f"/v1/jobs/{READY}/cancel"),
        partial(refused, "/v1/pause", {"type": "t"}),
        partial(refused, "/v1/resume", {"object": "paused"}),
    ]


def http(app, rig, capsys):
    return over_http(node_app(Node(rig.store), Access())[0])


def dashboard(app, rig, capsys):
    return over_http(create_app(app, authorize=lambda request, scope: "ann"))


def check(rig, actions, expected):
    """Each action returns the error that its front end gave, or None."""
    for action, record in zip(actions, expected, strict=True):
        before, recorded = queue_state(rig), records(rig)
        with refusing_records(rig):
            assert "refuse" in action()
        assert (queue_state(rig), records(rig)) == (before, recorded)

        assert action() is None
        assert queue_state(rig) != before
        assert [each[1:] for each in records(rig)[len(recorded) :]] == [record]


@pytest.mark.parametrize("front_end", [python, command_line, http, dashboard])
def test_an_action_whose_record_fails_does_not_happen(app, rig, capsys, front_end):
    expected = [
        ("retry", f"job {HELD}"),
        ("cancel", f"job {READY}"),
        ("pause", "type t"),
        ("resume", "object paused"),
    ]
    check(rig, front_end(app, rig, capsys), expected)


def test_the_same_holds_for_a_selection_and_a_schedule(app, rig, capsys):
    commands = {
        "retry --state held": ("retry", "1 job with state held"),
        "cancel --type t": ("cancel", "3 jobs with type t"),
        "schedules --remove t": ("unschedule", "type t"),
    }
    check(rig, command_line(app, rig, capsys, list(commands)), commands.values())


def test_a_selections_record_has_the_jobs_changed_so_far_and_the_error_in_words(
    rig, node, capsys, monkeypatch
):
    rig.declare("t", max_attempts=1)
    ids, stream = [rig.enqueue("t") for _ in range(7)], node.open("t")
    node.round()
    for job in stream.take():
        node.fail(job, f"OSError: no order {job.id}")
    kind, run_round, rounds = kind_of("OSError", "no order #"), act.run_round, []

    def interrupted_in_the_third(*arguments):
        rounds.append(run_round(*arguments))
        if len(rounds) == 3:
            raise KeyboardInterrupt
        return rounds[-1]

    monkeypatch.setattr(bulk, "BATCH", 2)
    monkeypatch.setattr(act, "run_round", interrupted_in_the_third)
    [retry] = command_line(None, rig, capsys, [f"retry --error-kind {kind}"])
    assert "Interrupted after 4 of 7 jobs" in retry()
    assert rig.states(*ids) == ["scheduled"] * 4 + ["failed"] * 3
    for job_id in ids[4:]:
        change_some(rig.store, "ann", "retry", Selection(error_kind=kind), Part([job_id], 3, 0))
    criteria = f'with error kind {kind} "OSError: no order #"'
    assert [each[-1] for each in records(rig)] == [f"4 of 7 jobs {criteria}", f"3 jobs {criteria}"]
