import asyncio
import fcntl
import json
import os
import subprocess
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from inturn._server.access import TlsFiles
from tests.support.processes import Processes
from tests.zeebe.rest import RestServer
from tests.zeebe.served import Served

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def no_client_settings(monkeypatch):
    """Credentials in the environment would send a client to Camunda's cloud."""
    for name in list(os.environ):
        if name.startswith(("ZEEBE_", "CAMUNDA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1,localhost")


@pytest.fixture(scope="session")
def gateway_loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def serve(gateway_loop, rig, caplog):
    """Starts gateways on the rig's database, where the job type "task" is declared."""
    rig.declare("task")
    with ExitStack() as exits:

        def start(url=rig.url, **options):
            return exits.enter_context(closing(Served(gateway_loop, url, **options)))

        yield start
    errors = [r for r in caplog.get_records("call") if r.levelname == "ERROR"]
    assert [r.getMessage() for r in errors if r.name.startswith(("inturn", "grpc"))] == []


@pytest.fixture
def served(serve):
    return serve()


@pytest.fixture
def client(served):
    return served.client()


@pytest.fixture(scope="session")
def rest_server(tmp_path_factory):
    with Processes() as processes:
        with closing(RestServer(processes, tmp_path_factory.mktemp("rest"))) as server:
            yield server
        assert "Traceback" not in server.process.log


@pytest.fixture
def rest(rest_server):
    """A server that the tests of the REST API share. Each has a declared `job_type` of its own."""
    rest_server.declare_another_type()
    return rest_server


@pytest.fixture
def tls(tmp_path):
    tls = TlsFiles(tmp_path / "cert.pem", tmp_path / "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    more = ["-addext", names, "-keyout", tls.key, "-out", tls.cert]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    return tls


@pytest.fixture(scope="session")
def npm_clients():
    """Installs what package.json pins. The lock on it keeps parallel test processes apart."""
    manifest, receipt = HERE / "package.json", HERE / "node_modules" / ".installed"
    with manifest.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        wanted = json.dumps(json.load(file)["dependencies"])
        if not receipt.exists() or receipt.read_text() != wanted:
            flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "install", *flags], cwd=HERE, check=True, timeout=170)
            receipt.write_text(wanted)
