import json
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.catalogue import client
from pyrec.run import main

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
    assert counts in sync(server.port, changed, "--force")
    after = {item: before[item] for item in (0, 3, 4)} | {1: ([], 1714521601.001), 2: (["a", "b"], None), 9: before[5]}
    assert labels(server) == after
    assert server.ok("/search", vector=VECTORS[10].tolist(), k=1)["items"] == [0]
    assert "0 removed, 6 unchanged" in sync(server.port, changed)

    assert "1 replaced, 0 relabelled, 0 removed" in sync(server.port, write([{"id": 0}], VECTORS[:1]), "--keep-missing")
    assert "'0' where the server has 0" in sync(server.port, write([{"id": "0"}], VECTORS[:1]), status=1)
    assert "no rows" in sync(server.port, write([]), status=1)
    assert labels(server) == after

    many = write([{"id": item} for item in range(100, 1400)], VECTORS)
    assert "1,300 added, 0 replaced, 0 relabelled, 6 removed" in sync(server.port, many, "--force")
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
    assert "1 skipped as expired" in sync(scripted.server_port, write(rows), "--force")
    sent = "/items", {"items": [{"item_id": 1, "time": now, "title": "x", "text": "x"}]}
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


def numbered(count, **columns):
    """The arguments for so many articles. A column is one cell for all, or a function of the id."""
    cells = ({name: cell(item) if callable(cell) else cell for name, cell in columns.items()} for item in range(count))
    return write([{"id": item, **row} for item, row in enumerate(cells)], VECTORS[:count])


def without_record(model):
    """As a model from Python has it."""
    rec = Recommender.load(model)
    rec.metadata.pop("pyrec.catalogue")
    rec.save(model)
    return model


def feed(*entries):
    items = "".join(f"<item><guid>{item}</guid><title>Story {item}</title>{more}</item>" for item, more in entries)
    Path("latest").write_text(f'<rss version="2.0"><channel>{items}</channel></rss>')
    return ["latest", "--no-progress"]


PAYWALL = {"category": "news", "access": lambda item: "paid" if item % 2 else "free"}
PAID = ["access:paid", "news"]


def tags_of(server, item):
    return sorted(labels(server)[item][0])


def test_over_a_tenth_is_removed_only_by_force(start, sync):
    server = start(built(numbered(20, section="old")))
    before, cut_off = labels(server), numbered(17, section="new")
    assert "remove 3 of the server's 20" in sync(server.port, cut_off, status=1)
    assert "would be refused" in sync(server.port, cut_off, "--dry-run")
    assert labels(server) == before
    assert "2 removed" in sync(server.port, numbered(18, section="old"))
    assert "17 removed" in sync(server.port, numbered(1, section="old"), "--force")


def test_a_feed_removes_no_article_and_no_tag(start, sync):
    rows = [{"sku": item, "title": f"Story {item}", "category": "news", "access": "paid"} for item in "abc"]
    server = start(built([*write(rows), "--id-column", "sku", "--tag-column", "category", "--tag-column", "access:"]))
    latest = feed(("a", "<category>live</category>"), ("d", ""))
    assert "1 added, 0 replaced, 1 relabelled, 0 removed" in sync(server.port, latest, "--force")
    assert (sorted(labels(server)), tags_of(server, "a")) == ([*"abcd"], ["access:paid", "live", "news"])
    assert "2 unchanged" in sync(server.port, write(rows), "--keep-missing")
    assert tags_of(server, "a") == PAID


@pytest.mark.parametrize("command", [["build"], ["replay", "log.csv", "--items"]])
def test_a_sync_reads_as_the_model_was_read(start, sync, command):
    def lines(count):
        Path("a.csv").write_text("".join(f"s{item};Story {item};news;paid;01/05/2024 09:00\n" for item in range(count)))
        return ["a.csv", "--no-progress"]

    Path("log.csv").write_text("user,item,time\nann,s0,2024-05-02\nann,s1,2024-05-03\n")
    flags = "--article-columns sku,blurb,desk,access,day --id-column sku --text-column blurb --tag-column desk"
    flags += " --tag-column access: --item-time-column day --timezone Asia/Tokyo --model news.pyrec"
    assert main([*command, *lines(2), *flags.split(), "--item-time-format", "%d/%m/%Y %H:%M"]) == 0
    server = start(Path("news.pyrec").resolve())
    assert "1 added, 0 replaced, 0 relabelled, 0 removed, 2 unchanged" in sync(server.port, lines(3))
    assert (tags_of(server, "s2"), labels(server)["s2"][1]) == (PAID, 1714521600)


def test_flags_given_to_a_sync_are_kept_through_a_kill_and_a_snapshot(start, sync):
    server = start(model := built(numbered(4, **PAYWALL)))
    sync(server.port, numbered(4, **PAYWALL), "--tag-column", "category", "--tag-column", "access:")
    sync(server.port, numbered(4, **PAYWALL), "--no-tags")
    for count in (6, 8):
        server.kill()
        server = start(model)
        assert "2 added, 0 replaced, 0 relabelled" in sync(server.port, numbered(count, **PAYWALL))
        assert tags_of(server, count - 1) == PAID
        server.ok("/snapshot")
    assert "no column named access" in sync(server.port, numbered(8, category="news"), status=1)
    assert server.post("/items/reading", reading='{"flags": {"articles": "x"}}')[0] == 422


