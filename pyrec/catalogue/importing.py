"""Send an earlier log to a running server. The server knows each event that it has had, so a second run adds none."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from pyrec.base.files import File
from pyrec.base.ids import Id
from pyrec.catalogue.client import Client, batches
from pyrec.catalogue.served import Served
from pyrec.dates.parsing import CLOCK_ERROR, PAST_SECONDS
from pyrec.tables.schemas.histories import with_histories, with_string_ids
from pyrec.tables.schemas.log import Log, read_log
from pyrec.tables.schemas.users import read_users
from pyrec.tables.values.known_items import KnownItems

__all__: list[str] = []

MOST_EVENTS = 10_000_000  # as many as a server remembers
EVENTS_A_REQUEST = 200  # feedback waits while a request is applied
LONGEST_LIST = 1000  # items in a slate or a history
LONGEST_ID = 1024  # bytes


@dataclass
class Imported:
    counted: int = 0
    duplicates: int = 0
    dropped: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        others = {"of erased readers": self.dropped, "skipped for unknown items": self.skipped}
        counts = f"{self.counted:,} new events and histories, {self.duplicates:,} that the server had already"
        return counts + "".join(f", {count:,} {why}" for why, count in others.items() if count)


def import_file(
    client: Client,
    log: File,
    *,
    users: File | None,
    history_columns: Sequence[str] | None,
    users_id_column: str | None,
    users_history_column: str | None,
    string_ids: bool,
    timezone: str | None,
    progress: bool,
    announce: Callable[[str], None],
    **reading: Any,
) -> Imported:
    """`reading` is for `read_log`."""
    served = Served.fetch(client)
    known = KnownItems(served.items, [item.get("link", "") for item in served.items.values()])
    read = read_log(log, known, timezone=timezone or served.timezone, **reading)
    for note in read.notes:
        announce(note)
    if users is not None:
        histories = read_users(
            users,
            item_ids=None if reading["skip_unknown"] else known,
            columns=history_columns,
            id_column=users_id_column,
            history_column=users_history_column,
            announce=announce,
        )
        read = with_histories(read, histories)
    if string_ids or (served.reading and served.reading.string_ids):
        read = with_string_ids(read, of_items=False)  # they are as the server has them already
    kinds = sorted({"strings" if isinstance(event.user, str) else "integers" for event in read.events})
    announce(f"Readers' ids are sent as {' and '.join(kinds)}.")
    if read.times is None:
        announce("The log gives an order but no clock, so its clicks become histories, and its slates are left out.")
    _check(read, log)
    rows, total = _rows(read), Imported(skipped=read.skipped_rows)
    with tqdm(total=len(rows), desc="Importing", unit=" events", disable=not progress) as bar:
        for batch in batches(rows, EVENTS_A_REQUEST):
            reply = client.post("/import", {"events": batch})
            total.counted += reply["counted"]
            total.duplicates += reply["duplicates"]
            total.dropped += reply.get("dropped", 0)
            bar.update(len(batch))
    return total


def _check(log: Log, path: File) -> None:
    if sum(len(event.clicks) or 1 for event in log.events) + sum(map(len, log.histories.values())) > MOST_EVENTS:
        raise ValueError(f"{path}: at most {MOST_EVENTS:,} clicks and misses can be imported; keep the latest")
    for user in {*log.histories, *(event.user for event in log.events), *(each.user for each in log.dislikes)}:
        if len(str(user).encode()) > LONGEST_ID:
            raise ValueError(f"{path}: the reader {user!r:.60}... has an id of over {LONGEST_ID:,} bytes")
    if log.times and max(len(event.slate or event.clicks) for event in log.events) > LONGEST_LIST:
        raise ValueError(f"{path}: a slate may have at most {LONGEST_LIST:,} items")
    if log.times and log.times[-1] > time.time() + CLOCK_ERROR:
        advice = "are they in milliseconds?" if log.times[-1] >= PAST_SECONDS else "give their zone with --timezone"
        raise ValueError(f"{path}: its latest events are dated in the future; {advice}")


def _rows(log: Log) -> list[dict[str, Any]]:
    histories: dict[Id, list[Id]] = {user: list(items) for user, items in log.histories.items()}
    for event in () if log.times else log.events:
        histories.setdefault(event.user, []).extend(event.clicks)
    rows: list[dict[str, Any]] = []
    for user, items in histories.items():
        distinct = list(dict.fromkeys(items))
        for start in range(0, len(distinct), LONGEST_LIST):
            rows.append({"user_id": user, "clicked": distinct[start : start + LONGEST_LIST]})
    for event, now in zip(log.events, log.times or (), strict=False):
        rows.append({"user_id": event.user, "clicked": event.clicks, "slate": event.slate or None, "now": now})
    rows += [{"user_id": user, "clicked": [], "disliked": [item], "now": now} for user, item, _, now in log.dislikes]
    rows.sort(key=lambda row: row.get("now") or 0)
    return rows
