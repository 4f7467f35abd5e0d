"""Every way to read a selection, against what each job says of itself."""

import json
from collections import Counter
from itertools import combinations
from random import Random

import pytest

from inturn._core import blocks
from inturn._core.budget import Budget
from inturn._inspect import scan
from inturn._inspect.jobs import show_job
from inturn._node import indexing
from inturn._node.indexing import Indexer
from inturn._service import act, bulk, pages, tally
from inturn._service.select import Selection
from inturn._stores.common.reader import SqlReader


def paged(read, *arguments, limit=7, after=None):
    ids = []
    while True:
        page = read(*arguments, limit=limit, after=after)
        ids += [job.id for job in page.jobs]
        if not (after := page.next):
            return ids


def listed(rig, limit=7, **criteria):
    return paged(pages.list_jobs, rig.store, Selection(**criteria), limit=limit)


@pytest.fixture
def short_steps(monkeypatch):
    for name, value in {
        "FIRST_STEP": 4,
        "LONGEST_STEP": 32,
        "MOST_READ": 9,
        "INDEX_COST": 2,
    }.items():
        monkeypatch.setattr(scan, name, value)


def test_any_criteria_select_exactly_the_jobs_that_meet_them(rig, node, short_steps):
    rig.declare("a", "o:{on}", tenant="{shop}", backoff=9000)
    rig.declare("b", backoff=9000)
    rng = Random(1)

    def enqueue(count):
        for _ in range(count):
            payload = {
                "on": rng.randrange(6),
                "shop": rng.choice("xy"),
                "n": f"n{rng.randrange(3)}",
            }
            fields = rng.choice([{}, {}, {"group": "g"}, {"delay_ms": 10**8, "group": "g"}])
            names = rng.choice([(), (), (), ("o:1",), ('x"o:1', ",b"), (",",)])
            name = rng.choice("aaab" if names else "aaabbc")
            yield rig.enqueue(name, *names, payload=payload, **fields)

    ids, stream = [*enqueue(45)], node.open("a", "b", capacity=3)
    node.round()
    for n in range(10):
        job = stream.jobs.pop(0)
        error = f"{rng.choice(['E: 100% bad', 'F: gone'])} {n}"
        node.fail(job, error, final=n != 9) if n % 2 else node.complete(job)
        rig.advance(3600 * (n == 5))
    ids += enqueue(12)
    act.cancel_job(rig.store, "ops", ids[-2])
    jobs = [show_job(rig.store, job_id) for job_id in reversed(ids)]
    assert len({job.state for job in jobs}) >= 9
    middle = jobs[-1].created_at + 1_800_000
    [kind] = [
        g.kind for g in tally.list_errors(rig.store, Selection()).errors if g.exception == "F"
    ]
    tests = {
        ("type", "a"): lambda job: job.type == "a",
        ("state", "failed"): lambda job: job.state == "failed",
        ("state", "new"): lambda job: job.state == "new",
        ("state", "waiting"): lambda job: job.state == "waiting",
        ("object", "o:1"): lambda job: "o:1" in job.objects,
        ("object", ","): lambda job: "," in job.objects,
        ("group", "g"): lambda job: job.group == "g",
        ("tenant", "x"): lambda job: job.tenant == "x",
        ("error", "0% b"): lambda job: "0% b" in (job.error or ""),
        ("error_kind", kind): lambda job: (job.error or "").startswith("F"),
        ("search", "n2"): lambda job: b"n2" in bytes(job.payload),
        ("since", "30m"): lambda job: job.changed_at >= middle,
        ("until", str(middle)): lambda job: job.changed_at < middle,
    }
    for chosen in [*combinations(tests, 1), *combinations(tests, 2)]:
        if len(criteria := dict(chosen)) < len(chosen) or {*criteria} == {"since", "until"}:
            continue
        expected = [job for job in jobs if all(tests[each](job) for each in chosen)]
        assert expected or len(chosen) > 1, chosen
        found = listed(rig, **criteria)
        in_order = sorted(found)[::-1] if {*criteria} <= {"type", "state", "object"} else found
        assert in_order == [job.id for job in expected], criteria
        counted = tally.count_jobs(rig.store, Selection(**criteria))
        assert counted.states == Counter(job.state for job in expected), criteria