def test_a_model_with_no_record_keeps_its_tags(start, sync):
    flags = ["--tag-column", "category", "--tag-column"]
    server = start(without_record(built([*numbered(4, **PAYWALL), *flags, "access:"])))
    assert "2 added, 0 replaced, 0 relabelled" in sync(server.port, numbered(6, **PAYWALL))
    assert tags_of(server, 5) == PAID


def test_labels_that_no_record_explains_stop_a_sync(start, sync):
    columns = PAYWALL | {"date": 1714521600, "embargo": lambda item: 4e9 if item else 1714521600}
    tag_flags, time_flags = ["--tag-column", "category", "--tag-column", "access"], ["--time-column", "embargo"]
    server = start(without_record(built([*numbered(4, **columns), *tag_flags, *time_flags])))
    before, longer = labels(server), numbered(6, **columns)
    assert "would lose tags" in sync(server.port, longer, *time_flags, status=1)
    assert "would release the article 1" in sync(server.port, longer, *tag_flags, status=1)
    assert labels(server) == before
    sync(server.port, longer, *tag_flags, *time_flags)
    assert "6 unchanged" in sync(server.port, longer)


def test_a_column_that_was_found_is_never_passed_over(start, sync):
    server = start(built(numbered(4, category="news", tags="paid", date=1714521600)))
    assert "would lose tags" in sync(server.port, numbered(4, category="news"), status=1)
    assert "line 1: tags" in sync(server.port, numbered(5, category="news", tags="['paid"), status=1)
    sync(server.port, numbered(5, date=4e9))
    assert labels(server)[4][1] == 4e9
    assert "vectors were given" in sync(server.port, write([{"id": 0, "title": "x"}]), "--keep-missing", status=1)


def test_an_unreadable_headline_stops_no_retraction(start, sync):
    rows = [{"id": item, "title": f"{word} news"} for item, word in enumerate("abcdefghij")]
    server = start(built(write(rows)))
    rows[:1] = [{"id": 10, "title": "أمطار غزيرة تغرق الشمال"}, {"id": 11, "title": "البنك المركزي يثبت أسعار الفائدة"}]
    assert "cannot read the Arabic" in sync(server.port, write(rows))
    assert sorted(labels(server)) == list(range(1, 12))
    assert {10, 11} <= server.eligible("ann")
    assert server.post("/search", text="أمطار غزيرة")[0] == 422


def test_a_zone_settles_times_in_files_and_requests(start, sync, capsys):
    moment = int(time.time()) - 60
    in_tokyo = datetime.fromtimestamp(moment, ZoneInfo("Asia/Tokyo")).strftime("%Y-%m-%d %H:%M:%S")
    articles = numbered(2, date=in_tokyo)
    server = start(model := built(articles))
    assert "held back for under 14 hours" in capsys.readouterr().out
    item = {"item_id": 0, "time": in_tokyo}
    assert "--timezone" in server.ok("/items", items=[item | {"vector": VECTORS[0].tolist()}])["warning"]
    assert "--timezone" in server.ok("/items/update", items=[item])["warning"]
    assert server.ok("/items/update", items=[item | {"time": f"{in_tokyo}Z"}]) == {"ok": True}
    assert server.eligible("ann") == set()

    assert "held back" not in sync(server.port, articles, "--timezone", "Asia/Tokyo")
    assert server.ok("/items/update", items=[item]) == {"ok": True}
    assert "2 unchanged" in sync(server.port, articles)
    assert labels(server) == dict.fromkeys((0, 1), ([], moment))

    server.kill()
    server = start(model, "--timezone", "+10:00")
    server.ok("/items/update", items=[item])
    assert labels(server)[0] == ([], moment - 3600)


def test_a_row_that_is_cut_off_does_not_open_the_paywall(start, sync):
    def cut(text):
        Path("articles.csv").write_text(text)
        np.save("vectors.npy", VECTORS[: len(text.splitlines()) - 1])
        return ["articles.csv", "--vectors", "vectors.npy"]

    whole = "id,date,access\n1,2024-05-01,free\n2,2099-05-01,paid"
    server = start(built([*cut(whole), "--tag-column", "access:"]))
    before = labels(server)
    for text in (whole[:-2], whole[:-4], whole[:-5], whole + "\n3,2024-05-02"):
        assert "cut off in its last row" in sync(server.port, cut(text), status=1)
    assert labels(server) == before
    assert "2 unchanged" in sync(server.port, cut(whole))
    assert "1 relabelled" in sync(server.port, cut(whole[:-4] + "\n"))
    assert "1 added, 0 replaced, 1 relabelled" in sync(server.port, cut(whole + "\n3,2024-05-02,paid"))
    assert "1 relabelled" in sync(server.port, cut(whole + "\n3,2024-05-02,free"), "--force")


def test_an_article_that_goes_back_to_being_a_draft_is_removed(start, sync):
    rows = [{"id": item, "status": "publish", "tags": "news, paid" if item else "news"} for item in range(3)]
    server = start(built(write(rows, VECTORS[:3])))
    assert server.ok("/recommend", user_id=1, exclude_tags="sport, paid")["items"] == [0]
    rows[1]["status"] = "draft"
    assert "1 removed" in sync(server.port, write(rows[:2], VECTORS[:2]), "--keep-missing")
    assert sorted(labels(server)) == [0, 2]
    assert "1 added" in sync(server.port, write(rows, VECTORS[:3]), "--keep-drafts")
    assert "3 unchanged" in sync(server.port, write(rows, VECTORS[:3]))
