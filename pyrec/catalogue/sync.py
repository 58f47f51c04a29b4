"""Bring a running server's catalogue in line with a file, sending only what differs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tqdm import tqdm

from pyrec.base.ids import Id
from pyrec.catalogue.client import MAX_ROW_BYTES, Client, as_json, batches
from pyrec.catalogue.served import Item, Served
from pyrec.catalogue.sync_reading import changed_record, misreading, read_as_recorded
from pyrec.tables.catalogue import Catalogue, CatalogueSource, sendable_text
from pyrec.text.record import check_flag

__all__: list[str] = []

TEXTS_A_REQUEST = 128  # so that each is encoded in seconds
VECTORS_A_REQUEST, ROWS_A_REQUEST = 100, 500  # feedback waits while a request is applied


@dataclass
class Changes:
    """Rows of the file, but for `removed`."""

    added: list[int] = field(default_factory=list)
    replaced: list[int] = field(default_factory=list)
    relabelled: list[int] = field(default_factory=list)
    removed: list[Id] = field(default_factory=list)
    unchanged: int = 0
    expired: int = 0
    textless: int = 0

    def __str__(self) -> str:
        counts = (
            f"{len(self.added):,} added, {len(self.replaced):,} replaced, {len(self.relabelled):,} relabelled, "
            f"{len(self.removed):,} removed, {self.unchanged:,} unchanged"
        )
        skipped = {"as expired": self.expired, "for having no text": self.textless}
        return counts + "".join(f", {count:,} skipped {why}" for why, count in skipped.items() if count)


def sync_file(
    source: CatalogueSource,
    client: Client,
    *,
    dry_run: bool,
    keep_missing: bool,
    force: bool,
    announce: Callable[[str], None],
) -> Changes:
    served = Served.fetch(client)
    check_flag(served.encoder, source.model_dir)
    catalogue = read_as_recorded(source, served, announce)
    for note in catalogue.notes:
        announce(note)
    listed = set(catalogue.ids)
    drafts = set(map(str, catalogue.drafts))
    missing = [item for item in served.items if item not in listed and str(item) not in drafts]
    _check_id_types([item for item in catalogue.ids if item not in served.items], missing)

    changes = _compare(catalogue, served.items, served.expires_before)
    if catalogue.reading.is_feed:
        announce("A feed has only the latest articles, so those that it lacks are kept.")
        changes.expired, changes.removed = changes.expired + len(changes.removed), []
    elif not keep_missing:
        changes.removed += missing
    if catalogue.texts is not None:
        _check_sizes(catalogue, changes.added + changes.replaced)
    doubt = _too_many_removed(changes.removed, served) or _cut_row(catalogue, served)
    # The file itself says so of these, so they go even from a feed, and are no sign that it is cut off.
    changes.removed += [item for item in served.items if item not in listed and str(item) in drafts]
    if not force and (doubt := doubt or misreading(source, catalogue, served)):
        if not dry_run:
            raise ValueError(f"nothing was changed, because {doubt}")
        announce(f"A sync would be refused, because {doubt}.")
    if not dry_run:
        # First, so that a sync that stops halfway is finished with the same flags.
        if record := changed_record(source, catalogue, served, is_whole=not keep_missing):
            client.post("/items/reading", record)
        _send(client, catalogue, changes, source.progress, announce)
    return changes


def _too_many_removed(removed: list[Id], served: Served) -> str | None:
    """What the server is about to expire by its own times does not count."""
    times = (served.items[item]["time"] for item in removed)
    count = sum(time is None or time >= served.expires_before for time in times)
    if 10 * count <= len(served.items):
        return None
    return (
        f"it would remove {count:,} of the server's {len(served.items):,} articles, which is over a tenth; is the file "
        "cut off? Give --keep-missing if it has only some of the articles, or --force to remove them"
    )


def _cut_row(catalogue: Catalogue, served: Served) -> str | None:
    """A row that is cut off still reads, without the tag that kept it behind a paywall or the time that held it."""
    if catalogue.ending == "whole":
        return None
    new, old = _labelled_item(catalogue, -1), served.items.get(catalogue.ids[-1])
    if old is None:
        is_harmed = catalogue.ending == "short"
    else:
        new = old | new
        is_harmed = not {*old["tags"]} <= {*new["tags"]} or new["time"] != old["time"]
    if not is_harmed:
        return None
    return (
        f"the file seems cut off in its last row, that of {new['item_id']!r}. "
        "If it is whole, end it with a line break, or give --force"
    )


def _check_id_types(only_in_file: list[Id], only_served: list[Id]) -> None:
    """Otherwise every item would be replaced by a twin, and lose what was learned about it."""
    spellings = {str(item): item for item in only_served}
    for item in only_in_file:
        if (twin := spellings.get(str(item))) is not None:
            raise ValueError(
                f"the file has the id {item!r} where the server has {twin!r}: they differ only in type, so nothing was "
                "changed. A CSV column is read as integers only if all of its ids are; JSON and Parquet keep each "
                "type. --string-ids makes the file's ids strings"
            )


def _compare(catalogue: Catalogue, served: dict[Id, Item], expires_before: float) -> Changes:
    changes = Changes()
    for row, (item, digest) in enumerate(zip(catalogue.ids, catalogue.fingerprints(), strict=True)):
        known = served.get(item)
        time = catalogue.times[row] if catalogue.times else None
        # The server refuses an empty text.
        sendable = catalogue.texts is None or bool(sendable_text(catalogue.texts[row]).strip())
        if time is not None and time < expires_before:
            if known is None:
                changes.expired += 1
            else:
                changes.removed.append(item)
        elif known is None and not sendable:
            changes.textless += 1
        elif known is None:
            changes.added.append(row)
        elif sendable and known["fingerprint"] != f"{digest:016x}":
            changes.replaced.append(row)
        elif _as_compared(known | _labelled_item(catalogue, row)) != _as_compared(known):
            changes.relabelled.append(row)
        else:
            changes.unchanged += 1
    return changes


def _as_compared(item: Item) -> tuple[object, ...]:
    return set(item["tags"]), item["time"], item.get("title", ""), item.get("link", "")


def _check_sizes(catalogue: Catalogue, rows: list[int]) -> None:
    for row in rows:
        if len(as_json(_whole_item(catalogue, row))) > MAX_ROW_BYTES:
            raise ValueError(f"the text of item {catalogue.ids[row]!r} does not fit in a request of 4 MiB; shorten it")


def _send(
    client: Client, catalogue: Catalogue, changes: Changes, progress: bool, announce: Callable[[str], None]
) -> None:
    """Removals come last, so that a sync that stops halfway leaves slates full."""
    rows = changes.added + changes.replaced
    most = VECTORS_A_REQUEST if catalogue.texts is None else TEXTS_A_REQUEST
    with tqdm(total=len(rows), desc="Sending", unit=" articles", disable=not (progress and rows)) as bar:
        for batch in batches((_whole_item(catalogue, row) for row in rows), most):
            if warning := client.post("/items", {"items": batch}).get("warning"):
                announce(f"Warning: {warning}.")
            bar.update(len(batch))
    for batch in batches((_labelled_item(catalogue, row) for row in changes.relabelled), ROWS_A_REQUEST):
        client.post("/items/update", {"items": batch})
    for batch in batches(changes.removed, ROWS_A_REQUEST):
        client.post("/items/remove", {"item_ids": batch})


def _labelled_item(catalogue: Catalogue, row: int) -> Item:
    """A label that the file has no column for is left out, so the server keeps its own."""
    columns: Item = {"item_id": catalogue.ids, "tags": catalogue.tags, "time": catalogue.times}
    columns |= {"title": catalogue.titles, "link": catalogue.links}
    return {name: column[row] for name, column in columns.items() if column is not None}


def _whole_item(catalogue: Catalogue, row: int) -> Item:
    if catalogue.texts is None:
        return _labelled_item(catalogue, row) | {"vector": catalogue.vectors()[row].tolist()}
    return _labelled_item(catalogue, row) | {"text": sendable_text(catalogue.texts[row])}
