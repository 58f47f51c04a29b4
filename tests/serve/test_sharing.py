"""Every part counts every part's feedback once. A service that has been cut serves its parts without Ray too."""

import asyncio
from collections import Counter

import pytest

from pyrec import Recommender
from pyrec.serve import exchange, relay
from pyrec.serve.errors import Unavailable
from pyrec.serve.layout import arrange, state_folder
from pyrec.serve.part import Part, Schedule
from pyrec.serve.router import Router

NOW = 1_700_000_000.0


def clicks(start, count):
    """Each event has a time of its own, to know it by."""
    return [{"user_id": n, "slate": [n % 7, 50], "clicked": n % 7, "now": NOW + n} for n in range(start, start + count)]


@pytest.fixture
def witnessed(monkeypatch):
    """The times of the events that each recommender has witnessed; kept in its metadata, so saved and cut with it."""
    original = Recommender._witness

    def witness(self, events):
        original(self, events := list(events))
        now = [event[-1] for event in events]
        self.metadata["witnessed"] = self.metadata.get("witnessed", "") + "".join(f"{t - NOW:.0f} " for t in now)

    monkeypatch.setattr(Recommender, "_witness", witness)
    monkeypatch.setattr(relay, "PAUSE", 0.001)
    return lambda part: Counter(map(int, part._recommender.metadata.get("witnessed", "").split()))


class Service:
    """Leaving it is as a kill: nothing is saved."""

    def __init__(self, model, shards):
        if not state_folder(model).exists():
            state_folder(model).mkdir()
            Part(arrange(model, 1)[0], Schedule(0, 0)).unlock()
        places = arrange(model, shards)
        self.parts = [Part(place, Schedule(0, 0)) for place in places]
        self.router = Router(places, self.parts)

    def run(self, job):
        try:
            asyncio.run(asyncio.wait_for(job(), 60))
        finally:
            for part in self.parts:
                part._writer.shutdown()
                part.unlock()

    async def settle(self):
        """Until no part owes anything."""
        for part in self.parts:
            while (await part.parcel(0, 0))["sightings"]:
                await asyncio.sleep(0.001)

    def strangers(self, part, users):
        return Counter(user for user in users if self.router.part_of(user) is not part)


@pytest.mark.parametrize("snapshot", [False, True])
def test_each_event_counts_once_on_every_part_through_kills_and_cuts(model, witnessed, snapshot, monkeypatch):
    monkeypatch.setattr(exchange, "MOST_IN_PARCEL", 7)
    first = Service(model, 2)

    async def shared_and_then_not():
        await first.router.start()
        await first.router.learn("feedback", clicks(0, 40))
        await first.settle()
        for task in first.router._background:
            task.cancel()
        await first.router.learn("feedback", clicks(40, 40))
        for part in first.parts if snapshot else ():
            await part._in_writer(part._store.save)  # in this process, which alone keeps the test's record

    first.run(shared_and_then_not)
    second = Service(model, 4)

    async def after_the_cut():
        await second.router.start()
        await second.router.learn("feedback", clicks(80, 40))
        await second.settle()

    second.run(after_the_cut)
    for number, part in enumerate(second.parts):
        before_the_cut = first.strangers(first.parts[number // 2], range(80))
        assert witnessed(part) == before_the_cut + second.strangers(part, range(80, 120))


def test_a_part_that_is_down_holds_up_no_other_and_catches_up(model, witnessed):
    service = Service(model, 3)
    down, *live = service.parts
    events = [event for event in clicks(0, 60) if service.router.part_of(event["user_id"]) is not down]
    users = [event["user_id"] for event in events]

    async def refuse(*_):
        raise Unavailable("restarting")

    async def job():
        down.write = down.parcel = refuse
        await service.router.start()
        await service.router.learn("feedback", events)
        while any(witnessed(part) != service.strangers(part, users) for part in live):
            await asyncio.sleep(0.001)
        assert not witnessed(down)
        del down.write, down.parcel
        await service.settle()

    service.run(job)
    assert witnessed(down) == Counter(users)


def test_trends_on_every_part_are_those_of_one_model(model):
    service, counts = Service(model, 2), {3: 9, 8: 6, 1: 4, 5: 2}
    items = [item for item, count in counts.items() for _ in range(count)]
    events = [{"user_id": n, "clicked": item, "now": NOW, "event_id": 1} for n, item in enumerate(items)]

    async def job():
        await service.router.start()
        await service.router.learn("feedback", events)
        for _ in range(5):  # duplicates would put the last item first
            await service.router.learn("feedback", events[-2:])
        await service.settle()

    service.run(job)
    assert [part._recommender.trending(4) for part in service.parts] == [list(counts)] * 2


def test_a_reader_who_clicks_again_counts_once_on_every_part(model):
    service = Service(model, 2)
    events = [{"user_id": "fan", "slate": [1, 2], "clicked": 1, "now": NOW, "weight": 100}] * 30

    async def job():
        await service.router.start()
        await service.router.learn("feedback", events + [{"user_id": n, "clicked": 3, "now": NOW} for n in range(2)])
        await service.settle()

    service.run(job)
    assert [part._recommender.trending() for part in service.parts] == [[3, 1]] * 2


def test_what_is_owed_is_bounded_and_the_latest_is_kept(monkeypatch):
    monkeypatch.setattr(exchange, "MOST_OWED", 3)
    source, recipient = exchange.Exchange(0, {}), exchange.Exchange(9, {})
    source.owe(list("abcde"))
    assert recipient.receive(source.parcel(0, 0)) == list("cde")
    source.owe(["f"])
    assert [recipient.receive(source.parcel(0, 0)) for _ in range(2)] == [["f"], []]
