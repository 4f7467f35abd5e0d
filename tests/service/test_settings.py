"""Each setting, envelope field and option is defined once, and every front end follows that."""

import inspect
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import pytest
import typer
from django.core.management.base import CommandParser

import inturn
from inturn._api.registry import registry_of
from inturn._cli.main import cli, main
from inturn._core.catalog import Declaration, Limits
from inturn._core.envelope import Envelope
from inturn._core.schedule import Schedule
from inturn._service.settings import SETTINGS, read_settings
from inturn.django.management.commands.inturn_worker import Command
from tests.support.databases import query

PYTHON_ONLY = {"isolated", "kill_after"}
# These are what release 1 stores for the settings, given in Python or as flags.
STORED = [
    ({}, ['{"type":"t","backoff_ms":1000}']),
    (
        {"objects": ["a:{x?}", "b"], "version": 3, "max_attempts": 2, "backoff": 2.5, "timeout": 3}
        | {"on_failure": "hold", "priority": -4, "keep_completed": 1, "keep_failed": 2}
        | {"keep_dedupe_keys": 3, "max_active": 2, "rate": "5/s", "object_rate": "10/min"},
        [
            '{"type":"t","version":3,"objects":["a:{x?}","b"],"max_attempts":2,"backoff_ms":2500,'
            '"timeout_ms":3000,"on_failure":"hold","priority":-4,"keep_completed_ms":1000,'
            '"keep_failed_ms":2000,"keep_dedupe_keys_ms":3000}',
            '{"max_active":2,"rate":{"text":"5/s","interval_us":200000},'
            '"object_rate":{"text":"10/m","interval_us":6000000}}',
        ],
    ),
    (
        {"cron": "0 * * * *", "timezone": "Asia/Tokyo", "catch_up": False},
        [
            '{"type":"t","backoff_ms":1000}',
            '{"type":"t","cron":"0 * * * *","timezone":"Asia/Tokyo","catch_up":false%s}',
        ],
    ),
    ({"every": 60}, ['{"type":"t","backoff_ms":1000}', '{"type":"t","every_ms":60000%s}']),
]


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def command(name):
    return typer.main.get_command(cli).commands[name]


def flags_of(settings):
    for name, value in settings.items():
        flag = "--object" if name == "objects" else f"--{name.replace('_', '-')}"
        if value is False:
            yield flag.replace("--", "--no-")
        else:
            yield from (f"{flag}={each}" for each in (value if name == "objects" else [value]))


def stored(url):
    tables = {"types": "declaration", "flows": "limits", "schedules": "schedule"}
    return [
        text
        for table, column in tables.items()
        for (text,) in query(url, f"SELECT {column} FROM inturn_{table}")
    ]


OF_BATCHES = {"max_size", "max_wait", "same_objects"}


def test_app_job_has_every_setting_with_its_default():
    given = {n: value for n, value in keywords(inturn.App.job).items() if n not in PYTHON_ONLY}
    defaults = {name: entry.default for name, entry in SETTINGS.items()}
    assert given == {name: value for name, value in defaults.items() if name not in OF_BATCHES}


def test_app_batch_has_the_settings_of_app_job_but_for_schedules_and_object_rate():
    job, batch = (
        inspect.signature(method).parameters for method in (inturn.App.job, inturn.App.batch)
    )
    assert job.keys() - batch.keys() == {"cron", "timezone", "every", "catch_up", "object_rate"}
    assert batch.keys() - job.keys() == OF_BATCHES
    assert all(batch[name] == job[name] for name in batch.keys() & job.keys())


def test_every_stored_field_is_a_setting():
    fields = {
        *Declaration.__struct_fields__,
        *Limits.__struct_fields__,
        *Schedule.__struct_fields__,
    }
    assert fields - {entry.field for entry in SETTINGS.values()} == {"type", "payload", "unknown"}


def test_declare_has_a_flag_with_help_for_every_setting():
    helps = {each.name: getattr(each, "help", None) for each in command("declare").params}
    for name, entry in SETTINGS.items():
        assert helps[name].startswith(entry.setting.help)


@pytest.mark.parametrize(("settings", "texts"), STORED)
def test_python_and_the_command_line_store_the_same_bytes_as_ever(tmp_path, settings, texts):
    url = f"sqlite:///{tmp_path}/python.db"
    with closing(inturn.App(url)) as app:
        app.job("t", **settings)(lambda x=None: None)
        registry_of(app).declare()
    assert stored(url) == [text.replace("%s", r',"payload":"{\"x\":null}"') for text in texts]

    url = f"sqlite:///{tmp_path}/command.db"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["declare", "t", *flags_of(settings), "--database", url])
    assert stored(url) == [text.replace("%s", "") for text in texts]


def test_every_option_of_using_reaches_the_envelope_and_every_field_has_an_option(tmp_path):
    when = datetime(2999, 1, 1, tzinfo=UTC)
    examples = [
        {"priority": 3, "run_after": 5, "dedupe_key": "k", "objects": ["a"], "metadata": {"m": 1}},
        {"run_after": when, "expires": when, "debounce_key": "k"},
        {"group": "g", "depends_on": "h", "even_if_failed": True},
    ]
    named = {name for example in examples for name in example}
    assert named == keywords(inturn.JobType.using).keys() - {"connection"}

    url = f"sqlite:///{tmp_path}/jobs.db"
    with closing(inturn.App(url)) as app:
        job_type = app.job("t", version=2)(lambda: None)
        for example in examples:
            job_type.using(**example).enqueue()
    rows = query(url, "SELECT envelope FROM inturn_jobs")
    written = {name for (text,) in rows for name in msgspec.json.decode(text)}
    assert written == set(Envelope.__struct_fields__) - {"time"}


def test_every_envelope_field_has_help():
    for field in msgspec.inspect.type_info(Envelope).fields:
        assert field.type.extra_json_schema["description"], field.name


@pytest.mark.parametrize(
    "line",
    [
        "",
        "--concurrency 3 --processes 2 --types a,b --types c --lease 1.5 --grace 2 --drain "
        "--reload --metrics 127.0.0.1:0 --log-format json --max-jobs 7 --max-memory 1G",
    ],
)
def test_djangos_worker_reads_its_flags_as_the_command_line_does(monkeypatch, line):
    chosen = []
    for module in ("inturn._cli.worker", "inturn.django._commands"):
        monkeypatch.setattr(f"{module}.run_worker", lambda load, options: chosen.append(options))
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["worker", "jobs:app", *line.split()])
    Command().add_arguments(parser := CommandParser())
    Command().handle(**vars(parser.parse_args(line.split())))
    assert len(chosen) == 2 and chosen[0] == chosen[1]


@pytest.mark.parametrize("setting", [{"max_wait": 1}, {"same_objects": True}], ids=str)
def test_the_settings_of_batches_need_a_max_size(setting):
    with pytest.raises(inturn.ConfigurationError, match="give a max_size"):
        read_settings("t", **setting)
    assert read_settings("t", max_size=2, **setting).declaration.max_size == 2
