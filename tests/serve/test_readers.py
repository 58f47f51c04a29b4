"""Blocks, logins and erasure. A service that has been cut serves its parts without Ray too."""

import pytest

from pyrec import Recommender
from pyrec.serve.hashes import HASHES, user_hash
from tests.serve.conftest import split

LOW, HIGH = ([name for name in "abcdefghijklmnop" if (user_hash(name) >= HASHES // 2) == half] for half in (0, 1))


@pytest.fixture
def cut_model(model):
    split(model, 2)
    return model


def test_no_option_overrides_a_block(server):
    server.ok("/users/block", user_id="picky", items=[2], tags="odd")
    forced = {"user_id": "picky", "k": 100, "pins": {0: 2, 1: 3}, "boost": {"odd": 100}}
    for path, subject in ("/recommend", {}), ("/similar", {"item_id": "7"}), ("/search", {"vector": [1] * 8}):
        assert set(server.ok(path, **subject, **forced)["items"]) - {"7"} == set(range(0, 58, 2)) - {2}
    assert server.ok("/explain", user_id="picky", item_id=2)["barred"]
    server.ok("/users/unblock", user_id="picky", tags=["odd"])
    assert server.eligible("picky") & {2, 3} == {3}


def test_a_login_moves_all_of_a_visitor_and_their_late_click_through_a_kill(cut_model, start):
    server, logins, slates = start(cut_model), {LOW[0]: LOW[1], LOW[2]: HIGH[0]}, {}
    for visitor, user in logins.items():
        server.ok("/users", user_id=user, history=[1])
        server.ok("/feedback", user_id=visitor, slate=[2, 3], clicked=2)
        server.ok("/users/block", user_id=visitor, items=[4])
        slates[visitor] = server.ok("/recommend", user_id=visitor, pins={0: 5})["slate_id"]
        assert [server.ok("/users/merge", user_id=visitor, into=user)["merged"] for _ in range(2)] == [True, False]
    server.kill()

    server = start(cut_model)
    for visitor, user in logins.items():
        server.ok("/events", events=[{"type": "click", "slate_id": slates[visitor], "item_id": 5}])
        assert server.eligible(user) & set(range(7)) == {0, 3, 6}
        assert server.post("/users/export", user_id=visitor)[0] == 404
    assert server.health()["users"] == 2


def test_late_feedback_does_not_bring_back_an_erased_reader_but_adding_them_does(cut_model, start):
    server, user = start(cut_model), "private-name"
    server.ok("/feedback", user_id=user, slate=[1], clicked=1)
    view = {"type": "view", "slate_id": server.ok("/recommend", user_id=user, pins={0: 2})["slate_id"]}
    server.ok("/events", events=[view])
    server.ok("/users/remove", user_id=user)
    server.stop()
    assert not any(user.encode() in path.read_bytes() for path in cut_model.parent.rglob("*") if path.is_file())

    server = start(cut_model, "--join-window", "0")
    assert server.ok("/events", events=[view, {**view, "type": "click", "item_id": 2}])["dropped"] == 2
    assert server.ok("/feedback", user_id=user, clicked=3)["dropped"] == 1
    assert server.post("/users/history", user_id=user, history=[3])[0] == 409
    assert server.health()["users"] == 0
    server.ok("/users", user_id=user)
    server.ok("/events", events=[{"type": "click", "user_id": user, "item_id": 4}])
    assert server.eligible(user) & {1, 2, 3, 4} == {1, 2, 3}


def test_a_reader_who_was_only_served_can_be_erased_and_their_late_view_is_dropped(server):
    view = {"type": "view", "slate_id": server.ok("/recommend", user_id="only served")["slate_id"]}
    assert server.ok("/users/remove", user_id="only served")["known"] is False
    assert server.ok("/events", events=[view])["dropped"] == 1
    assert server.post("/users/export", user_id="only served")[0] == 404


def test_a_reader_who_has_only_logged_in_can_be_erased(server):
    slate_id = server.ok("/recommend", user_id="passer-by", pins={0: 2})["slate_id"]
    server.ok("/users/merge", user_id="passer-by", into="newcomer")
    server.ok("/users/remove", user_id="newcomer")
    server.ok("/events", events=[{"type": "click", "slate_id": slate_id, "item_id": 2}])
    assert server.post("/users/export", user_id="newcomer")[0] == 404


def test_an_erased_reader_leaves_the_record_of_training(model, start):
    trained = Recommender.load(model)
    for user in ("ann@example.com", "bob"):
        trained.add_user(user, [1])
    trained.metadata["contest.known_users"] = '["ann@example.com", "bob"]'
    trained.save(model)
    server = start(model)
    server.ok("/users/remove", user_id="ann@example.com")
    server.ok("/snapshot")
    assert b"ann@example.com" not in model.read_bytes()
    assert Recommender.load(model).metadata["contest.known_users"] == '["bob"]'
