"""Read users and the items they have clicked."""

import os
from collections.abc import Callable, Iterable, Sequence

from pyrec.base.ids import Id
from pyrec.tables.formats import read_table
from pyrec.tables.schemas.declared import OWNER, READ, USERS
from pyrec.tables.schemas.nesting import unnested
from pyrec.tables.schemas.repeats import without_repeats
from pyrec.tables.schemas.roles import require
from pyrec.tables.values.ids import id_lists, unique_ids
from pyrec.tables.values.known_items import KnownItems
from pyrec.tables.values.nulls import is_nobody


def read_users(
    path: str | os.PathLike[str],
    *,
    item_ids: Iterable[Id] | None = None,
    columns: Sequence[str] | None = None,
    id_column: str | None = None,
    history_column: str | None = None,
    announce: Callable[[str], None] | None = None,
) -> dict[Id, list[Id]]:
    """Map each user's id to their history, in file order.

    Given the catalogue's `item_ids`, an unknown item is an error that names its line, and an id that the
    two files type differently (7 and "7") comes back as the catalogue has it.
    `columns` names those of a file that has no header, and `announce` is told which were taken.
    """
    named = {OWNER: id_column, READ: history_column}
    table = unnested(read_table(path, USERS.header_names(named), columns=columns), USERS, named)
    found = {role: role.find(table, name) for role, name in named.items()}
    require(table, found, named, USERS.needs)
    user, history = map(str, found.values())
    if nobody := [row for row, cell in enumerate(table.cells(user)) if is_nobody(cell)]:
        raise table.error(nobody[0], f"{user} is missing; remove the rows of anonymous users")
    table = without_repeats(table, user)
    users, histories = unique_ids(table, user), id_lists(table, history)
    if announce:
        announce("\n".join([f"Users: {user}; histories: {history}.", *table.notes]))
    if item_ids is not None:
        resolved = KnownItems.of(item_ids).resolve(table, histories, skip_unknown=False)
        histories = [[item for item in items if item is not None] for items in resolved]
    return dict(zip(users, histories, strict=True))
