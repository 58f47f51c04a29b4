"""Slates, look-ups and the catalogue over HTTP. The oracle is the class."""

import time

import pytest

from pyrec import Recommender
from pyrec.serve.messages import NOBODY
from tests.serve.conftest import write_model

ALL = {*range(58), "7", "a/b é"}


@pytest.fixture(scope="module")
def rec(tmp_path_factory):
    return Recommender.load(write_model(tmp_path_factory.mktemp("oracle") / "news.pyrec"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exclude_tags": "odd"},
        {"all_tags": ["odd"]},
        {"boost": {"odd": 50.0}},
        {"pins": {0: "7", 2: 3}},
        {"diversity": 1.0},
        {"max_per_tag": {"o": 1}},
    ],
)
def test_options_reach_the_engine(server, rec, options):
    vector, options = [1.0] * 8, {"k": 5, "now": 100, **options}
    assert server.ok("/recommend", user_id="new", **options)["items"] == rec.recommend("new", **options)
    assert server.ok("/recommend/batch", user_ids=["new"], **options)["slates"] == [rec.recommend("new", **options)]
    assert server.ok("/similar", item_id=9, **options)["items"] == rec.similar(9, **options)
    assert server.ok("/search", vector=vector, **options)["items"] == rec.search(vector, **options)
    # Nothing has been read, so the feed of a reader with no name fills the list.
    assert server.ok("/trending", **options)["items"] == rec.recommend(NOBODY, **options)


def test_replies_include_scores_tags_and_times(server, rec):
    wanted = ["scores", "tags", "times"]
    related = server.ok("/similar", item_id=9, include=wanted)
    assert list(zip(related["items"], related["scores"], strict=True)) == rec.similar(9, with_scores=True)
    slate = server.ok("/recommend", user_id="new", include=wanted, now=100)
    assert slate["scores"] == pytest.approx(rec.score("new", slate["items"], 100))
    for reply in related, slate:
        facts = [rec.get_item(item) for item in reply["items"]]
        assert (reply["tags"], reply["times"]) == ([f["tags"] for f in facts], [f["time"] for f in facts])
    assert server.ok("/explain", user_id="new", item_id=3, now=100)["terms"] == rec.explain("new", 3, 100)


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/recommend", {"user_id": "pager", "pins": {0: 5}}, ALL),
        ("/similar", {"item_id": 3}, ALL - {3}),
        ("/search", {"vector": [1] * 8}, ALL),
    ],
)
def test_pages_hold_everything_once(server, path, body, expected):
    seen, page = [], {"cursor": None}
    while not seen or page["cursor"]:
        page = server.ok(path, **body, k=7, cursor=page["cursor"])
        seen += page["items"]
    assert (set(seen), len(seen)) == (expected, len(expected))


def test_a_batch_is_paged_and_its_cursors_outlast_a_restart(model, start):
    pages = [{"cursors": [None, None]}]
    for _ in range(3):
        pages.append(
            (server := start(model)).ok("/recommend/batch", user_ids=[1, 2], k=20, cursors=pages[-1]["cursors"])
        )
        server.kill()
    assert all({item for page in pages[1:] for item in page["slates"][row]} == ALL for row in (0, 1))


def test_a_cursor_stays_short_and_one_that_was_lost_to_a_restart_says_so(model, start):
    Recommender(item_ids=[f"{n:036}" for n in range(300)]).save(model)
    server, seen, cursors = start(model), [], [None]
    while len(seen) < 300:
        page = server.ok("/recommend", user_id=1, cursor=cursors[-1])
        seen += page["items"]
        cursors.append(page["cursor"])
    assert len(set(seen)) == 300 and max(map(len, cursors[1:])) < 1300
    server.kill()
    status, reply = start(model).post("/recommend", user_id=1, cursor=cursors[-2])
    assert (status, "first page" in reply["error"]) == (410, True)


def test_items_are_read_back_relabelled_held_and_expired(model, start):
    server, now = start(model), time.time()
    changes = [{"item_id": 1, "tags": "a|b", "time": now}, {"item_id": 2, "time": now + 5000}]
    server.ok("/items/update", items=[*changes, {"item_id": 3, "time": None}])
    assert server.post("/items/update", items=[{"item_id": 1, "tags": None}, {"item_id": "never"}])[0] == 422
    assert "milliseconds" in server.post("/items/update", items=[{"item_id": 1, "time": now * 1000}])[1]["error"]
    assert server.ok("/items/remove", older_than=6)["removed"] == [0, 4, 5]
    server.kill()

    server = start(model, "--expire-after", "1000")
    server.until(lambda: server.health()["items"] == 3)
    assert server.ok("/items/get", item_ids=[1, 2])["items"] == [
        {"item_id": 1, "tags": ["a", "b"], "time": now},
        {"item_id": 2, "tags": ["even"], "time": now + 5000},
    ]
    assert server.eligible("ann") == {1, 3}
    assert set(server.ok("/recommend", user_id="ann", now=now + 5001)["items"]) == {1, 2, 3}


def test_max_age_without_times_warns(model, start):
    Recommender([[1, 0], [0, 1]]).save(model)
    assert "no item has a time" in start(model).ok("/recommend", user_id=1, max_age=60)["warning"]


def test_only_a_tag_that_no_item_has_is_warned_of(model, start):
    Recommender([[1, 0], [0, 1], [1, 1]], tags=["paid", "sport", "x|y"]).save(model)
    server = start(model)
    for tags in ("paid|sport", '["paid", "sport"]', [" paid"], "x|y"):
        assert "warning" not in server.ok("/recommend", user_id=1, exclude_tags=tags)
    for option in ({"exclude_tags": "piad|sport"}, {"boost": {"piad": 0}}):
        assert "'piad'" in server.ok("/recommend", user_id=1, **option)["warning"]
