"""Every partition gets what the others owe it, once."""

import asyncio
from collections import Counter

import pytest

from pyrec import Recommender
from pyrec.serve.cluster import delivery
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Unavailable
from pyrec.serve.ingest import outbox
from pyrec.serve.messages import AddUser, Feedback, MergeUser, RemoveItems, SharedEvents, TakeFeedback
from pyrec.serve.settings import Schedule, Settings
from tests.serve.conftest import split

NOW = 1_700_000_000.0


def clicks(start, count):
    """Each event has a time of its own, to know it by."""
    return [Feedback(n, [n % 7, 50], [n % 7], NOW + n) for n in range(start, start + count)]


@pytest.fixture
def witnessed(monkeypatch):
    """The times of the events that each recommender has witnessed; kept in its metadata, so saved and cut with it."""
    original = Recommender._witness

    def witness(self, events):
        original(self, events := list(events))
        now = [event[-1] for event in events]
        self.metadata["witnessed"] = self.metadata.get("witnessed", "") + "".join(f"{t - NOW:.0f} " for t in now)

    monkeypatch.setattr(Recommender, "_witness", witness)
    monkeypatch.setattr(delivery, "PAUSE", 0.001)
    return lambda part: Counter(map(int, part._recommender.metadata.get("witnessed", "").split()))


class Service:
    """Leaving it is as a kill: nothing is saved."""

    def __init__(self, model, shards):
        self.parts = [LocalPartition(files, Settings(Schedule(0, 0))) for files in split(model, shards)]
        self.router = Router(self.parts)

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
            while part._store.state.learning.outbox.stored().entries:
                await asyncio.sleep(0.001)

    def strangers(self, part, users):
        return Counter(user for user in users if self.router.partition_of(user) is not part)


@pytest.mark.parametrize("snapshot", [False, True])
def test_each_event_counts_once_on_every_part_through_kills_and_cuts(model, witnessed, snapshot, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_IN_BATCH", 7)
    first = Service(model, 2)

    async def shared_and_then_not():
        await first.router.start()
        await first.router.learn(TakeFeedback(clicks(0, 40)))
        await first.settle()
        for task in first.router._deliveries:
            task.cancel()
        await first.router.learn(TakeFeedback(clicks(40, 40)))
        for part in first.parts if snapshot else ():
            await part._between_commits(part._store.save)  # in this process, which alone keeps the test's record

    first.run(shared_and_then_not)
    second = Service(model, 4)

    async def after_the_cut():
        await second.router.start()
        await second.router.learn(TakeFeedback(clicks(80, 40)))
        await second.settle()

    second.run(after_the_cut)
    for number, part in enumerate(second.parts):
        before_the_cut = first.strangers(first.parts[number // 2], range(80))
        assert witnessed(part) == before_the_cut + second.strangers(part, range(80, 120))


def test_a_part_that_is_down_holds_up_no_other_and_catches_up(model, witnessed):
    service = Service(model, 3)
    down, *live = service.parts
    events = [event for event in clicks(0, 60) if service.router.partition_of(event.user_id) is not down]
    users = [event.user_id for event in events]

    async def refuse(*_):
        raise Unavailable("restarting")

    async def job():
        await service.router.start()
        down.write = down.inspect = refuse
        await service.router.learn(TakeFeedback(events))
        while any(witnessed(part) != service.strangers(part, users) for part in live):
            await asyncio.sleep(0.001)
        assert not witnessed(down)
        del down.write, down.inspect
        await service.settle()

    service.run(job)
    assert witnessed(down) == Counter(users)


def test_trends_on_every_part_are_those_of_one_model(model):
    service, counts = Service(model, 2), {3: 9, 8: 6, 1: 4, 5: 2}
    items = [item for item, count in counts.items() for _ in range(count)]
    events = [Feedback(n, None, [item], NOW, event_id=1) for n, item in enumerate(items)]

    async def job():
        await service.router.start()
        await service.router.learn(TakeFeedback(events))
        for _ in range(5):  # duplicates would put the last item first
            await service.router.learn(TakeFeedback(events[-2:]))
        await service.settle()

    service.run(job)
    assert [part._recommender.trending(4) for part in service.parts] == [list(counts)] * 2


def test_a_reader_who_clicks_again_counts_once_on_every_part(model):
    service = Service(model, 2)
    events = [Feedback("fan", [1, 2], [1], NOW, 100)] * 30

    async def job():
        await service.router.start()
        await service.router.learn(TakeFeedback(events + [Feedback(n, None, [3], NOW) for n in range(2)]))
        await service.settle()

    service.run(job)
    assert [part._recommender.trending() for part in service.parts] == [[3, 1]] * 2


def test_a_change_and_a_merge_reach_a_partition_that_was_down_through_a_kill_and_a_split(model):
    first = Service(model, 2)
    visitor, user = (next(n for n in range(99) if first.router.partition_of(n) is own) for own in first.parts)

    async def refuse(*_):
        raise Unavailable("restarting")

    async def while_down():
        await first.router.start()
        await first.parts[0].write(AddUser(visitor, [4], NOW))
        first.parts[1].write = refuse
        with pytest.raises(Unavailable, match="the change is kept"):
            await first.router.change_catalogue(RemoveItems([9]))
        with pytest.raises(Unavailable, match="an earlier change"):
            await first.router.change_catalogue(RemoveItems([8]))
        with pytest.raises(Unavailable, match="the merge is kept"):
            await first.router.merge_users(MergeUser(visitor, user, NOW))

    first.run(while_down)
    for _ in "delivered", "delivered again":
        later = Service(model, 4)

        async def job(service=later):
            await service.router.start()
            await service.settle()

        later.run(job)
        assert [(own._recommender.has_item(9), own._recommender.has_item(8)) for own in later.parts] == [
            (False, True)
        ] * 4
        assert [user for own in later.parts for user in own._recommender.user_ids] == [user]
        assert later.router.partition_of(user)._recommender.export_user(user)["history"] == [4]


def test_shared_events_are_bounded_and_nothing_else_is_lost(monkeypatch):
    monkeypatch.setattr(outbox, "MOST_SHARED", 3)
    source = outbox.Outbox(range(9), outbox.StoredOutbox())
    for message in RemoveItems([1]), *(SharedEvents([name]) for name in "abcde"):
        source.add(None, message)
    kept = [entry.message for entry in source.stored().entries]
    assert kept == [RemoveItems([1]), *(SharedEvents([name]) for name in "cde")]
