"""Tokens, addresses, TLS, and pages on other origins."""

import re
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from inturn._cli import serve as command
from inturn._core.errors import ConfigurationError
from inturn._server.access import SCOPES, Access, Forbidden, TlsFiles, Unauthenticated
from inturn._server.addresses import parse_address
from tests.http.server import problem

pytestmark = pytest.mark.databases("sqlite")

SECRET = "0123456789abcdef"


def bearer(scope):
    return {"Authorization": f"Bearer {scope}-{SECRET}"}


def test_token_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "tokens"
    text = f"# ours\r\n\r\nshop\tEnqueue, read  {SECRET} # new; ok\r\nbot work x{SECRET}#\r\n"
    file.write_bytes(text.encode("utf-8-sig"))
    access = Access.load(file)

    assert access.authorize(f"bearer  {SECRET}", "enqueue") == "shop"
    assert access.authorize(f"Bearer x{SECRET}#", "work") == "bot"
    with pytest.raises(Forbidden, match="'shop' lacks the scope 'work'"):
        access.authorize(f"Bearer {SECRET}", "work")
    for header in (None, "", "Bearer", SECRET, f"Basic {SECRET}", f"Bearer {SECRET}é"):
        with pytest.raises(Unauthenticated):
            access.authorize(header, "read")


@pytest.mark.parametrize(
    "text",
    [
        f'shop enqueue,read "{SECRET}"',
        f"shop enqueue,read '{SECRET}' # ours",
        f"shop enqueue,read \u201c{SECRET}\u201d",
        f'"shop enqueue,read {SECRET}" \r\n',
        f'"bot work x{SECRET};shop enqueue,read {SECRET};"',
        f'"shop","enqueue,read","{SECRET}"\r\n,,\r\n',
        f"bot work x{SECRET}\r\ufeffshop\u00a0enqueue,read\u00a0{SECRET}",
    ],
)
def test_tokens_as_people_type_them(text):
    access = Access.parse(text)
    assert access.authorize(f"Bearer {SECRET}", "read") == "shop"
    assert access.authorize(f"Bearer {SECRET}", "enqueue") == "shop"


def test_a_client_may_send_the_quotes_of_a_quoted_secret(caplog):
    access = Access.parse(f'a read "{SECRET}"; b read "{SECRET[2:]}"; c read x{SECRET}')
    assert access.authorize(f'Bearer "{SECRET}"', "read") == "a"
    assert access.authorize(f'Bearer "{SECRET[2:]}"', "read") == "b"
    assert "must send its quotes" in caplog.text
    for secret in (SECRET[2:], f'"x{SECRET}"'):
        with pytest.raises(Unauthenticated):
            access.authorize(f"Bearer {secret}", "read")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no token"),
        (SECRET, "line 1: this is not a token entry"),
        (f"\nshop {SECRET} read", "line 2: the scopes must be"),
        ("shop read short", "16 or more"),
        (f"a read {SECRET}; b work {SECRET}", "twice"),
    ],
)
def test_bad_tokens_are_refused_without_being_shown(monkeypatch, text, cause):
    monkeypatch.setenv("INTURN_TOKENS", text)
    with pytest.raises(ConfigurationError, match=cause) as raised:
        Access.load()
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("80", "127.0.0.1:80"),
        (":80", "127.0.0.1:80"),
        ("localhost:0", "localhost:0"),
        ("[::1]:80", "[::1]:80"),
    ],
)
def test_loopback_address_needs_no_tokens(text, address):
    assert str(parse_address("--http", text, may_be_public=False)) == address


@pytest.mark.parametrize("text", ["0.0.0.0:80", "[::]:80", "0:80", "localhost.example:80"])
def test_other_address_needs_tokens_or_consent(text):
    with pytest.raises(ConfigurationError, match="--allow-anonymous"):
        parse_address("--http", text, may_be_public=False)
    assert str(parse_address("--http", text, may_be_public=True)) == text


