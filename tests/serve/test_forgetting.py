"""Idle readers are forgotten, and may come back."""

import time

import pytest

from tests.serve.conftest import split

DAY = 86_400
EVERYONE = {"old visitor", "visitor", "clicker", "blocker", "newcomer", "came back"}


def populate(server):
    old = time.time() - 31 * DAY
    rows = [{"user_id": user, "slate": [1, 2], "clicked": None, "now": old} for user in EVERYONE - {"newcomer"}]
    rows += [{"user_id": "visitor", "slate": [3], "clicked": None, "now": old + 2 * DAY}]
    server.ok("/feedback/batch", events=[*rows, {"user_id": "clicker", "clicked": 1, "now": old}])
    server.ok("/users/block", user_id="blocker", items=[1])
    server.ok("/users", user_id="newcomer")
    server.ok(
        "/events", events=[{"type": "view", "slate_id": server.ok("/recommend", user_id="came back")["slate_id"]}]
    )


def kept(server):
    return {user for user in EVERYONE if server.post("/users/export", user_id=user)[0] == 200}


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ([], {"old visitor"}),
        (["--forget-after", str(365 * DAY)], {"old visitor"}),
        (["--forget-after", str(DAY)], {"old visitor", "visitor", "clicker"}),
    ],
)
def test_who_is_forgotten_stays_so_through_a_kill_until_they_come_back(model, start, options, gone):
    split(model, 2)
    populate(server := start(model, "--forget-after", "0"))
    server.kill()
    server = start(model, *options)
    server.until(lambda: server.health()["users"] == len(EVERYONE - gone))
    server.kill()
    server = start(model, "--forget-after", "0")
    assert kept(server) == EVERYONE - gone
    assert server.ok("/feedback", user_id="old visitor", clicked=5)["counted"] == 1
    assert server.ok("/users/export", user_id="old visitor")["shown"] == []


def test_readers_are_forgotten_while_the_server_runs(model, start):
    server = start(model, "--forget-after", "0.5")
    server.ok("/users/remove", user_id="ann")
    server.ok("/users", user_id="ann", history=[1])
    server.until(lambda: server.health()["users"] == 0)
    assert server.ok("/feedback", user_id="ann", clicked=2)["counted"] == 1
