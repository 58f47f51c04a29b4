"""A model with no text or vectors, from `pyrec replay` to the service."""

import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.serve.storage.layout import arrange


@pytest.fixture
def model(tmp_path):
    rows = [f"{user},n{2 * (user % 10) + step},{2 * user + step}\n" for user in range(100) for step in (0, 1)]
    (log := tmp_path / "clicks.csv").write_text("user,item,time\n" + "".join(rows))
    path = tmp_path / "shop.pyrec"
    assert main(["replay", str(log), "--model", str(path), "--no-progress"]) == 0
    return path


def test_items_come_by_id_through_a_kill_a_refit_and_a_cut(model, start):
    server = start(model)
    assert server.ok("/similar", item_id="n6", k=1)["items"] == ["n7"]
    server.ok("/items", items=[{"item_id": "tent", "tags": "camping"}, {"item_id": "pegs"}])
    clicks = [{"user_id": f"camper {user}", "clicked": item} for user in range(20) for item in ("tent", "pegs")]
    server.ok("/feedback/batch", events=clicks)
    server.kill()
    server = start(model)
    server.ok("/refit")
    server.ok("/items", items=[{"item_id": "stove"}, {"item_id": "tent"}])
    server.kill()
    arrange(model, 2)

    server = start(model)
    assert server.ok("/similar", item_id="n6", k=1)["items"] == ["n7"]
    assert server.ok("/users/export", user_id="camper 0")["clicked"] == ["tent", "pegs"]
    assert server.ok("/recommend", user_id="new", tags="camping")["items"] == ["tent"]
    [item] = server.ok("/items/get", item_ids=["stove"], include=["vectors"])["items"]
    assert item == {"item_id": "stove", "tags": [], "time": None, "vector": []}
    assert len(server.ok("/items/list")["items"]) == 23
    assert server.send("GET", "/dashboard?reader=0")[0] == 200
    server.stop()
    assert Recommender.load(model).dimension == 0


@pytest.mark.parametrize("readers", [20, 100])
def test_new_items_that_the_same_people_read_are_similar_after_a_refit(model, start, readers):
    server = start(model)
    server.ok("/items", items=[{"item_id": "tent"}, {"item_id": "pegs"}])
    clicks = [{"user_id": f"camper {user}", "clicked": item} for user in range(readers) for item in ("tent", "pegs")]
    server.ok("/feedback/batch", events=clicks)
    server.ok("/refit")
    assert server.ok("/similar", item_id="tent", k=1)["items"] == ["pegs"]


def test_text_and_vectors_are_refused_with_the_cause(model, start, tmp_path, capsys):
    server = start(model)
    for content in {"text": "a tent"}, {"vector": [1.0]}, {}:
        status, reply = server.post("/search", **content)
        assert (status, "made from ids alone" in reply["error"]) == (422, True)
        if content:
            assert "made from ids alone" in server.post("/items", items=[{"item_id": "new", **content}])[1]["error"]
    rows = "".join(f"n{row},Headline {row}\n" for row in range(21))
    (articles := tmp_path / "articles.csv").write_text("id,headline\n" + rows)
    assert main(["sync", str(articles), "--url", f"http://127.0.0.1:{server.port}"]) == 1
    assert "made from ids alone" in capsys.readouterr().err
    assert server.health()["items"] == 20
