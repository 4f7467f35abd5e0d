"""Times as people type them, the kinds of errors, and a payload as it is read and searched."""

import json
import re
from datetime import UTC, datetime
from random import Random

import pytest

from inturn import ConfigurationError
from inturn._core import payload_text
from inturn._core.error_kinds import masked
from inturn._core.moments import read_moment
from inturn._service import spool


def ms(*parts):
    return round(datetime(*parts, tzinfo=UTC).timestamp() * 1000)


NOW = ms(2030, 1, 31, 16, 30)
SPELLINGS = {
    ms(2030, 1, 31): [
        *("2030-01-31", " 2030/1/31\r\n", "20300131", "31.1.2030", "31/01/2030", "1/31/2030"),
        *("31 Jan 2030", "January 31, 2030", "31-JAN-2030", "Today"),
    ],
    ms(2030, 1, 31, 14, 30): [
        *("2030-01-31 14:30", "2030-01-31T14:30:00Z", "2030-01-31 14:30:00Z", "14:30", "2:30 pm"),
        *("2030-01-31T16:30:00+02:00", "2030-01-31T16:30:00 02:00", "2030-01-31 09:00:00.0-0530"),
        *("Thu, 31 Jan 2030 14:30:00 GMT", "Jan 31, 2030, 2:30 PM", "today 14:30 UTC"),
        *("2h", "2 hours ago", "-2h", "1h60m", "120 min", "1896100200", "1896100200000"),
    ],
    ms(2030, 1, 30): ["yesterday", "yesterday 12:00 am"],
    ms(2030, 1, 24, 16, 30): ["1w", "7 days ago"],
    NOW: ["now", "0s"],
}


def test_each_spelling_of_a_time_gives_the_same_moment():
    for moment, texts in SPELLINGS.items():
        assert {t: read_moment("since", t, NOW) for t in texts} == dict.fromkeys(texts, moment)
    assert read_moment("until", "2030-01-30", NOW, end_of_day=True) == ms(2030, 1, 31)
    assert read_moment("until", "2030-01-30 00:00", NOW, end_of_day=True) == ms(2030, 1, 30)


def test_what_is_no_time_or_could_be_two_is_refused():
    with pytest.raises(ConfigurationError, match="either number could be the month"):
        read_moment("since", "01/02/2030", NOW)
    with pytest.raises(ConfigurationError, match="M could be months or minutes"):
        read_moment("until", "6M ago", NOW)
    for text in "soon", "2030", "30", "2030-02-30", "25:00", "2 months", "0000-01-01", "9" * 500:
        with pytest.raises(ConfigurationError, match=r"since is .* which is not a time"):
            read_moment("since", text, NOW)


def test_errors_are_of_one_kind_if_they_differ_only_in_numbers_and_ids():
    examples = {
        "httpx.HTTPStatusError: 503 for order 8812": ("httpx.HTTPStatusError", "# for order #"),
        "Http2Error: 10.0.0.7:443 took 1,200.5 ms.": ("Http2Error", "# took # ms."),
        "KeyError: 'evt_1Nq3x'": ("KeyError", "'#'"),
        "no file deadbeef-aaaa-4bbb-cccc-abcdefabcdef": ("", "no file #"),
        "TimeoutError": ("TimeoutError", ""),
        "The worker's lease ran out.": ("", "The worker's lease ran out."),
        "Bestellung 7 für Zoë fehlt": ("", "Bestellung # für Zoë fehlt"),
    }
    assert {error: masked(error) for error in examples} == examples


def test_a_text_is_found_however_its_payload_is_escaped():
    rng = Random(1)

    def spell(character):
        units = re.findall("....", character.encode("utf-16-be").hex())
        escape = "".join("\\u" + "".join(rng.choice([d, d.upper()]) for d in u) for u in units)
        plain = json.dumps(character, ensure_ascii=False)[1:-1]
        return rng.choice([plain, escape, plain.replace("/", "\\/")])

    for _ in range(500):
        value = "".join(rng.choices('ab0u%_\\"/ .*(é😀:,', k=12))
        stored = f'{{ "k" : "{"".join(map(spell, value))}" }}'
        wanted = value[rng.randrange(6) : rng.randrange(7, 13)]
        assert payload_text.contains(stored.encode(), wanted)
        assert not payload_text.contains(stored.encode(), wanted + "!")
        assert payload_text.preview(stored.encode()) == f'{{"k": "{value}"}}'
        for clue in payload_text.clues(wanted):
            assert re.search(payload_text.any_spelling(clue), stored)
            assert any(text in stored for text in (clue, *payload_text.signs_of_escapes(clue)))


def test_a_preview_is_one_short_line_that_shows_the_match():
    payload = json.dumps({"a": "x\n" * 500, "order": 8812, "z": "y" * 500}).encode()
    assert payload_text.preview(payload) == '{"a": "' + "x " * 96 + "…"
    around = payload_text.preview(payload, '"order":8812')
    assert (len(around), around.index('"order":8812'), around[0]) == (200, 41, "…")


@pytest.mark.parametrize("count", [0, 299, 300, 1000])
def test_pairs_are_sorted_in_runs_of_bounded_length(count, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 300)
    rng = Random(count)
    pairs = [(rng.randrange(-5, 5), rng.randrange(-(2**63), 2**63)) for _ in range(count)]
    with spool.sorted_pairs(iter(pairs)) as ordered:
        assert list(ordered) == sorted(pairs)
