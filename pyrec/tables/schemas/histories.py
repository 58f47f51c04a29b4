"""Join a file of users' histories to a log, so that both spell each id alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from pyrec.base.ids import Id
from pyrec.tables.schemas.events import Event
from pyrec.tables.schemas.log import Log
from pyrec.tables.values.known_items import KnownItems


def with_histories(log: Log, histories: Mapping[Id, list[Id]]) -> Log:
    """Items that only the histories name join the log's. Two files may type one user differently, as 7 and "7"."""
    known = KnownItems(log.item_ids).with_others(dict.fromkeys(chain.from_iterable(histories.values())))
    logged = {event.user for event in log.events}
    spellings = {str(user): user for user in logged if user not in histories}
    spelled = {
        user if user in logged else spellings.get(str(user), user): [
            item for item in map(known.find, items) if item is not None
        ]
        for user, items in histories.items()
    }
    return replace(log, item_ids=known.ids, histories=log.histories | spelled)


def with_string_ids(log: Log, *, of_items: bool = True) -> Log:
    def texts(ids: Sequence[Id]) -> list[Id]:
        return list(map(str, ids)) if of_items else list(ids)

    return replace(
        log,
        events=[Event.of(str(event.user), texts(event.clicks), texts(event.slate)) for event in log.events],
        histories={str(user): texts(items) for user, items in log.histories.items()},
        item_ids=texts(log.item_ids),
        dislikes=[each._replace(user=str(each.user), item=texts([each.item])[0]) for each in log.dislikes],
    )
