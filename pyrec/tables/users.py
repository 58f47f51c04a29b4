"""Read users and the items they have clicked."""

import os
from collections.abc import Callable, Iterable, Sequence

from pyrec.tables.formats import open_table
from pyrec.tables.ids import id_lists, unique_ids, without_repeats
from pyrec.tables.table import shown

ID_NAMES = ("user_id", "user", "id")
HISTORY_NAMES = ("history", "clicks", "item_ids", "items")


def read_users(
    path: str | os.PathLike[str],
    *,
    item_ids: Iterable[int | str] | None = None,
    columns: Sequence[str] | None = None,
    announce: Callable[[str], None] | None = None,
) -> dict[int | str, list[int | str]]:
    """Map each user's id to their history, in file order.

    Given the catalogue's `item_ids`, an unknown item is an error that names its line, and an id that the
    two files type differently (7 and "7") comes back as the catalogue has it.
    `columns` names those of a file that has no header, and `announce` is told which were taken.
    """
    table = open_table(path, ID_NAMES + HISTORY_NAMES, columns)
    user_column, history_column = table.column(*ID_NAMES), table.column(*HISTORY_NAMES)
    table = without_repeats(table, user_column)
    users, histories = unique_ids(table, user_column), id_lists(table, history_column)
    if announce:
        announce("\n".join([f"Users: {user_column}; histories: {history_column}.", *table.notes()]))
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