def test_search_text_is_only_text_and_only_the_payload_is_searched(rig):
    values = {
        "percent": '"100% sure"',
        "underscore": '"a_b"',
        "near": '"100 sure aXb a.c cafe"',
        "backslash": r'"C:\\new\\u00e9"',
        "quotes": r'''"it's \"so\""''',
        "raw": '"Café 😀 Ж"',
        "lower": r'"Caf\u00e9 \ud83d\ude00 \u0416"',
        "upper": r'"Caf\u00E9 \uD83D\uDe00 \u0416"',
        "slash": r'"https:\/\/a\u002Eexample\/\u0078?(a+b)|[c]$^"',
        "long": json.dumps("x" * 9000 + "Zoë"),
        "huge": json.dumps("x" * 70_000 + "Zoë"),
        "number": '\r\n 8812 , "nul": "a\\u0000b"',
    }
    texts = (f'{{"format": "t", "payload": {{"k" :{value}}}}}' for value in values.values())
    names = dict(zip(rig.insert(*texts), values, strict=True))
    rig.enqueue("Café", "a_b", metadata={"k": 8812}, dedupe_key="100% sure")
    rig.insert('{"format": "t", "payload": {"k": 8812')
    cafes = ["raw", "lower", "upper"]
    expected = {
        "%": ["percent"],
        "100% sure ": ["percent"],
        "a_b": ["underscore"],
        "_": ["underscore"],
        "\\": ["backslash"],
        r"C:\new": ["backslash"],
        r"\u00e9": ["backslash"],
        "'": ["quotes"],
        'it\'s "so"': ["quotes"],
        "' OR 1=1 --": [],
        "?": ["slash"],
        "é": cafes,
        "Café 😀 Ж": cafes,
        "😀": cafes,
        "😁": [],
        "É": [],
        "ж": [],
        "ë": ["long", "huge"],
        "https://a.example/x?(a+b)|[c]$^": ["slash"],
        "a.c": ["near"],
        "a.b": [],
        "cafe": ["near"],
        "8812": ["number"],
        '"k": 8812, "nul"': ["number"],
        '"k":8812,': ["number"],
        "a\0b": ["number"],
        "format": [],
        "payload": [],
    }
    found = {text: [names[i] for i in reversed(listed(rig, search=text))] for text in expected}
    assert found == expected
    [job] = pages.list_jobs(rig.store, Selection(search="https")).jobs
    assert job.preview == '{"k": "https://a.example/x?(a+b)|[c]$^"}'


@pytest.mark.databases("sqlite")
def test_a_search_says_how_far_it_has_looked_and_pauses_only_for_workers(
    rig, node, short_steps, monkeypatch
):
    pauses = []
    monkeypatch.setattr(pages, "PAGE_S", 0)
    monkeypatch.setattr(scan.time, "sleep", pauses.append)
    rig.declare("t")
    ids = rig.insert(*({"format": "t", "payload": {"n": f"<{n % 10}>"}} for n in range(20)))
    wanted = Selection(search="<7>")
    first = pages.list_jobs(rig.store, wanted)
    assert ([job.id for job in first.jobs], first.looked.share) == ([ids[17]], 0.2)
    assert first.looked.back_to == rig.job(ids[15]).created_at
    assert paged(pages.list_jobs, rig.store, wanted, after=first.next) == [ids[7]]
    part = tally.count_jobs(rig.store, wanted, within_ms=0)
    rest = tally.count_jobs(rig.store, wanted, after=part.next)
    assert (part.count, rest.count, rest.next, rest.looked, pauses) == (1, 1, None, None, [])
    node.open("t", capacity=1)
    node.round()
    assert listed(rig, search="<7>") == [ids[17], ids[7]]
    assert len(pauses) == 4
    assert min(pauses) > 0


@pytest.mark.databases("sqlite")
def test_errors_are_grouped_and_one_kind_is_retried(rig, node, monkeypatch):
    rig.declare("t", max_attempts=1)
    errors = [f"HTTPError: 503 for order {n}" for n in (7, 8, 9)] + ["ValueError: bad", "odd"] * 2
    ids, stream = [rig.enqueue("t") for _ in errors], node.open("t")
    node.round()
    for job, error in zip(stream.take(), errors, strict=True):
        node.fail(job, error)
        rig.advance(1)
    act.cancel_job(rig.store, "ops", rig.enqueue("t"))

    page = tally.list_errors(rig.store, Selection(), limit=2)
    http, odd = page.errors
    assert (http.exception, http.message, http.states) == (
        "HTTPError",
        "# for order #",
        {"failed": 3},
    )
    assert (http.first_at, http.last_at) == (rig.job(ids[0]).changed_at, rig.job(ids[2]).changed_at)
    assert (http.example, http.example_error) == (ids[2], errors[2])
    assert (odd.exception, odd.message, odd.count, page.others) == ("", "odd", 2, 2)
    monkeypatch.setattr(tally, "MOST_KINDS", 2)
    crowded = tally.list_errors(rig.store, Selection())
    assert (crowded.errors, crowded.others) == ([http], 4)

    assert bulk.change_many(rig.store, "ops", "retry", Selection(error_kind=http.kind)).changed == 3
    assert rig.states(*ids) == ["scheduled"] * 3 + ["failed"] * 4


