import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.http.app import App
from pyrec.serve.http.auth import Tokens
from pyrec.serve.http.connection import MAX_BODY
from pyrec.serve.http.metrics import Metrics
from pyrec.serve.http.routes.events import EventRoutes
from pyrec.serve.ingest import catalogue
from pyrec.serve.messages import Labels, Tally, UpdateItems
from pyrec.serve.server import is_loopback


def test_the_service_gives_the_slates_of_the_class(model, start):
    twin, server = Recommender.load(model), start(model)
    twin.add_user(7, [3, "7"])
    server.ok("/users", user_id=7, history=[3, "7"])
    for options in {}, {"k": 1000}, {"tags": "odd", "exclude": [1]}, {"max_age": 9, "now": 60}, {"max_per_tag": 1}:
        options = {"now": 50, **options}
        for user in 7, "7", 2**63 - 1, "a/b é":
            slate = server.ok("/recommend", user_id=user, **options)["items"]
            assert slate == twin.recommend(user, **options)
            twin.update(user, slate, slate[-1], now=50)
            server.ok("/feedback", user_id=user, slate=slate, clicked=slate[-1], now=50)
        slates = server.ok("/recommend/batch", user_ids=[7, "7", "new"], **options)["slates"]
        assert slates == [twin.recommend(user, **options) for user in (7, "7", "new")]

    server.ok("/users/remove", user_id="7")
    assert server.post("/users/remove", user_id="7")[0] == 404
    assert server.post("/users", user_id=7)[0] == 409
    families = {family.name: family for family in text_string_to_metric_families(server.send("GET", "/metrics")[1])}
    values = [families[f"pyrec_{name}"].samples[0].value for name in ("users", "items", "slates", "click_rate")]
    assert values == [3, 60, 35, 1]
    assert server.metric('pyrec_request_duration_seconds_count{route="/feedback"}') == 20


@pytest.mark.parametrize("batched", [False, True])
def test_every_form_of_feedback_teaches_as_the_class_does_and_survives_a_kill(model, start, batched):
    twin, server = Recommender.load(model), start(model)
    twin.update("ann", [1, 2, "7"], ["7", 1], now=100, weight=2.5)
    twin.click("bob", 2, now=160, weight=0.5)
    twin.click("ann", 4, now=130)
    twin.click("ann", 5, now=130)
    twin.update("bob", [4, 6], [], now=190)
    events = [
        {"user_id": "ann", "slate": [1, 2, "7"], "clicked": ["7", 1], "now": 100, "weight": 2.5},
        {"user_id": "bob", "clicked": 2, "now": "1970-01-01T00:02:40Z", "weight": 0.5},
        {"user_id": "ann", "slate": None, "clicked": [4, 5], "now": 130},
        {"user_id": "bob", "slate": [4, 6], "clicked": [], "now": 190},
    ]
    for path, body in [("/feedback/batch", {"events": events})] if batched else [("/feedback", e) for e in events]:
        server.ok(path, **body)
    assert server.metric("pyrec_click_rate") == 0.5  # of the two slates
    server.kill()
    start(model).stop()
    restored = Recommender.load(model)
    for user in "ann", "bob", "new":
        assert restored.score(user).tolist() == twin.score(user).tolist()


def test_a_filter_that_names_an_unknown_tag_gets_a_warning(model, start):
    server = start(model)
    assert "warning" not in server.ok("/recommend", user_id=1, exclude_tags="odd")
    assert "'od'" in server.ok("/recommend", user_id=1, exclude_tags=["odd", "od"])["warning"]
    assert "'od'" in server.ok("/similar", item_id=1, tags="od")["warning"]


