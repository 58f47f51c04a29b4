import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from pyrec.run import main
from pyrec.serve import client

VECTORS = np.random.default_rng(0).normal(size=(1300, 8))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYREC_TOKEN", raising=False)


def write(rows, vectors=None):
    """Save the articles, and return the arguments that read them."""
    Path("articles.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if vectors is None:
        return ["articles.jsonl", "--no-progress"]
    np.save("vectors.npy", vectors)
    return ["articles.jsonl", "--no-progress", "--vectors", "vectors.npy"]


def built(arguments):
    assert main(["build", *arguments, "--model", "news.pyrec"]) == 0
    return Path("news.pyrec").resolve()


@pytest.fixture
def sync(capsys):
    def sync(port, arguments, *options, status=0):
        assert main(["sync", *arguments, "--url", f"http://127.0.0.1:{port}/", *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return sync


def labels(server):
    page = server.ok("/items/list", start=0)
    return {item["item_id"]: (item["tags"], item["time"]) for item in page["items"]}


def test_only_the_difference_is_sent(start, sync):
    rows = [{"id": item, "section": "b|a", "date": 1714521600.001 + item} for item in range(6)]
    server = start(built(write(rows, VECTORS[:6])))
    before = labels(server)
    assert "0 added, 0 replaced, 0 relabelled, 0 removed, 6 unchanged" in sync(server.port, write(rows, VECTORS[:6]))

    rows[1]["section"], rows[2]["date"], rows[5]["id"] = None, None, 9
    changed = write(rows, VECTORS[[10, 1, 2, 3, 4, 5]])
    counts = "1 added, 1 replaced, 2 relabelled, 1 removed, 2 unchanged"
    assert counts in sync(server.port, changed, "--dry-run")
    assert labels(server) == before
    assert counts in sync(server.port, changed)
    after = {item: before[item] for item in (0, 3, 4)} | {1: ([], 1714521601.001), 2: (["a", "b"], None), 9: before[5]}
    assert labels(server) == after
    assert server.ok("/search", vector=VECTORS[10].tolist(), k=1)["items"] == [0]
    assert "0 removed, 6 unchanged" in sync(server.port, changed)

    assert "1 replaced, 0 relabelled, 0 removed" in sync(server.port, write([{"id": 0}], VECTORS[:1]), "--keep-missing")
    assert "'0' where the server has 0" in sync(server.port, write([{"id": "0"}], VECTORS[:1]), status=1)
    assert "no rows" in sync(server.port, write([]), status=1)
    assert labels(server) == after

    many = write([{"id": item} for item in range(100, 1400)], VECTORS)
    assert "1,300 added, 0 replaced, 0 relabelled, 6 removed" in sync(server.port, many)
    assert "1,300 unchanged" in sync(server.port, many)


def test_texts_and_a_token(start, sync, monkeypatch):
    rows = [{"id": "a", "title": "A late goal"}, {"id": "b", "title": "Rates rise"}]
    server = start(built(write(rows)), env={"PYREC_TOKEN": "secret"})
    assert "PYREC_TOKEN" in sync(server.port, write(rows), status=1)
    monkeypatch.setenv("PYREC_TOKEN", "secret")
    rows[1:] = [{"id": "b", "title": "Rates fall"}, {"id": "c", "title": "Café \ud83d"}, {"id": "d"}]
    counts = "1 added, 1 replaced, 0 relabelled, 0 removed, 1 unchanged, 1 skipped for having no text"
    assert counts in sync(server.port, write(rows))
    assert "3 unchanged" in sync(server.port, write(rows))
    assert "item 'e' does not fit" in sync(server.port, write([{"id": "e", "title": "x" * 2**22}]), status=1)


@pytest.fixture
def scripted():
    """A stand-in for a server, which gives `replies` in turn and records `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.path, json.loads(body or "null")))
            status, reply = server.replies.pop(0)
            self.send_response(status)
            if status == 302:
                self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def do_GET(self):
            self.do_POST()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_pages_retries_expiry_and_the_order_of_changes(scripted, sync, monkeypatch):
    def page(item, following):
        items = [{"item_id": item, "tags": [], "time": None, "fingerprint": None}]
        return 200, {"items": items, "next": following, "expires_before": now - 100}

    now = int(time.time())
    monkeypatch.setattr(client, "RETRY_PAUSES", (0,))
    scripted.replies = [page(1, 1), page(2, None), (503, {"error": "busy"}), (200, {}), (200, {})]
    rows = [{"id": 1, "title": "x", "date": now}, {"id": 3, "title": "y", "date": now - 101}]
    assert "1 skipped as expired" in sync(scripted.server_port, write(rows))
    sent = "/items", {"items": [{"item_id": 1, "time": now, "text": "x"}]}
    listed = [("/items/list", {"start": start}) for start in (0, 1)]
    assert scripted.requests == [*listed, sent, sent, ("/items/remove", {"item_ids": [2]})]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [([(302, {})], "redirects"), ([(503, {"error": "busy"})] * 2, "503: busy"), ([(200, [])], "a pyrec server")],
)
def test_failures_are_named(scripted, sync, monkeypatch, replies, cause):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0,))
    scripted.replies = list(replies)
    assert cause in sync(scripted.server_port, write([{"id": 1, "title": "x"}]), status=1)
    assert [path for path, _ in scripted.requests] == ["/items/list"] * len(replies)


def test_the_token_goes_to_no_proxy(start, model, scripted, monkeypatch):
    server = start(model, env={"PYREC_TOKEN": "secret"})
    scripted.replies = [(200, {"items": []})]
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{scripted.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    page = client.Client(f"http://127.0.0.1:{server.port}", "secret").post("/items/list", {})
    assert (len(page["items"]), scripted.requests) == (60, [])


def test_batches_keep_under_both_limits():
    rows = ["é" * 700_000] * 5 + ["x"] * 6
    batches = list(client.batches(rows, 4))
    assert list(map(len, batches)) == [2, 2, 4, 3]
    assert all(len(client.as_json({"items": batch})) <= 4 * 2**20 for batch in batches)


def test_tags_mean_the_same_in_a_file_and_over_http(start):
    cells = [" b | a ||b", "['a', 'b, c']", ["a|b", " c", 7], 7, "[Video]", "", [], None]
    rows = [{"id": item, "tags": cell} for item, cell in enumerate(cells)]
    server = start(built(write(rows, VECTORS[: len(cells)])))
    from_file = labels(server)
    assert from_file[0] == (["a", "b"], None)
    server.ok("/items", items=[{"item_id": 100 + row["id"], "tags": row["tags"], "vector": [1] * 8} for row in rows])
    assert {item - 100: found for item, found in labels(server).items() if item >= 100} == from_file
