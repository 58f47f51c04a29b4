"""Read users and the items they have clicked."""

import os
from collections.abc import Iterable

from pyrec.tables.formats import read_table
from pyrec.tables.ids import id_lists, unique_ids
from pyrec.tables.table import shown

ID_NAMES = ("user_id", "user", "id")
HISTORY_NAMES = ("history", "clicks", "item_ids", "items")


def read_users(
    path: str | os.PathLike[str], *, item_ids: Iterable[int | str] | None = None
) -> dict[int | str, list[int | str]]:
    """Map each user's id to their history, in file order.

    Given the catalogue's `item_ids`, an unknown item is an error that names its line, and an id that the
    two files type differently (7 and "7") comes back as the catalogue has it.
    """
    table = read_table(path, ID_NAMES + HISTORY_NAMES)
    users = unique_ids(table, table.column(*ID_NAMES))
    histories = id_lists(table, table.column(*HISTORY_NAMES))
    if item_ids is not None:
        items = list(item_ids)
        known: dict[int | str, int | str] = {str(item): item for item in items}
        known.update(zip(items, items, strict=True))
        for row, history in enumerate(histories):
            for index, item in enumerate(history):
                match = known.get(item, known.get(str(item)))
                if match is None:
                    raise table.error(row, f"the history has item {shown.repr(item)}, which is not in the catalogue")
                history[index] = match
    return dict(zip(users, histories, strict=True))
