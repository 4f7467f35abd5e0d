"""Fixtures that run a test on each kind of database.

INTURN_TEST_DATABASES                               the kinds to test, such as "sqlite,mysql"
INTURN_TEST_POSTGRESQL, INTURN_TEST_MYSQL           the URL of an existing server to use
INTURN_TEST_POSTGRESQL_BIN, INTURN_TEST_MYSQL_BIN   the bin folder of another build to start
"""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryDirectory

import pytest

from tests.support.databases import KINDS, scratch_database
from tests.support.processes import LastWill, Processes
from tests.support.proxy import Proxy
from tests.support.reused_databases import ReusedDatabases
from tests.support.rig import Rig, RigNode
from tests.support.servers import Server, memory_folder, new_server
from tests.support.shared_servers import SharedServers, shared_server_url

SERVERS_ADDRESS = pytest.StashKey[str]()
NEED_A_SERVER = {"own_server", "proxy"}


def enabled_kinds() -> set[str]:
    setting = os.environ.get("INTURN_TEST_DATABASES") or ",".join(KINDS)
    kinds = {kind.strip() for kind in setting.split(",")}
    if not kinds <= set(KINDS):
        raise pytest.UsageError(f"INTURN_TEST_DATABASES takes {','.join(KINDS)}, not {setting!r}")
    return kinds


def marked_kinds(node: pytest.Item) -> tuple[str, ...]:
    marker = node.get_closest_marker("databases")
    if marker and not (marker.args and set(marker.args) <= set(KINDS)):
        raise pytest.UsageError(f"{node.nodeid}: the databases marker takes some of {KINDS}")
    return marker.args if marker else KINDS


def speed_up_children() -> None:
    """Tests start hundreds of Python processes, so their imports are much of the run."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def let_children_be_interrupted() -> None:
    """A shell starts background jobs with SIGINT ignored, and their children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "databases(*kinds): run only on these kinds of database")
    enabled_kinds()
    Server.root = memory_folder()
    if hasattr(config, "workerinput"):
        config.stash[SERVERS_ADDRESS] = config.workerinput["servers_address"]
    else:
        speed_up_children()
        let_children_be_interrupted()
        servers = SharedServers()
        config.add_cleanup(servers.close)
        config.stash[SERVERS_ADDRESS] = servers.address


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node) -> None:
    node.workerinput["servers_address"] = node.config.stash[SERVERS_ADDRESS]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "kind" in metafunc.fixturenames:
        kinds = marked_kinds(metafunc.definition)
        if NEED_A_SERVER.intersection(metafunc.fixturenames):
            kinds = tuple(kind for kind in kinds if kind != "sqlite")
        metafunc.parametrize("kind", kinds, indirect=True)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    enabled, selected, deselected = enabled_kinds(), [], []
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        kinds = [parameters["kind"]] if "kind" in parameters else marked_kinds(item)
        (selected if enabled.intersection(kinds) else deselected).append(item)
    config.hook.pytest_deselected(items=deselected)
    items[:] = selected


def pytest_collection_finish() -> None:
    gc.freeze()  # The modules and the tests stay, so the garbage collector need not look at them.


@pytest.fixture
def kind(request: pytest.FixtureRequest) -> str:
    """Each of "sqlite", "postgresql" and "mysql", unless the `databases` marker narrows it."""
    return request.param


@pytest.fixture(scope="session")
def sqlite_folder() -> Iterator[str]:
    with TemporaryDirectory(
        prefix="inturn-", dir=memory_folder(), ignore_cleanup_errors=True
    ) as folder:
        will = LastWill('rm -rf "$1"', folder)
        yield folder
        will.revoke()


@pytest.fixture(scope="session")
def reused_databases() -> Iterator[ReusedDatabases]:
    with closing(ReusedDatabases()) as databases:
        yield databases


@pytest.fixture
def url(
    kind: str, request: pytest.FixtureRequest, sqlite_folder: str, reused_databases: ReusedDatabases
) -> Iterator[str]:
    """An empty database, which may be migrated already if the test has a `rig`."""
    if kind == "sqlite":
        with TemporaryDirectory(dir=sqlite_folder, ignore_cleanup_errors=True) as folder:
            yield f"sqlite:///{folder}/inturn.db"
    else:
        # Other tests may leave an application behind that would connect again.
        may_reuse = "rig" in request.fixturenames and request.path.parent.name == "contract"
        server = shared_server_url(request.config.stash[SERVERS_ADDRESS], kind)
        with (reused_databases.lend if may_reuse else scratch_database)(server) as url:
            yield url


@pytest.fixture
def rig(url: str) -> Iterator[Rig]:
    """A migrated database, on which a test runs rounds one at a time."""
    with closing(Rig(url)) as rig:
        yield rig


@pytest.fixture
def node(rig: Rig) -> RigNode:
    return rig.node()


@pytest.fixture
def own_server(kind: str) -> Iterator[Server]:
    """A server that this test may kill. Its `url` is an empty database."""
    server = new_server(kind)
    server.root = None  # Its files are on the disk.
    with server:
        yield server


@pytest.fixture
def proxy(url: str) -> Iterator[Proxy]:
    """A fault proxy. Its `url` reaches the same database as the `url` fixture."""
    with Proxy(url) as proxy:
        yield proxy


@pytest.fixture
def processes() -> Iterator[Processes]:
    """Starts children and kills them after the test. A failed test shows their logs."""
    with Processes() as processes:
        yield processes
        for process in processes.started:
            print(process.describe())
