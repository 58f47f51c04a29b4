"""Read a file as a served model's catalogue was read, and notice where that cannot be done."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pyrec.catalogue.served import Served
from pyrec.tables.catalogue import Catalogue, CatalogueSource, load_catalogue
from pyrec.tables.formats import is_feed
from pyrec.tables.reading import Reading, spelled

__all__: list[str] = []

_CLEARABLE = ("article_columns", "id_column", "text_columns", "item_time_format")


def read_as_recorded(source: CatalogueSource, served: Served, announce: Callable[[str], None]) -> Catalogue:
    """A flag that is given takes the place of the recorded one."""
    record = _record_for(served, is_feed(Path(source.articles))) if source.is_table else None
    flags = {name: value for name, value in record.flags.items() if name not in source.flags} if record else {}
    if record and source.item_time_column not in (None, record.flags.get("item_time_column"), record.time_from):
        flags.pop("item_time_format", None)  # it is another column's
    zone = f"--timezone {served.timezone}" if served.timezone and not source.timezone else ""
    if words := f"{spelled(flags)} {zone}".strip():
        announce(f"As the model records: {words}")
    flags |= {name: None for name in _CLEARABLE if source.flags.get(name) in ("", [""])}
    string_ids = source.string_ids or bool(served.reading and served.reading.string_ids)
    whole = replace(source, **flags, timezone=source.timezone or served.timezone, string_ids=string_ids)
    catalogue = load_catalogue(whole, find_labels=True, known=record or Reading(tags_from=_families(served)))
    if catalogue.reading.is_feed and record is None and source.tag_column is None:
        return _beside_served_tags(catalogue, served)
    return catalogue


def misreading(source: CatalogueSource, catalogue: Catalogue, served: Served) -> str | None:
    """The harm that the sync would do by going to other columns than the model's, without having been told to."""
    reading, record = catalogue.reading, _record_for(served, catalogue.reading.is_feed)
    if served.reading and served.reading.given_vectors and not (reading.given_vectors or served.encoder):
        return (
            "the model's vectors were given, and the encoder's may not lie in their space. "
            "Give --vectors, or --force to encode the text"
        )
    shared = [(row, served.items[item]) for row, item in enumerate(catalogue.ids) if item in served.items]
    if catalogue.tags and source.tag_column is None and not (record and {*record.tags_from} == {*reading.tags_from}):
        in_file = {tag for tags in catalogue.tags for tag in tags}
        if lost := sorted({tag for _, item in shared for tag in item["tags"]} - in_file):
            return (
                f"articles would lose tags that are nowhere in {', '.join(reading.tags_from)}, such as {lost[0]!r}. "
                "Name every column of tags with --tag-column, or give --no-tags to keep the server's, or --force"
            )
    if catalogue.times and source.item_time_column is None and not (record and record.time_from == reading.time_from):
        now = time.time()
        for row, item in shared:
            if (item["time"] or 0) > now >= (catalogue.times[row] or 0):
                return (
                    f"the column {reading.time_from} would release the article {item['item_id']!r}, which is held. "
                    "Name the column of times with --time-column, or give --no-times to keep the server's, or --force"
                )
    return None


def changed_record(source: CatalogueSource, catalogue: Catalogue, served: Served, *, is_whole: bool) -> dict[str, str]:
    """What the model should record anew, so that the next sync needs no flags."""
    reading = catalogue.reading
    if old := _record_for(served, reading.is_feed):
        reading, is_telling = _with_what_still_holds(reading, old, source), source.is_table
    elif reading.is_feed:  # it says nothing of how a table is read
        is_telling = served.reading is None and bool(source.tag_column)
    else:  # a part of the catalogue cannot show that no flag is missing
        is_telling = source.is_table and (is_whole or bool(source.tag_column))
    record = {}
    if is_telling and (old is None or reading.note() != old.note()):
        record["reading"] = reading.note()
    if source.timezone and source.timezone != served.timezone:
        record["timezone"] = source.timezone
    return record if served.keeps_reading else {}


def _record_for(served: Served, of_feed: bool) -> Reading | None:
    """A feed's columns are not a table's."""
    return served.reading if served.reading and served.reading.is_feed == of_feed else None


def _families(served: Served) -> list[str]:
    """With no record, a tag such as access:paid still tells which column it came from."""
    tags = {tag for item in served.items.values() for tag in item["tags"]}
    return sorted({tag.partition(":")[0] + ":" for tag in tags if ":" in tag[1:]})


def _beside_served_tags(feed: Catalogue, served: Served) -> Catalogue:
    """A feed's categories are not all that a table may have said of an article, so they take no tag away."""
    if feed.tags is None:
        return feed
    known = (served.items[item]["tags"] if item in served.items else () for item in feed.ids)
    return replace(feed, tags=[list(dict.fromkeys([*old, *new])) for old, new in zip(known, feed.tags, strict=True)])


def _with_what_still_holds(new: Reading, old: Reading, source: CatalogueSource) -> Reading:
    """Only naming other columns replaces the recorded ones. One that this file lacks may be back in the next."""
    kept: list[str] = []
    if old.tags_from and not source.tag_column:
        new = replace(new, tags_from=list(dict.fromkeys([*old.tags_from, *new.tags_from])))
        kept += ["tag_column"]
    if old.time_from and not source.item_time_column:
        new = replace(new, time_from=old.time_from)
        kept += ["item_time_column", "item_time_format"] if source.item_time_column == "" else []
    flags = {name: value for name, value in new.flags.items() if name not in kept}
    return replace(new, flags=flags | {name: old.flags[name] for name in kept if name in old.flags})
