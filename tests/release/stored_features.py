"""The jobs of a frozen database that use what release 2 added, each caught half way.

Every job has a `name` in its payload, by which `test_stored_features.py` finds it. A later format
keeps these, so that the same tests can read it.
"""

from unittest.mock import patch

from inturn._audit import dependencies
from inturn._core import blocks
from inturn._core.keyed_schedules import Timing
from inturn._core.progress import JobProgress, Update
from inturn._core.reports import Kind, Part
from inturn._node import indexing, schedules
from inturn._service.act import cancel_job
from inturn._service.schedule import new_schedule, save_schedule
from tests.support.edits import set_ids_back


def add_features(rig, node):
    # A block's summary has hashes only if all its jobs have had turns, so these get a block.
    set_ids_back(rig, blocks.SIZE)
    _priorities(rig, node)
    set_ids_back(rig, 2 * blocks.SIZE)
    for feature in (
        *(_batches, _failed_batch, _templates, _tenants, _groups, _keys, _retries, _progress),
        *(_schedules, _object_rates, _undeclared, _summaries, _unnoticed_end),
    ):
        feature(rig, node)


def _enqueue(rig, node, job_type, name, *objects, payload=(), **fields):
    job_id = rig.enqueue(job_type, *objects, payload={"name": name, **dict(payload)}, **fields)
    node.round()
    return job_id


def _start(node, job_type, batch_size=None):
    """Start one job or batch of the type, and no more after it."""
    stream = node.open(job_type, capacity=1)
    stream.batch_sizes = {(job_type, 1): batch_size} if batch_size else {}
    node.round()
    node.engine.inbox.close(stream)
    [job] = stream.take()
    return job


def _batches(rig, node):
    rig.declare("post", max_size=2, max_wait=1, same_objects=True)
    for n in range(1, 7):
        _enqueue(rig, node, "post", f"post {n}", "ledger")
    ended = _start(node, "post", 2)
    node.report(ended, Kind.COMPLETE, parts=[Part(j.id, j.number, "7") for j in ended.members])
    _start(node, "post", 2)  # 3 and 4 are active, and 5 and 6 wait.


def _failed_batch(rig, node):
    rig.declare("load", max_size=4)
    for n in range(1, 5):
        _enqueue(rig, node, "load", f"load {n}", "truck")
    node.fail(_start(node, "load", 4), "too heavy")


def _templates(rig, node):
    rig.declare("ack", "service:{of[*].host}/{of[*].name}")
    services = [{"host": "db", "name": "ssh"}, {"host": "web", "name": "tls"}]
    _enqueue(rig, node, "ack", "ack both", payload={"of": services})


def _tenants(rig, node):
    rig.declare("hook", tenant="{shop}", tenant_max_active=1)
    for name in ("big 1", "big 2", "small 1"):
        _enqueue(rig, node, "hook", name, payload={"shop": name.split()[0]})


def _priorities(rig, node):
    rig.declare("move", inherit_priority=True)
    _enqueue(rig, node, "move", "middling", priority=5)
    _enqueue(rig, node, "move", "in the way", "track")
    _enqueue(rig, node, "move", "urgent", "track", priority=9)


def _groups(rig, node):
    rig.declare("part")
    rig.declare("sum")
    _enqueue(rig, node, "part", "broken part", group="report")
    node.fail(_start(node, "part"), "no data", final=True)
    # Only a group with more members than one look reads gets a row in `inturn_groups`.
    with patch.multiple(dependencies, MEMBERS_READ=1, _FEWEST_MEMBERS=1):
        _enqueue(rig, node, "sum", "early callback", depends_on="report")
    last = _enqueue(rig, node, "part", "last part", group="report")
    _enqueue(rig, node, "sum", "next step", depends_on=last)
    _enqueue(rig, node, "sum", "callback", depends_on="report", even_if_failed=True)


def _keys(rig, node):
    rig.declare("index", max_debounce=600)
    for name in ("edit 1", "edit 2"):
        _enqueue(rig, node, "index", name, debounce_key="notes", delay_ms=500_000)
    rig.declare("pay", strict_dedupe=True)
    _enqueue(rig, node, "pay", "payment", dedupe_key="invoice")
    node.complete(_start(node, "pay"), '"paid"')


def _retries(rig, node):
    policy = {"backoff": 60, "max_backoff": 100, "give_up_after": 3600, "failure_job": "alarm"}
    rig.declare("call", max_attempts="unlimited", **policy)
    rig.declare("alarm")
    _enqueue(rig, node, "call", "call")
    node.fail(_start(node, "call"), "no answer")


def _progress(rig, node):
    rig.declare("export")
    for name in ("forced out", "export"):
        _enqueue(rig, node, "export", name)
    cancel_job(rig.store, "operator", _start(node, "export").id, force=True)
    node.round()
    job = _start(node, "export")
    rig.store.save_progress([Update(job.id, job.number, JobProgress(3, 8, "grüße 😀"))])


def _schedules(rig, node):
    rig.declare("digest")
    timing = Timing(cron="0 7 * * *", timezone="Asia/Tokyo")
    save_schedule(rig.store, new_schedule("digest", "ann", timing, {"payload": {"name": "digest"}}))
    schedules.enqueue_due(rig.store)


def _object_rates(rig, node):
    rig.declare("ping", object_rate="1/m")
    for name in ("ping 1", "ping 2"):
        _enqueue(rig, node, "ping", name, "host")
    node.complete(_start(node, "ping"))


def _undeclared(rig, node):
    rig.declare("known")
    _enqueue(rig, node, "later", "undeclared", "door")
    _enqueue(rig, node, "known", "behind the undeclared", "door")


def _summaries(rig, node):
    """The ids jump so far ahead that the blocks of all the jobs so far get their summaries."""
    set_ids_back(rig, blocks.LAG + 3 * blocks.SIZE)
    _enqueue(rig, node, "known", "far ahead", "door")
    indexer = indexing.Indexer(rig.store)
    while indexer.step() not in (indexing.BUSY_S, indexing.IDLE_S):
        pass


def _unnoticed_end(rig, node):
    """No round may follow this, since it would tell the second job of the first one's end."""
    first = _enqueue(rig, node, "part", "called off")
    _enqueue(rig, node, "sum", "not told yet", depends_on=first)
    cancel_job(rig.store, "operator", first)
