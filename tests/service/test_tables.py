"""What the stores tell a framework about the tables."""

from contextlib import closing

from inturn._stores import framework, tables
from tests.release.store_format import fill
from tests.support.databases import connect

LIST_TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
    "postgresql": "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()",
    "mysql": "SHOW TABLES",
}


def test_every_table_is_either_emptied_or_kept(rig, kind):
    present = [name for (name,) in rig.rows(LIST_TABLES[kind])]
    own = tables.INDEXES if kind == "postgresql" else ()
    assert sorted(present) == sorted([*tables.EMPTIED, *tables.KEPT, *own])


def declarations(rig):
    with rig.store.read() as reader:
        return set(reader.catalog().declared), set(reader.schedules())


def test_emptying_the_queue_leaves_the_declarations_and_uses_no_id_again(rig):
    fill(rig)
    last, declared = rig.enqueue("a"), declarations(rig)
    with closing(connect(rig.url, autocommit=True)) as connection:
        framework.empty_queue(connection)

    assert [table for table in tables.EMPTIED if rig.rows(f"SELECT 1 FROM {table}")] == []
    assert declarations(rig) == declared
    assert declared[0] >= {"a", "b"} and declared[1] == {"b"}
    assert rig.enqueue("a") > last


def test_a_history_is_the_same_on_either_connection(rig, node):
    rig.declare("t", backoff=0)
    job_id, stream = rig.enqueue("t", payload={"name": "grüße"}), node.open("t")
    node.round()
    node.fail(stream.take()[0], "boom", traceback="line 1")
    node.complete(stream.take()[0], "7")

    with rig.store.read() as reader, closing(connect(rig.url)) as connection:
        history = reader.history(job_id)
        assert framework.history(connection, job_id) == history
        assert reader.history(job_id + 1) is None
    assert (history.state, history.result) == ("completed", "7")
    assert [(start.error, start.traceback) for start in history.starts] == [
        ("boom", "line 1"),
        (None, None),
    ]
