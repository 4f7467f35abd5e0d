"""Each user can do its work with exactly the grants that docs/connections.md gives it."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import inturn
from inturn._core.errors import AccessDenied
from inturn._stores import open_store
from tests.api.conftest import WAIT, working
from tests.release.release_1 import FIRST_OF_THE_DATA, frozen_statements, run_script
from tests.support.databases import connect, query, scratch_database
from tests.support.processes import wait_until

PAGE = (Path(__file__).parents[2] / "docs" / "connections.md").read_text("utf-8")
HEADINGS = {"postgresql": "### PostgreSQL", "mysql": "### MySQL and MariaDB"}
USERS = ("migrator", "producer", "reader", "node", "handler")


def documented_grants(kind):
    """The statements for before the migration, and those for after it."""
    blocks = re.findall(r"```sql\n(.*?)```", PAGE.partition(HEADINGS[kind])[2], re.DOTALL)
    before, after = ([part.strip() for part in block.split(";")[:-1]] for block in blocks[:2])
    [privileges] = re.findall(r"own connection needs `(.*?)` on `inturn_jobs`", PAGE)
    after.append(f"GRANT {privileges} ON inturn_jobs TO handler")
    for_features = r"needs `([A-Z, ]+)` on `(inturn_(?:keyed_schedules|links))`(?: and on `(\w+)`)?"
    for privileges, *tables in re.findall(for_features, PAGE):
        after += (f"GRANT {privileges} ON {table} TO reader" for table in tables if table)
    return before, after


def as_user(url, user):
    return re.sub(r"//\w+@", f"//{user}@", url)


def migrate(url):
    with closing(open_store(as_user(url, "migrator"))) as store:
        return store.migrate()


@pytest.fixture
def granted(kind, server, request):
    """A database with the documented grants and no others. `migrator` has made its tables."""

    def grant(statements):
        for statement in statements:
            query(url, statement.replace(" app.", f" {urlsplit(url).path[1:]}."))

    before, after = documented_grants(kind)
    for user in USERS:
        query(server.admin_url, f"CREATE USER {user}")
    with scratch_database(server.admin_url) as url:
        if kind == "postgresql":
            grant(
                [
                    "REVOKE ALL ON SCHEMA public FROM PUBLIC",
                    "GRANT USAGE ON SCHEMA public TO handler",
                ]
            )
        grant(before)
        if request.param == "release 1":
            tables = frozen_statements(1, kind)
            run_script(as_user(url, "migrator"), tables[: tables.index(FIRST_OF_THE_DATA)])
            old = set(re.findall(r"inturn_\w+", "\n".join(tables)))
            new = set(re.findall(r"inturn_\w+", "\n".join(after))) - old
            after = [re.sub(rf"\b({'|'.join(new)}),", "", statement) for statement in after]
            after = [statement for statement in after if new.isdisjoint(statement.split())]
        else:
            assert [migrate(url) > 0, migrate(url)] == [True, 0]
        if request.param == "each table":
            [whole] = [statement for statement in after if "app.*" in statement]
            after.remove(whole)
            after += [whole.replace("*", table) for (table,) in query(url, "SHOW TABLES")]
        grant(after)
        yield url
    for user in USERS:
        query(server.admin_url, f"DROP USER {user}")


def use_every_table(url, processes, caplog):
    def declare(app):
        @app.job("pay", objects=["account:{name}"], max_attempts=2, backoff=0, object_rate="1000/s")
        def pay(name: str):
            job = inturn.current_job()
            if name == "bad" or job.attempt == 1:
                raise ValueError(name)
            with closing(connect(as_user(url, "handler"))) as connection:
                job.complete(connection, name)
                connection.commit()

        return pay

    with (
        closing(inturn.App(as_user(url, "producer"))) as producer,
        closing(inturn.App(as_user(url, "reader"))) as reader,
        closing(inturn.App(as_user(url, "node"))) as node,
        closing(connect(as_user(url, "producer"), autocommit=True)) as own,
    ):
        pay = declare(producer)
        jobs = [pay.using(dedupe_key="k").enqueue("ann") for _ in range(2)]
        jobs += pay.enqueue_many(iter([{"name": "ann"}] * 2))  # This asks what is declared.
        jobs += pay.using(connection=own).enqueue_many([{"name": "ann"}] * 2)
        with pytest.raises(AccessDenied, match="denied"):
            jobs[0].state()
        bad = declare(reader).enqueue("bad")

        declare(node)
        ticks = []
        node.job("tick", every=1, max_active=1, rate="100/s")(lambda: ticks.append(1))
        with working(node):
            assert [reader.get(job.id).result(WAIT) for job in jobs] == ["ann"] * len(jobs)
            with pytest.raises(inturn.JobFailed):
                bad.result(WAIT)
            assert node.pause(object="account:bad") and node.pause("pay")
            node.get(bad.id).retry()
            assert node.why(bad.id)
            node.get(bad.id).cancel()
            assert node.resume(object="account:bad") and node.resume("pay")
            wait_until(lambda: ticks, WAIT)
    assert not [message for message in caplog.messages if "denied" in message]
    doctor = processes.python(
        "-m", "inturn", "doctor", "--full", "--database", as_user(url, "node")
    )
    assert doctor.wait(WAIT) == 0, doctor.log


@pytest.mark.databases("postgresql", "mysql")
@pytest.mark.parametrize("granted", ["as written"], indirect=True)
def test_the_documented_grants_are_enough(granted, processes, caplog):
    use_every_table(granted, processes, caplog)


@pytest.mark.databases("postgresql", "mysql")
@pytest.mark.parametrize("granted", ["as written"], indirect=True)
def test_schedules_and_progress_need_only_their_documented_grants(granted):
    def digest():
        inturn.current_job().progress(1)

    with (
        closing(inturn.App(as_user(granted, "reader"))) as reader,
        closing(inturn.App(as_user(granted, "node"))) as node,
    ):
        node.job("digest")(digest)
        of_reader = reader.job("digest")(digest)
        for every in (60, 0.1):
            of_reader.schedule("ann", every=every)
        with working(node):
            wait_until(lambda: query(granted, "SELECT id FROM inturn_jobs"), WAIT)
            assert wait_until(lambda: node.get(1).info().progress, WAIT).done == 1
        assert of_reader.unschedule("ann")


@pytest.mark.databases("postgresql", "mysql")
@pytest.mark.parametrize("granted", ["as written"], indirect=True)
def test_groups_need_only_their_documented_grants(granted):
    with (
        closing(inturn.App(as_user(granted, "reader"))) as reader,
        closing(inturn.App(as_user(granted, "node"))) as node,
    ):
        node.job("step")(lambda: None)
        step = reader.job("step")(lambda: None).using(group="g", depends_on="g")
        step.enqueue_many([{}, {}])
        assert reader.group("g").counts() == {"new": 2}
        with working(node):
            assert reader.group("g").wait(WAIT) == {"completed": 2}


@pytest.mark.databases("mysql")
@pytest.mark.parametrize("granted", ["each table"], indirect=True)
def test_a_node_needs_nothing_beyond_its_own_tables(granted, processes, caplog):
    use_every_table(granted, processes, caplog)


@pytest.mark.databases("postgresql", "mysql")
@pytest.mark.parametrize("granted", ["release 1"], indirect=True)
def test_an_upgrade_needs_no_new_grant_but_the_migrators(granted, kind, processes, caplog):
    query(granted, "INSERT INTO inturn_nodes VALUES (1, 'old', '{}', 1, 1, ?)", [2**62])
    with closing(inturn.App(as_user(granted, "producer"))) as producer:
        job_id = producer.job("a")(lambda: None).enqueue().id
    assert migrate(granted) == 1
    if kind == "postgresql":
        with pytest.raises(Exception, match="permission denied"):
            query(as_user(granted, "producer"), "SELECT inturn_fence()")

    with closing(inturn.App(as_user(granted, "node"))) as node:
        node.job("a")(lambda: 7)
        with working(node):
            assert ("lacks the ALTER privilege" in caplog.text) == (kind == "mysql")
            query(granted, "DELETE FROM inturn_nodes")
            if kind == "mysql":
                wait_until(lambda: caplog.text.count("Run `inturn migrate` again") == 2, WAIT)
                assert migrate(granted) == 0
            assert node.get(job_id).result(WAIT) == 7
            wait_until(lambda: query(granted, "SELECT conversion FROM inturn_control") == [(None,)])
    use_every_table(granted, processes, caplog)


@pytest.mark.databases("postgresql")
def test_the_page_lists_every_table(rig):
    tables = query(rig.url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    [of_node] = [
        grant for grant in documented_grants("postgresql")[1] if grant.endswith("\nTO node")
    ]
    assert re.findall(r"inturn_\w+", of_node) == sorted(table for (table,) in tables)
