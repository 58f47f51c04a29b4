"""Join a file of users' histories to a log, so that both spell each id alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pyrec.base.files import File
from pyrec.tables.ids import Id
from pyrec.tables.log import Event, Log
from pyrec.tables.users import read_users


def with_histories(
    log: Log, users: File, columns: Sequence[str] | None, announce: Callable[[str], None], *, adds_items: bool
) -> Log:
    """With `adds_items`, the items that only the histories name join the log's."""
    ids = list(log.item_ids)
    listed = read_users(users, item_ids=None if adds_items else ids, columns=columns, announce=announce)
    if adds_items:
        ids, listed = _with_items_of(listed, ids)
    return replace(log, item_ids=ids, histories=log.histories | _spelled_as_in(log.events, listed))


def with_string_ids(log: Log, *, of_items: bool = True) -> Log:
    def texts(ids: Sequence[Id]) -> list[Id]:
        return list(map(str, ids)) if of_items else list(ids)

    return replace(
        log,
        events=[Event.of(str(event.user), texts(event.clicks), texts(event.slate)) for event in log.events],
        histories={str(user): texts(items) for user, items in log.histories.items()},
        item_ids=texts(log.item_ids),
    )


def _with_items_of(histories: dict[Id, list[Id]], logged: list[Id]) -> tuple[list[Id], dict[Id, list[Id]]]:
    """The log's items and then the histories' others, and the histories with items spelled as in the log."""
    known: dict[Id, Id] = {str(item): item for item in logged}
    known.update(zip(logged, logged, strict=True))
    spelled = {
        user: [known[item] if item in known else known.setdefault(str(item), item) for item in history]
        for user, history in histories.items()
    }
    return list(dict.fromkeys([*logged, *known.values()])), spelled


def _spelled_as_in(events: list[Event], histories: dict[Id, list[Id]]) -> dict[Id, list[Id]]:
    """Two files may type one user differently, as 7 and "7"."""
    logged = {event.user for event in events}
    spellings = {str(user): user for user in logged if user not in histories}
    return {user if user in logged else spellings.get(str(user), user): items for user, items in histories.items()}
