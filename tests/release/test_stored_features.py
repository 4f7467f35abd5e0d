"""Each feature of release 2 goes on from where a frozen database left it, with nothing declared."""

import json
import re
from contextlib import closing

import pytest

from inturn._core import blocks
from inturn._core.progress import JobProgress
from inturn._core.reports import Kind, Part
from inturn._inspect.jobs import show_job
from inturn._node import schedules
from inturn._service.pages import object_history
from inturn._stores.tables import EMPTIED
from tests.release.release_1 import RELEASED, frozen_statements, restore, set_clock
from tests.support.edits import damage
from tests.support.rig import Rig

pytestmark = pytest.mark.parametrize("number", RELEASED[1:])


class Stored:
    """The jobs by the names that `stored_features.py` gave them."""

    def __init__(self, rig):
        self.rig, self.node = rig, rig.node()

    def ids(self, name):
        rows = self.rig.rows("SELECT id, envelope FROM inturn_jobs ORDER BY id")
        return [id for id, text in rows if json.loads(text).get("payload", {}).get("name") == name]

    def show(self, name):
        return show_job(self.rig.store, self.ids(name)[0])

    def enqueue(self, job_type, payload, **fields):
        job_id = self.rig.enqueue(job_type, payload=payload, **fields)
        self.node.round()
        return self.rig.job(job_id)

    def run(self, *types, capacity=100, batch_size=None):
        """Complete what can run, and return the names of the jobs that started together."""
        stream, waves = self.node.open(*types, capacity=capacity), []
        stream.batch_sizes = {(types[0], 1): batch_size} if batch_size else {}
        self.node.round(2)
        while wave := stream.take():
            members = [job for first in wave for job in first.members]
            waves.append(sorted(json.loads(bytes(j.envelope.payload))["name"] for j in members))
            for job in wave:
                parts = [Part(j.id, j.number, "1") for j in job.members] if batch_size else None
                self.node.report(job, Kind.COMPLETE, parts=parts)
            self.node.round()
        self.node.engine.inbox.close(stream)
        return waves


def test_every_feature_goes_on(url, number):
    restore(url, number)
    set_clock(url, seconds_after_storing=5)
    with closing(Rig(url)) as rig:
        assert damage(rig) is None
        stored = Stored(rig)
        for check in (
            *(settings, progress, object_rates, batches, failed_batch, templates, tenants),
            *(priorities, groups, undeclared, summaries, keys, retries, run_time_schedules),
        ):
            check(stored)
        assert damage(rig) is None


def settings(stored):
    """A setting that was not read would fall back to its default, which few jobs would show."""
    with stored.rig.store.read() as reader:
        post, call = (reader.catalog().rules(name, 1) for name in ("post", "call"))
    assert (post.max_size, post.max_wait_ms, post.same_objects) == (2, 1000, True)
    assert (call.backoff_ms, call.max_backoff_ms) == (60_000, 100_000)


def progress(stored):
    assert stored.show("export").progress == JobProgress(3, 8, "grüße 😀")
    assert stored.show("forced out").state == "cancelled"
    assert stored.run("export") == [["export"]]


def object_rates(stored):
    assert stored.run("ping") == []
    stored.rig.advance(60)
    assert stored.run("ping") == [["ping 2"]]


def batches(stored):
    first, second = stored.show("post 1"), stored.show("post 2")
    assert (second.state, second.batch, bytes(second.result)) == ("completed", first.id, b"7")
    waves = stored.run("post", batch_size=2)
    stored.rig.advance(2)
    waves += stored.run("post", batch_size=2)
    assert [name for wave in waves for name in wave] == [f"post {n}" for n in (3, 4, 5, 6)]
    assert max(map(len, waves)) == 2


def failed_batch(stored):
    assert stored.run("load", batch_size=4) == [["load 1", "load 2"], ["load 3", "load 4"]]


def templates(stored):
    stored.enqueue("ack", {"name": "ack one", "of": [{"host": "web", "name": "tls"}]})
    stored.enqueue("ack", {"name": "ack another", "of": [{"host": "web", "name": "ssh"}]})
    assert stored.run("ack") == [["ack another", "ack both"], ["ack one"]]


def tenants(stored):
    assert stored.show("small 1").tenant == "small"
    stored.enqueue("hook", {"name": "small 2", "shop": "small"})
    assert stored.run("hook") == [["big 1", "small 1"], ["big 2", "small 2"]]


def priorities(stored):
    assert stored.show("in the way").inherited_priority == 9
    assert stored.run("move", capacity=1) == [["in the way"], ["urgent"], ["middling"]]


def groups(stored):
    assert stored.run("sum") == []
    assert stored.show("not told yet").state == "cancelled"
    assert stored.run("part", "sum") == [["last part"], ["callback", "next step"]]
    late = stored.enqueue("sum", {"name": "strict callback"}, depends_on="report")
    assert late.state == "cancelled"


def undeclared(stored):
    assert stored.run("known") == []
    stored.rig.declare("later")
    assert stored.run("later", "known") == [
        ["undeclared"],
        ["behind the undeclared"],
        ["far ahead"],
    ]


def summaries(stored):
    [(summary,)] = stored.rig.rows("SELECT objects FROM inturn_blocks WHERE block = 1")
    assert blocks.hashes(["track"]) in summary
    assert blocks.block_of(stored.ids("urgent")[0]) == 1
    assert blocks.summed_up_before(stored.ids("far ahead")[0]) == 3
    found = [job.id for job in object_history(stored.rig.store, "track").jobs]
    assert found == [*stored.ids("urgent"), *stored.ids("in the way")]


def keys(stored):
    same = stored.enqueue("pay", {"name": "payment"}, dedupe_key="invoice")
    other = stored.enqueue("pay", {"name": "another payment"}, dedupe_key="invoice")
    assert (same.state, other.state) == ("duplicate", "failed")
    last = stored.enqueue("index", {"name": "edit 3"}, debounce_key="notes", delay_ms=3_600_000)
    assert [stored.show(f"edit {n}").duplicate_of for n in (1, 2)] == [last.id, last.id]
    stored.rig.advance(600)  # This is `max_debounce`, counted from the first edit.
    assert stored.run("index") == [["edit 3"]]


def retries(stored):
    assert (stored.show("call").max_attempts, stored.show("call").attempt) == (None, 1)
    stored.rig.advance(3600)
    stream = stored.node.open("alarm")
    stored.node.round(3)
    [alarm] = stream.take()
    assert stored.show("call").state == "failed"
    assert b"no answer" in bytes(alarm.envelope.payload)


def run_time_schedules(stored):
    stored.rig.advance(86_400)
    schedules.enqueue_due(stored.rig.store)
    assert stored.run("digest") == [["digest"]]
    [(due_at,)] = stored.rig.rows("SELECT next_at FROM inturn_keyed_schedules")
    assert due_at % 86_400_000 == 22 * 3_600_000  # That is 07:00 in Tokyo.


def test_every_table_of_jobs_has_rows(kind, number):
    text = "\n".join(frozen_statements(number, kind))
    tables = set(re.findall(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)", text)).intersection(EMPTIED)
    assert "inturn_jobs" in tables
    assert tables - set(re.findall(r"^INSERT INTO (\w+)", text, re.M)) == set()
