"""Limits on headers and on slow requests, and the two tokens."""

import http.client
import json
import socket
import time

import pytest

from pyrec.run import main
from pyrec.serve.http.connection import MAX_HEAD
from tests.serve.conftest import Server, write_model

IMPATIENT = "import sys, pyrec.run, pyrec.serve.http.connection as c; c.PATIENCE = 1; sys.exit(pyrec.run.main())"
POST = b"POST /recommend HTTP/1.1\r\nHost: a\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    server = Server(write_model(tmp_path_factory.mktemp("impatient") / "news.pyrec"), program=("-c", IMPATIENT))
    try:
        yield server.wait_until_listening()
    finally:
        server.kill()


def answer_to(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(request)
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        return reply.status, json.load(reply)


def padded(size):
    return (b"GET /ping HTTP/1.1\r\nHost: a\r\nPadding: ").ljust(size - 4, b"x") + b"\r\n\r\n"


@pytest.mark.parametrize(
    "request_bytes",
    [
        padded(MAX_HEAD + 1),
        padded(2**20),
        b"GET /ping?" + b"x" * 2**17,
        POST + b"A: b\r\n" * 2**15,
        POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nTrailer: " + b"x" * 2**17,
    ],
    ids=["one over", "one long", "url", "many", "trailer"],
)
def test_large_headers_are_refused(server, request_bytes):
    status, reply = answer_to(server, request_bytes)
    assert (status, "65,536" in reply["error"]) == (431, True)
    assert answer_to(server, padded(MAX_HEAD))[0] == 200


@pytest.mark.parametrize(
    "begun", [b"PO", POST, POST + b"Content-Length: 9\r\n\r\n", POST + b"Content-Length: 9\r\n\r\n{"]
)
def test_a_request_that_stops_anywhere_gets_a_408(impatient, begun):
    assert answer_to(impatient, begun)[0] == 408


def test_a_connection_may_rest_between_requests(impatient):
    connection = impatient.connect()
    for rest in 1.6, 0:
        connection.request("POST", "/recommend", '{"user_id": 1}')
        assert json.load(connection.getresponse())["items"]
        time.sleep(rest)
    connection.close()


def test_the_feed_token_opens_slates_and_events_alone(model, start):
    server = start(model, env={"PYREC_TOKEN": "full", "PYREC_FEED_TOKEN": "feed"})
    full, feed = ({"Authorization": f"Bearer {token}"} for token in ("full", "feed"))
    routes = [
        (method.upper(), path) for path, [method] in server.send("GET", "/openapi.json", None, full)[1]["paths"].items()
    ]
    opened = {path for method, path in routes if server.send(method, path, {}, feed)[0] != 403}
    slates = {"/recommend", "/recommend/batch", "/rank", "/similar", "/search", "/trending"}
    assert opened == slates | {"/events", "/feedback", "/feedback/batch", "/ping", "/health"}
    assert server.send("POST", "/feedback", {"user_id": 1, "clicked": 1}, feed)[0] == 200
    assert server.send("POST", "/recommend", {"user_id": 1}, {"Authorization": "Bearer "})[0] == 401
    assert server.send("POST", "/users/remove", {"user_id": 1}, full)[0] == 200


@pytest.mark.parametrize("full", ["", "same"])
def test_a_feed_token_that_would_guard_nothing_is_refused(model, full, monkeypatch, capsys):
    monkeypatch.setenv("PYREC_TOKEN", full)
    monkeypatch.setenv("PYREC_FEED_TOKEN", "same")
    assert main(["serve", "--model", str(model), "--port", "0"]) == 1
    assert "needs a different token" in capsys.readouterr().err


def test_a_connection_whose_request_was_answered_before_its_body_is_closed_when_idle(model, start):
    brief = "import pyrec.serve.http.connection as c; c.KEEP_ALIVE = 1"
    server = start(model, program=("-c", f"{brief}; {IMPATIENT}"), env={"PYREC_TOKEN": "full"})
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(POST + b"Content-Length: 2\r\n\r\n")
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert (reply.status, list(json.load(reply))) == (401, ["error"])
        connection.sendall(b"{}")
        assert connection.recv(1) == b""


def test_connections_past_the_limit_get_a_503(model, start):
    few = "import pyrec.serve.http.connection as c; c.MAX_CONNECTIONS = 2"
    server = start(model, program=("-c", f"{few}; {IMPATIENT}"))
    with socket.create_connection(("127.0.0.1", server.port)), socket.create_connection(("127.0.0.1", server.port)):
        assert server.send("GET", "/ping")[0] == 503
    server.until(lambda: server.send("GET", "/ping")[0] == 200)


def test_large_bodies_are_bounded_together_and_their_room_comes_back(model, start):
    small = "import sys, pyrec.run, pyrec.serve.http.connection as c; c.MAX_HELD = 50_000; sys.exit(pyrec.run.main())"
    server, body = start(model, program=("-c", small)), b'{"user_id": 1}'.ljust(30_000)
    with socket.create_connection(("127.0.0.1", server.port)) as slow:
        slow.sendall(POST + b"Content-Length: 40000\r\n\r\n" + body)
        server.until(lambda: server.send("POST", "/recommend", body)[0] == 503)
        assert server.post("/recommend", user_id=1)[0] == 200
    server.until(lambda: server.send("POST", "/recommend", body)[0] == 200)
