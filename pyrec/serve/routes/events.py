"""The routes that teach the model."""

import time

from pyrec.recommender import Id
from pyrec.serve import bodies, replies
from pyrec.serve.errors import Refusal
from pyrec.serve.feedback import clicks_of, fault_of, is_served
from pyrec.serve.router import Router
from pyrec.serve.routes.operation import DONE, Access, Body, Operation, dated
from pyrec.serve.slate_log import SlateLog
from pyrec.serve.tickets import Tickets

_NEEDED = {"view": ["slate_id"], "click": ["item_id"], "read": ["item_id", "seconds"], "dislike": ["item_id"]}


class EventRoutes:
    def __init__(self, router: Router, log: SlateLog | None) -> None:
        self._router, self._log = router, log

    def operations(self) -> list[Operation]:
        return [
            Operation("/feedback", self.feedback, bodies.Feedback, replies.Counted, 1024, access=Access.FEED),
            Operation("/events", self.events, bodies.Events, replies.Counted, 1024, access=Access.FEED),
            Operation(
                "/feedback/batch", self.feedback_batch, bodies.FeedbackBatch, replies.Counted, 64, access=Access.FEED
            ),
        ]

    async def feedback(self, body: Body) -> Body:
        """Learn from a slate and its clicks, or from a click alone. Replies once that is durable."""
        return await self.feedback_batch({"events": [body]})

    async def feedback_batch(self, body: Body) -> Body:
        """Learn from several events. If one is bad, none counts."""
        events = body["events"]
        for row, event in enumerate(events):
            if fault := fault_of(event):
                raise Refusal(f"events[{row}]: {fault}" if len(events) > 1 else fault)
            dated(event)
        return await self._learn("feedback", events, body)

    async def events(self, body: Body) -> Body:
        """Take views, clicks, reading times and dislikes, in any order, and join them. If one is bad, none counts."""
        arrived, tickets = time.time(), self._router.tickets
        events = [_resolved(event, tickets, arrived, f"events[{row}]") for row, event in enumerate(body["events"])]
        return await self._learn("events", events, body)

    async def _learn(self, kind: str, events: list[Body], body: Body) -> Body:
        for event in events if body.get("skip_unknown") else ():
            event["skip_unknown"] = True
        # A slate is found before the write, in which its reader may be served the same one again.
        outcomes = [_outcome(self._log, event) for event in events] if self._log else []
        tallies = await self._router.learn(kind, events)
        for number, clicked in outcomes:
            assert self._log
            self._log.note(number, clicked)
        counted, dropped = sum(tally.counted for tally in tallies), sum(tally.dropped for tally in tallies)
        reply = {**DONE, "counted": counted, "duplicates": len(events) - counted - dropped}
        if dropped:
            reply["dropped"] = dropped
        if body.get("skip_unknown") or any(event.get("skip_unknown") for event in events):
            reply["unknown"] = list(dict.fromkeys(item for tally in tallies for item in tally.unknown))
        return reply


def _outcome(log: SlateLog, event: Body) -> tuple[int | None, list[Id]]:
    """The number of the slate that an event or feedback is about, and its clicks."""
    if "ticket" in event and event["type"] != "dislike":
        return event["ticket"][0], [] if event["type"] == "view" else [event["item_id"]]
    return (log.number_of(event["user_id"], event["slate"]), clicks_of(event)) if is_served(event) else (None, [])


def _resolved(given: Body, tickets: Tickets, arrived: float, place: str) -> Body:
    """An event as the joiner takes it."""
    event = {"now": arrived, **{name: value for name, value in given.items() if value is not None}, "arrived": arrived}
    for name in _NEEDED[event["type"]]:
        if name not in event:
            raise Refusal(f"{place}: a {event['type']} needs {name}")
    if "slate_id" not in event:
        if "user_id" not in event:
            raise Refusal(f"{place}: give slate_id, or user_id for an item that was in no slate")
        if event["item_id"] == -1:
            raise Refusal(f"{place}: -1 is no item")
        if "seen" in event:
            raise Refusal(f"{place}: seen counts the places of a slate, so it needs slate_id")
        return event
    ticket = tickets.read(event.pop("slate_id"), f"{place}.slate_id")
    if ticket.user is None:
        raise Refusal(f"{place}.slate_id: it is a cursor; a click on such a list needs only user_id")
    if event["type"] != "view" and (item := event["item_id"]) not in ticket.items:
        twins = [f", which has {other!r}" for other in ticket.items if str(other) == str(item)]
        raise Refusal(f"{place}: the item {item!r} is not in the slate{''.join(twins)}")
    if ticket.context:
        event["context"] = ticket.context
    return {**event, "user_id": ticket.user, "ticket": (ticket.number, ticket.served, ticket.items)}
