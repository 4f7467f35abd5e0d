"""Writes a database of the current format, of each kind, with every state and feature in use.

Run it once for each new format, and never again: python -m tests.release.store_format
"""

import re
import tempfile
from contextlib import closing

from inturn._core.schedule import Schedule
from inturn._service.act import cancel_job, set_paused
from inturn._stores.contract import FORMAT
from tests.release.release_1 import FIRST_OF_THE_DATA, FORMATS, SEPARATOR
from tests.release.stored_features import add_features
from tests.support.databases import connect, scratch_database
from tests.support.operations import set_schedules
from tests.support.rig import Rig
from tests.support.servers import server_url


def fill(rig: Rig) -> None:
    rig.declare("a", "o:{keys[*]}", on_failure="hold", max_active=50, rate="1000/s")
    rig.declare("b", object_rate="1000/s")
    set_schedules(rig.store, {"b": Schedule("b", cron="30 2 * * *", timezone="Europe/Berlin")})
    node = rig.node(node_id=77)
    stream = node.open("a", "b")

    def start(job_type, *keys, **fields):
        rig.enqueue(job_type, payload={"keys": keys, "text": "grüße 😀"}, **fields)
        node.round()
        return next(iter(stream.take()), None)

    node.complete(start("a", dedupe_key="k"), "12345678901234567890.5")  # 1
    start("a", dedupe_key="k")  # 2, a duplicate
    node.fail(start("b"), "it broke", traceback="Traceback", final=True)  # 3
    node.fail(start("a", "x"), final=True)  # 4, held
    node.fail(start("a", "y"), delay_ms=3_600_000)  # 5, retrying
    start("a", "z")  # 6, active
    start("a", "x", "y", "z")  # 7, waiting
    start("a", "z", delay_ms=7_200_000)  # 8, scheduled
    start("c")  # 9, parked
    set_paused(rig.store, "operator", "object", "o:p", paused=True)
    start("a", "p")  # 10, waiting for a paused object
    node.engine.inbox.close(stream)
    start("a", version=2)  # 11, ready
    cancel_job(rig.store, "operator", rig.enqueue("b"))  # 12
    add_features(rig, node)
    rig.enqueue("a", payload={"keys": ["z"]})  # The last job is new.


def dump(rig: Rig) -> str:
    kind, statements = rig.store.address.kind, rig.store.migration_statements()
    tables = re.findall(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)", "\n".join(statements))
    statements.append(FIRST_OF_THE_DATA)
    with closing(connect(rig.url)) as connection:
        for table in tables:
            cursor = connection.cursor()
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                stored = {
                    n: v for n, v in zip(names, row, strict=True) if not n.startswith("ready_")
                }
                values = ", ".join(literal(kind, value) for value in stored.values())
                keep_id = " OVERRIDING SYSTEM VALUE" * (kind == "postgresql")
                statements.append(
                    f"INSERT INTO {table} ({', '.join(stored)}){keep_id} VALUES ({values})"
                )
    for table in ("inturn_jobs", "inturn_actions") if kind == "postgresql" else ():
        sequence = f"pg_get_serial_sequence('{table}', 'id')"
        statements.append(f"SELECT setval({sequence}, max(id)) FROM {table}")
    return SEPARATOR.join(statements) + ";\n"


def literal(kind: str, value: object) -> str:
    if isinstance(value, list):
        return f"'{{{','.join(map(str, value))}}}'"
    if isinstance(value, str):
        text = value.replace("\\", "\\\\") if kind == "mysql" else value
        return "'" + text.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


def write(url: str) -> None:
    with closing(Rig(url)) as rig:
        fill(rig)
        (FORMATS / f"{FORMAT}-{rig.store.address.kind}.sql").write_text(dump(rig), "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(f"sqlite:///{folder}/inturn.db")
    for kind in ("postgresql", "mysql"):
        with server_url(kind) as server, scratch_database(server) as url:
            write(url)