def test_a_history_is_whole_and_reads_only_the_blocks_that_have_the_object(rig, node, monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 8)
    monkeypatch.setattr(blocks, "LAG", 8)
    monkeypatch.setattr(indexing, "REVIEW_S", 0)
    monkeypatch.setattr(indexing, "_BLOCKS_AT_ONCE", 3)
    monkeypatch.setattr(scan, "FIRST_STEP", 8)
    monkeypatch.setattr(scan, "LONGEST_STEP", 8)
    read, sift = [], SqlReader.sift
    monkeypatch.setattr(
        SqlReader, "sift", lambda r, s, ids, *a, **k: read.extend(ids) or sift(r, s, ids, *a, **k)
    )

    def index():
        indexer = Indexer(rig.store)
        while indexer.step() not in (indexing.BUSY_S, indexing.IDLE_S):
            pass

    def history(name):
        return paged(pages.object_history, rig.store, name, limit=2)[::-1]

    def work():
        node.round(2)
        while stream.jobs:
            node.complete(stream.jobs.pop(0))

    rig.declare("t")
    stream = node.open("t", "late")
    failed = rig.enqueue("t", "é", payload={"on": "x"})
    delayed = rig.enqueue("t", "é", delay_ms=60_000)
    node.round()
    node.fail(stream.take()[0], final=True)
    ids = [rig.enqueue("t", "busy", *["é"] * (n == 20)) for n in range(40)]
    parked = rig.enqueue("late", payload={"on": "x"})
    ids += [rig.enqueue("t", "busy") for _ in range(30)]
    work()
    new = rig.insert(*[{"format": "t", "objects": ["other"]}] * 20)
    index()
    assert history("é") == [failed, ids[20]]
    assert len(read) < 40
    assert new[0] not in read
    assert listed(rig, object="é") == [ids[20], failed, delayed]
    read.clear()
    assert [job.id for job in pages.object_history(rig.store, "busy", limit=3).jobs] == ids[:-4:-1]
    assert len(read) < 20
    assert (history("busy"), listed(rig, object="busy")) == (ids, ids[::-1])

    # Jobs far back get turns, and objects that they did not have when they were summed up.
    rig.declare("t", "o:{on?}", force=True)
    rig.declare("late", "o:{on}")
    work()
    rig.advance(60)
    work()
    act.retry_job(rig.store, "ops", failed)
    with rig.store.read() as reader:
        outdated = reader.blocks.sum_up(0)._replace(changes=reader.blocks.stored(0, 1)[0].changes)
    work()
    with rig.store.pruner() as pruner:
        pruner.save_blocks({0: outdated}, [])
    for _ in range(2):
        assert (history("é"), history("o:x")) == ([ids[20], delayed, failed], [parked, failed])
        index()
    assert rig.rows("SELECT count(*) FROM inturn_blocks WHERE objects IS NULL") == [(0,)]

    rig.rows("DELETE FROM inturn_jobs WHERE id < 16")
    index()
    assert rig.rows("SELECT min(block) FROM inturn_blocks") == [(2,)]


@pytest.mark.databases("sqlite")
def test_large_envelopes_are_read_a_few_at_a_time(rig, monkeypatch):
    monkeypatch.setattr(scan, "FULL", Budget(bytes=25_000))
    ids = [rig.enqueue("t", payload={"a": "x" * 10_000, "n": n % 2}) for n in range(7)]
    steps = Selection(type="t").scan(rig.store)
    assert [job.id for job in steps.next_jobs()] == ids[:-3:-1]
    assert tally.count_jobs(rig.store, Selection(type="t")).count == 7
    assert listed(rig, search='"n": 0') == ids[::-2]