def test_the_real_time_is_passed_and_recovered(model, start):
    server, before = start(model), time.time()
    old = [{"user_id": n, "clicked": 3, "now": before - 30 * 86400} for n in range(40)]
    server.ok("/feedback/batch", events=[*old, *({"user_id": n, "clicked": 4} for n in range(40, 70))])
    after = time.time()
    server.kill()
    start(model).stop()
    restored = Recommender.load(model)
    assert before <= restored.clock <= after
    assert restored.trending(1) == [4]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/recommend", b"{", 400, "JSON"),
        ("/recommend", b"", 400, "JSON"),
        ("/recommend", b"[" * 100_000, 400, "JSON"),
        ("/recommend", b'{"user_id": "\\ud800"}', 400, "JSON"),
        ("/recommend", b'{"user_id": "\xff"}', 400, "utf-8"),
        ("/recommend", {"user_id": 1, "pins": {"first": 1}}, 422, "pins"),
        ("/recommend", b"[]", 422, "object"),
        ("/recommend", {}, 422, "user_id"),
        ("/recommend", {"user_id": 1.0}, 422, "64-bit"),
        ("/recommend", {"user_id": True}, 422, "64-bit"),
        ("/recommend", {"user_id": 2**63}, 422, "64-bit"),
        ("/recommend", {"user_id": "é" * 1000}, 422, "1024"),
        ("/recommend", {"user_id": 1, "k": 1001}, 422, "1000"),
        ("/recommend", {"user_id": 1, "k": "3"}, 422, "k:"),
        ("/recommend", {"user_id": 1, "size": 3}, 422, "size"),
        ("/recommend", {"user_id": 1, "max_age": float("nan")}, 400, "max_age"),
        ("/recommend/batch", {"user_ids": [1] * 201, "k": 1000}, 422, "200,000"),
        ("/feedback", {"user_id": 1, "slate": [1, "1"], "clicked": None}, 422, "unknown item id '1'"),
        ("/feedback", {"user_id": 1, "slate": [1], "clicked": 2}, 422, "not in the slate"),
        ("/feedback", {"user_id": 1, "slate": [1, 1], "clicked": 1}, 422, "duplicate"),
        ("/feedback", {"user_id": 1, "slate": [1, 2], "clicked": [1, 3]}, 422, "3 is not in the slate"),
        ("/feedback", {"user_id": 1, "slate": [1, 2], "clicked": [1, 1]}, 422, "twice"),
        ("/feedback", {"user_id": 1, "slate": [1], "clicked": [True]}, 422, "clicked[0]: expected"),
        ("/feedback", {"user_id": 1, "clicked": None}, 422, "neither"),
        ("/feedback", {"user_id": 1, "clicked": 99}, 422, "99"),
        ("/feedback", {"user_id": 1, "clicked": [1, 99]}, 422, "99"),
        ("/feedback", {"user_id": 1, "clicked": 1, "weight": 101}, 422, "weight"),
        ("/feedback", {"user_id": 1, "clicked": 1, "now": "soon"}, 422, "now"),
        (
            "/feedback/batch",
            {"events": [{"user_id": 1, "clicked": 1}, {"user_id": 1, "slate": [2, 2], "clicked": 2}]},
            422,
            "duplicate",
        ),
        ("/feedback/batch", {"events": [{"user_id": 1, "slate": [n], "clicked": n} for n in (1, 99)]}, 422, "99"),
        ("/users", {"user_id": 1, "history": [99]}, 422, "99"),
        ("/items", {"items": [{"item_id": 99, "vector": [1]}]}, 422, "dimensions"),
        ("/items", {"items": [{"item_id": 99, "text": "Rain"}]}, 422, "384"),
        ("/items", {"items": [{"item_id": 99}]}, 422, "either"),
        (
            "/items",
            {"items": [{"item_id": 98, "vector": [1] * 8}, {"item_id": 99, "vector": [0] * 8, "tags": "a"}]},
            422,
            "row 1",
        ),
        ("/items/remove", {"item_ids": [1, 99]}, 422, "99"),
        ("/nowhere", {}, 404, "openapi"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_named_and_changes_nothing(server, path, body, status, cause):
    answer, reply = server.send("POST", path, body)
    assert answer == status
    assert cause in reply["error"]
    well = {"ready": True, "writable": True, "users": 0, "items": 60, "snapshot_failing": False}
    assert server.health() == {**well, "snapshot_age": pytest.approx(60, abs=60)}


def test_a_large_body_is_refused_by_its_header_or_as_it_arrives(server):
    assert server.send("POST", "/recommend", b"", {"Content-Length": str(MAX_BODY + 1)})[0] == 413
    assert server.send("POST", "/recommend", iter([b" " * MAX_BODY, b"{}"]))[0] == 413
    assert server.send("POST", "/recommend", b'{"user_id": 1}'.ljust(MAX_BODY))[0] == 200


def test_empty_batches_are_fine(server):
    assert server.ok("/recommend/batch", user_ids=[]) == {"slates": []}
    assert server.ok("/feedback/batch", events=[])["counted"] == 0


def test_openapi_describes_the_bodies(server):
    description = server.send("GET", "/openapi.json")[1]
    name = description["paths"]["/feedback"]["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    assert description["components"]["schemas"][name.split("/")[-1]]["required"] == ["user_id", "clicked"]


def test_a_web_page_cannot_call_a_server_without_a_token(server):
    assert server.send("POST", "/recommend", {"user_id": 1}, {"Origin": "null"})[0] == 403


def test_a_token_guards_all_but_health(model, start):
    server = start(model, env={"PYREC_TOKEN": "sesame"})
    for given, status in ("", 401), ("Bearer open", 401), ("Bearer é", 401), ("Bearer sesame", 200):
        assert server.send("POST", "/recommend", {"user_id": 1}, {"Authorization": given})[0] == status
    assert server.send("GET", "/metrics")[0] == 401
    assert server.health()["ready"]


def test_another_address_needs_a_token(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("PYREC_TOKEN", raising=False)
    # With no model, nothing could listen even if the check were lost.
    assert main(["serve", "--model", str(tmp_path / "absent"), "--host", "0.0.0.0"]) == 1
    assert "PYREC_TOKEN" in capsys.readouterr().err
    assert [is_loopback(host) for host in ("::1", "localhost", "", "::", "127.example")] == [True] * 2 + [False] * 3


def test_items_come_and_go_and_keep_labels_that_are_not_given(model, start):
    server = start(model)
    items = [{"item_id": "new", "vector": [1] * 8, "tags": ["x"], "time": "1970-01-02T00:00:00Z"}]
    server.ok("/items", items=[*items, {"item_id": 1, "vector": [2, *[1] * 7]}])
    assert server.ok("/recommend", user_id=1, max_age=1, now=86400)["items"] == ["new"]
    assert 1 in server.ok("/recommend", user_id=1, tags="odd", k=60)["items"]
    server.ok("/items/remove", item_ids=["7"])
    assert server.eligible(1) & {7, "7"} == {7}


def test_items_as_text_and_background_refits(tmp_path, start):
    from pyrec.text.encoder import Encoder

    texts = ["The bank raises interest rates", "The striker scores a late goal", "A new opera opens"]
    Recommender(Encoder().encode(texts)).save(model := tmp_path / "text.pyrec")
    server = start(model, "--refit-every", "0.1")
    server.ok("/items", items=[{"item_id": "cup", "text": "The goalkeeper wins the football match"}])
    server.ok("/users", user_id="fan", history=[1])
    assert server.ok("/recommend", user_id="fan", exact=True)["items"][0] == "cup"
    server.until(lambda: server.metric("pyrec_refits_total"))
    server.stop()
    assert np.isfinite(Recommender.load(model).score("fan", ["cup"])).all()


def test_overload_gets_503_and_spares_the_other_routes():
    class StuckRouter:
        released, zone = asyncio.Event(), None

        async def learn(self, write):
            if write.rows:
                await self.released.wait()
            return Tally(0, 0, [], False)

    async def post(path, body):
        return (await app.endpoint(b"POST", path).answer(path, json.dumps(body).encode()))[0]

    async def flood():
        event = {"user_id": 1, "slate": [], "clicked": None}
        calls = [asyncio.create_task(post(b"/feedback", event)) for _ in range(1030)]
        assert await calls[-1] == 503
        assert await post(b"/feedback/batch", {"events": []}) == 200
        StuckRouter.released.set()
        assert await asyncio.gather(*calls) == [200] * 1024 + [503] * 6

    app = App(EventRoutes(StuckRouter(), None, None).operations(), Tokens(), Metrics(None))
    asyncio.run(flood())


def test_a_large_change_to_the_catalogue_is_checked_whole_and_lets_other_writes_between(model, start):
    server, vectors = start(model), np.random.default_rng(1).normal(size=(1000, 8))
    items = [{"item_id": f"new {n}", "vector": row, "time": 100 + n} for n, row in enumerate(vectors.tolist())]
    ids = [item["item_id"] for item in items]
    for last, cause in (
        ({"vector": [0] * 8}, "row 999"),
        ({"item_id": "new 0"}, "duplicate"),
        ({"size": 1}, "items[999]"),
    ):
        assert cause in server.post("/items", items=[*items[:-1], items[-1] | last])[1]["error"]
    assert server.health()["items"] == 60
    with ThreadPoolExecutor(1) as pool:
        adding, sizes = pool.submit(server.ok, "/items", items=items), set()
        while not adding.done():
            server.ok("/feedback", user_id="ann", clicked=1)
            sizes.add(server.health()["items"])
    assert adding.result() and sizes - {60, 1060}
    assert server.ok("/search", vector=vectors[777].tolist(), k=1, exact=True)["items"] == ["new 777"]

    assert server.post("/items/update", items=[{"item_id": item, "tags": "x"} for item in [*ids, "never"]])[0] == 422
    assert server.post("/items/remove", item_ids=[*ids, "never"])[0] == 422
    assert server.ok("/items/get", item_ids=ids[:1])["items"][0]["tags"] == []
    assert server.ok("/items/remove", item_ids=[*ids[:500], "never", *ids[:9]], skip_unknown=True)["unknown"] == [
        "never"
    ]
    assert server.ok("/items/remove", older_than=900)["removed"][60:] == ids[500:800]
    assert server.health()["items"] == 200


def test_an_item_that_goes_between_the_pieces_of_an_update_spoils_none():
    rec = Recommender(item_ids=range(200))
    first, *later = catalogue.pieces(rec, UpdateItems([Labels(item, ["new"]) for item in range(200)]))
    catalogue.apply(rec, first)
    rec.remove_items([199])
    for piece in later:
        catalogue.apply(rec, piece)
    assert all(rec.get_item(item)["tags"] == ["new"] for item in range(199))


def test_a_target_may_be_a_whole_address_or_have_escapes(server):
    for target in "http://127.0.0.1/health", "/%68ealth?x=1":
        assert server.send("GET", target)[0] == 200
