"""The routes that teach the model."""

import time
from contextlib import suppress
from datetime import tzinfo
from json import dumps, loads

from msgspec import Raw, convert
from msgspec.structs import replace

from pyrec.dates.parsing import CLOCK_ERROR
from pyrec.serve import messages
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Refusal
from pyrec.serve.experiment.slate_log import SlateLog
from pyrec.serve.hashes import key_of
from pyrec.serve.http import fields, replies, requests
from pyrec.serve.http.decoding import decoder
from pyrec.serve.http.routes.operation import Access, Operation, Reply
from pyrec.serve.http.slate_tokens import SlateTokens

_decode_event = decoder(requests.Event)


class EventRoutes:
    def __init__(self, router: Router, tokens: SlateTokens, log: SlateLog | None) -> None:
        self._router, self._tokens, self._log = router, tokens, log

    def operations(self) -> list[Operation]:
        counted, feed = replies.Counted, Access.FEED
        return [
            Operation("/feedback", self.feedback, requests.Feedback, counted, 1024, access=feed),
            Operation(
                "/events",
                self.events,
                requests.UnreadEvents,
                replies.Taken,
                1024,
                access=feed,
                described=requests.Events,
                salvage=_split_events,
            ),
            Operation("/feedback/batch", self.feedback_batch, requests.FeedbackBatch, counted, 64, access=feed),
            Operation("/import", self.import_events, requests.Import, counted, 64),
        ]

    async def feedback(self, body: requests.Feedback) -> Reply:
        """Learn from a slate and its clicks, or from a click alone. Replies once that is durable."""
        row = _feedback(body, time.time(), self._router.zone, False)
        return await self._learn(messages.TakeFeedback([row]), 1, body.skip_unknown)

    async def feedback_batch(self, body: requests.FeedbackBatch) -> Reply:
        """Learn from several events. If one is bad, none counts."""
        arrived, rows = time.time(), list[messages.Feedback]()
        try:
            for given in body.events:
                rows.append(_feedback(given, arrived, self._router.zone, body.skip_unknown))
        except Refusal as refusal:
            raise _in_row(len(rows), refusal) from None
        skips = body.skip_unknown or any(row.skip_unknown for row in rows)
        return await self._learn(messages.TakeFeedback(rows), len(rows), skips)

    async def import_events(self, body: requests.Import) -> Reply:
        """Learn from an earlier log, oldest first. An event counts once, and in no click rate or arm of the holdout."""
        rows = list[messages.Feedback]()
        try:
            for given in body.events:
                if given.now is None and given.slate is not None:
                    raise Refusal("a slate needs now")
                if given.disliked and (given.clicked or given.slate is not None):
                    raise Refusal("dislikes need an event of their own")
                whole = requests.Feedback(
                    given.user_id, given.disliked or given.clicked, given.slate, now=given.now, logged=True
                )
                row = _feedback(whole, 0, self._router.zone, True)
                if (row.now or 0) > time.time() + CLOCK_ERROR:
                    raise Refusal("now is in the future")
                rows.append(
                    replace(
                        row, now=None if given.now is None else row.now, imported=True, disliked=bool(given.disliked)
                    )
                )
        except Refusal as refusal:
            raise _in_row(len(rows), refusal) from None
        return await self._learn(messages.TakeFeedback(rows), len(rows), True)

    async def events(self, body: requests.UnreadEvents) -> Reply:
        """Take views, clicks, reading times and dislikes, in any order, and join them. A bad one is skipped."""
        arrived, events, rows, faults = time.time(), list[messages.Event](), list[int](), list[tuple[int, str]]()
        for row, raw in enumerate(body.events):
            try:
                events.append(self._event(_decode_event(raw, "the event"), arrived, body.skip_unknown))
                rows.append(row)
            except Refusal as refusal:
                faults.append((row, str(refusal).removeprefix("the event.")))
        tally = await self._teach(messages.TakeEvents(events)) if events else messages.Tally(0, 0, [], False)
        reply = _counted(tally, len(events) - len(tally.rejected), body.skip_unknown)
        if faults or tally.rejected:
            faults += [(rows[n], cause) for n, cause in tally.rejected]
            reply["rejected"] = [{"index": row, "error": cause} for row, cause in sorted(faults)]
        return reply

    async def _learn(self, write: messages.TakeFeedback, n_rows: int, skips: bool) -> Reply:
        return _counted(await self._teach(write), n_rows, skips)

    async def _teach(self, write: messages.TakeEvents | messages.TakeFeedback) -> messages.Tally:
        # A slate is found before the write, in which its reader may be served the same one again.
        outcomes = self._log.outcomes(write) if self._log else ()
        tally = await self._router.learn(write)
        for row, clicked in outcomes:
            row.note(clicked)
        return tally

    def _event(self, given: requests.Event, arrived: float, skip_unknown: bool) -> messages.Event:
        kind, user, item, slate = given.type, given.user_id, given.item_id, None
        context = fields.context(given.context, "context") if given.context else None
        if kind != "view" and item is None:
            raise Refusal(f"a {kind} needs item_id")
        if kind == "read" and given.seconds is None:
            raise Refusal("a read needs seconds")
        if given.slate_id is not None:
            token = self._tokens.open(given.slate_id, "slate_id")
            if not token.served:
                raise Refusal("slate_id: it is a cursor; give the slate_id of the page")
            if kind != "view" and item not in token.items:
                twins = [f", which has {other!r}" for other in token.items if str(other) == str(item)]
                raise Refusal(f"the item {item!r} is not in the slate{''.join(twins)}")
            slate = messages.ServedSlate(token.number, token.served, token.items, token.surface)
            context = token.context or context
            if token.user is not None:
                user = token.user
            else:  # a site may show one such list to many readers
                user = f"{messages.NOBODY}{token.number}" if user is None else user
                slate.number = key_of(token.number, user)
        elif kind == "view":
            raise Refusal("a view needs slate_id")
        elif user is None:
            raise Refusal("give slate_id, or user_id for an item that was in no slate")
        elif item == -1:
            raise Refusal("-1 is no item")
        elif given.seen is not None:
            raise Refusal("seen counts the places of a slate, so it needs slate_id")
        now = arrived if given.now is None else fields.seconds(given.now, self._router.zone, "now")
        facts = -1 if item is None else item, given.seconds or 0, given.event_id, context, given.seen, skip_unknown
        return messages.Event(kind, user, now, arrived, slate, *facts)


