"""Objects are computed from templates over the payload."""

import json

import pytest
from msgspec import Raw

from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.templates import Templates, digest


def objects(templates, payload, extra=None):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return Templates(templates.split()).objects(Raw(text.encode()), extra)


@pytest.mark.parametrize(
    ("templates", "payload", "names"),
    [
        ("a:{source} a:{target}", {"source": "ann", "target": "bo"}, ["a:ann", "a:bo"]),
        ("a:{source} a:{target}", {"source": "ann", "target": "ann"}, ["a:ann"]),
        ("s:{host.name}/{service}", {"host": {"name": "db"}, "service": "ssh"}, ["s:db/ssh"]),
        ("m:{tags}", {"tags": {"b": "é", "a": 1}}, ['m:{"a":"1","b":"é"}']),
        (
            "m:{tags}",
            {"tags": {"a": {"z": [1, None], "y": 0.5}}},
            ['m:{"a":{"y":0.5,"z":["1",null]}}'],
        ),
        ("m:{t[*].tags}!", {"t": [{"tags": {"a": "b"}}, {"tags": "c"}]}, ['m:{"a":"b"}!', "m:c!"]),
        ("m:{t[*].tags}", {"t": []}, []),
        ("{shop}/{ids[*]}/{day}", {"shop": "s", "ids": [1, "1", 2], "day": 3}, ["s/1/3", "s/2/3"]),
        ("f:{parent?}", {}, []),
        ("f:{parent?}", {"parent": None}, []),
        ("f:{parent?}", {"parent": 0}, ["f:0"]),
        ("f:{a.b?}", {"a": {}}, []),
        ("f:{a[*].b?}", {"a": [{}, {"b": 1}, None]}, ["f:1"]),
        ("f:{a?}/{b[*]}", {"b": [1]}, []),
        (
            "s:{t[*].host}/{t[*].name}",
            {"t": [{"host": "a", "name": 1}, {"host": "b", "name": 2}, {"host": "a", "name": "1"}]},
            ["s:a/1", "s:b/2"],
        ),
        (
            "%s{a.t[*].x?}%{on}{a.t[*].y?}",
            {"a": {"t": [{"x": 1}, {"x": 2, "y": "%d"}, None, {"y": 3}]}, "on": "%s"},
            ["%s2%%s%d"],
        ),
        ("{t[*].x?}{t[*].y?}", {}, []),
        ("{t[*]}>{t[*]}", {"t": ["a", "b"]}, ["a>a", "b>b"]),
        ("reindex", {"other": 1}, ["reindex"]),
        ("{{{a}}}", {"a": "{b}"}, ["{{b}}"]),
        (
            "{größe} {a-b} {__class__}",
            {"größe": "x", "a-b": "y", "__class__": "z"},
            ["x", "y", "z"],
        ),
        ("{a} {b}", {"a": "ABC", "b": "abc"}, ["ABC", "abc"]),
        ("{a}", '{"a": 123456789012345678901234567890}', ["123456789012345678901234567890"]),
        ("{a}", '{"a": 9007199254740993.0}', ["9007199254740993"]),
    ],
)
def test_a_template_gives_these_objects(templates, payload, names):
    assert objects(templates, payload) == names


@pytest.mark.parametrize(
    "spellings",
    [
        ["7", '"7"', "7.0", "70e-1", '"\\u0037"'],
        ["0", "-0", "-0.0", "0e999999"],
        ['{"a": 7, "b": "x"}', '{"b":"x","a":"7"}', '{ "b": "\\u0078", "a": 7.0 }'],
        ['{"a": 1.5}', '{"a": 1.50}', '{"a": 15e-1}'],
        ["{}", "[]"],
    ],
)
def test_spellings_of_one_value_are_one_object(spellings):
    assert len({objects("{a}", f'{{"a": {text}}}')[0] for text in spellings}) == 1


@pytest.mark.parametrize(
    ("template", "payload", "cause"),
    [
        ("{a}", {}, "payload.a is missing"),
        ("{a}", {"a": None}, "payload.a is null"),
        ("{a}", {"a": 1.5}, "payload.a is a fraction"),
        ("{a}", {"a": True}, "payload.a is a boolean"),
        ("{a?}", {"a": False}, "payload.a is a boolean"),
        ("{a}", {"a": [1]}, "payload.a is a list"),
        ("{a.b}", {"a": "text"}, "payload.a is not a map"),
        ("{a[*]}", {"a": "text"}, "payload.a is not a list"),
        ("{a[*].b}", {"a": [{"b": 1}, {}]}, "payload.a[1].b is missing"),
        ("{a[*].b?}{a[*].c}", {"a": [{"c": 1}, {"b": 1}]}, "payload.a[1].c is missing"),
        ("{a?}/{b}", {}, "payload.b is missing"),
        ("{a}", {"a": ""}, "name is empty"),
    ],
)
def test_any_other_value_fails_the_job_and_names_the_path(template, payload, cause):
    with pytest.raises(InvalidJob) as refusal:
        objects(template, payload)
    assert cause in str(refusal.value)


def test_the_envelopes_objects_are_added_to_the_declared_ones():
    assert objects("{a}", {"a": "x"}, ["y", "x"]) == ["x", "y"]


def test_a_name_may_have_4_kib():
    assert objects("{a}", {"a": "é" * 2048}) == ["é" * 2048]
    with pytest.raises(InvalidJob, match="4,097 bytes; the limit is 4 KiB"):
        objects("x{a}", {"a": "é" * 2048})


def test_a_job_may_have_10000_objects():
    assert len(objects("{a[*]}", {"a": [*range(10_000), 0]})) == 10_000
    with pytest.raises(InvalidJob, match="10,001 objects; the limit is 10,000"):
        objects("{a[*]}", {"a": list(range(10_000))}, ["one more"])


@pytest.mark.parametrize(
    "number", ["1e4000", "1e-4000", "1e999999999", "1e" + "9" * 30, "9" * 5000]
)
def test_a_number_that_would_take_long_to_write_out_is_refused(number):
    with pytest.raises(InvalidJob):
        objects("{a}", f'{{"a": {{"b": {number}}}}}')


@pytest.mark.parametrize(
    "template",
    ["{", "a}", "{}", "{a..b}", "{a[0]}", "{a?.b}", "{a b}", "{a[*].b[*]}", "{a[*]}{b[*]}"],
)
def test_a_bad_template_is_refused_with_a_good_one(template):
    with pytest.raises(ConfigurationError, match=r"Good ones are 'account:\{source\}'"):
        Templates([template])


def test_the_digest_of_a_name_never_changes():
    # Locks stored by one release are looked up by the next.
    assert digest("account:ann") == -543652229130769980