@pytest.mark.parametrize("text", ["", "localhost", "http://localhost:80", "::1", "a:65536"])
def test_malformed_address_is_refused(text):
    with pytest.raises(ConfigurationError, match="HOST:PORT"):
        parse_address("--http", text, may_be_public=True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_page_on_another_origin_is_refused(server, headers):
    response = server.post("/v1/jobs", content='{"format": "never"}', headers=headers)
    assert "another origin" in problem(response, 403)


@pytest.mark.parametrize("host", ["rebound.example", "localhost.example:80", "127.0.0.1.example"])
def test_rebound_name_is_refused(server, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert "--allow-host" in problem(server.get("/v1/status", headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:80", "127.0.0.1", "queue.example:8080"])
def test_own_names_and_own_pages_are_served(server, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Content-Type": "text/plain"}
    assert server.post("/v1/jobs", content="[]", headers=headers).status_code == 201


def test_with_tokens_and_tls_every_route_needs_its_scope(serve, own_db, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    subject = "-subj /CN=inturn -addext subjectAltName=IP:127.0.0.1"
    openssl = [*request.split(), *subject.split(), "-out", cert, "-keyout", key]
    subprocess.run(openssl, check=True, capture_output=True)
    with pytest.raises(ConfigurationError, match="PEM"):
        TlsFiles(key, cert).check()
    tokens = ";".join(f"{scope}-bot {scope} {scope}-{SECRET}" for scope in SCOPES)
    server = serve(
        own_db.url,
        *("--tls-cert", cert, "--tls-key", key),
        env={"INTURN_TOKENS": tokens},
        verify=ssl.create_default_context(cafile=cert),
    )
    with pytest.raises(httpx.TransportError):
        server.get(f"http://127.0.0.1:{server.port}/v1/openapi.json")

    paths = server.get("/v1/openapi.json").json()["paths"]
    del paths["/v1/openapi.json"]
    for path, operations in paths.items():
        for method, operation in operations.items():
            needed = "read" if method == "get" else "operate"
            if path in ("/v1/jobs", "/v1/schedules", "/v1/unschedule") and method == "post":
                needed = "enqueue"
            elif path.startswith(("/v1/streams", "/v1/activations", "/v1/reports")):
                needed = "work"
            needed = "work" if path.endswith("/depends_on") else needed
            assert operation["security"] == [{"bearer": [needed]}]
            target = re.sub(r"\{\w+\}", "1", path)
            response = server.client.request(method, target)
            assert "needs a token" in problem(response, 401)
            assert response.headers["www-authenticate"].startswith("Bearer")
            for scope in SCOPES:
                status = server.client.request(method, target, headers=bearer(scope)).status_code
                assert status in ((200, 400, 404) if scope == needed else (403,)), (path, scope)

    headers = bearer("operate") | {"Host": "any.example"}
    assert server.post("/v1/pause", json={"type": "a"}, headers=headers).json() == {"changed": True}
    [action] = server.get("/v1/actions", headers=bearer("read")).json()["actions"]
    assert (action["actor"], action["action"]) == ("operate-bot", "pause")
    assert SECRET not in server.process.log


@pytest.mark.parametrize("flag", ["http", "grpc"])
def test_command_checks_each_address(monkeypatch, flag):
    # Half a TLS setting is refused next, so that this test can never bind the address.
    options = {flag: "0.0.0.0:0", "tls_cert": Path("cert.pem")}
    with pytest.raises(ConfigurationError, match=f"--{flag} 0.0.0.0:0 is not a loopback"):
        command.serve(**options)
    with pytest.raises(ConfigurationError, match="both --tls-cert and --tls-key"):
        command.serve(**options, allow_anonymous=True)
    monkeypatch.setenv("INTURN_TOKENS", f"shop read {SECRET}")
    with pytest.raises(ConfigurationError, match="both --tls-cert and --tls-key"):
        command.serve(**options)


@pytest.mark.parametrize(("module", "extra"), [("grpc", "zeebe"), ("uvicorn", "server")])
def test_missing_extra_is_named(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigurationError, match=rf"inturn\[{extra}\]"):
        command.serve(grpc="127.0.0.1:0", tls_cert=Path("cert.pem"))