def _feedback(given: requests.Feedback, arrived: float, zone: tzinfo | None, skip_unknown: bool) -> messages.Feedback:
    listed = given.clicked if isinstance(given.clicked, list) else [given.clicked]
    clicks = [item for item in listed if item is not None and item != -1]
    if len(set(clicks)) < len(clicks):
        raise Refusal("clicked has an item twice")
    if given.slate is not None:
        if strays := set(clicks).difference(given.slate):
            raise Refusal(f"the clicked item {strays.pop()!r} is not in the slate")
    elif given.seen is not None:
        raise Refusal("seen counts the places of a slate, and there is no slate")
    elif not clicks:
        raise Refusal("there is neither a slate nor a click")
    return messages.Feedback(
        given.user_id,
        given.slate,
        clicks,
        arrived if given.now is None else fields.seconds(given.now, zone, "now"),
        given.weight,
        fields.context(given.context, "context") if given.context else None,
        given.seen,
        surface=None if given.surface == "feed" else given.surface,
        logged=given.logged,
        event_id=given.event_id,
        skip_unknown=skip_unknown or given.skip_unknown,
    )


def _split_events(body: bytes) -> requests.UnreadEvents | None:
    """A browser writes half of an emoji as an escape that msgspec refuses, and that must spoil only its own event."""
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        given = loads(body)
        events = [Raw(dumps(event)) for event in given["events"]]
        if isinstance(given["events"], list):
            return convert(given | {"events": events}, requests.UnreadEvents)
    return None


def _counted(tally: messages.Tally, n_rows: int, skips: bool) -> Reply:
    reply: Reply = {"ok": True, "counted": tally.counted, "duplicates": n_rows - tally.counted - tally.dropped}
    if tally.dropped:
        reply["dropped"] = tally.dropped
    if skips:
        reply["unknown"] = tally.unknown
    return reply


def _in_row(row: int, refusal: Refusal) -> Refusal:
    return Refusal(f"events[{row}]: {refusal}")
