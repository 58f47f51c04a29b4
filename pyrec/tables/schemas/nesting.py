"""Find a schema's rows and columns where they lie inside objects and lists."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pyrec.tables.formats.records import collect, members_of
from pyrec.tables.schemas.declared import ITEM, OUTCOME, SLATE, STATUS, USER
from pyrec.tables.schemas.roles import Named, Schema
from pyrec.tables.table import Column, Table, column_name
from pyrec.tables.values.structures import as_object, as_structure

MAX_DEPTH = 4
MAX_FIELDS = 256  # an object with more is a map, whose keys are data
# The field that stands for its object, as in WordPress's {"rendered": ...} and MongoDB's {"$oid": ...}.
_VALUE_FIELDS = ("rendered", "raw", "text", "value", "main", "$t", "$oid", "$date", "_seconds", "name", "id", "videoid")
# These have ids and names of their own, which are not the article's.
_ASIDE = re.compile(
    r"(^|[._])(authors?|users?|images?|photos?|media|multimedia|thumbnails?|attachments?|tags?|categor(y|ies)|sections?|topics?"
    r"|variants?|variations|options|comments|links|related|brand|publisher|site|feed|entities|included|schema|assets|errors)$|^source$"
)
_ROWS = re.compile(
    r"(^|\.)(items|data|results|posts|articles|stories|products|entries|records|rows|hits|docs|episodes|videos)$"
)
# Objects about the row itself.
_OF_THE_ROW = ("meta", "metadata", "properties", "attributes", "fields", "frontmatter", "status")


def unnested(table: Table, schema: Schema, named: Named) -> Table:
    """With a column such as user.id for each nested field, and with the rows and names that fit the schema best."""
    table = _best(_flattened(table), schema, named, MAX_DEPTH)
    for prefix in (*_OF_THE_ROW, *("context", "user") * schema.inherits):
        inner = _lifted(table, prefix)
        lacking = [role for role in schema.roles if role is not OUTCOME and not role.find(table)]
        extra = [column for role in lacking for column in role.find_all(inner)]
        extra += STATUS.find_all(inner, table.all_columns) if STATUS in schema.roles else ()
        table = replace(table, derived={**table.derived, **{name: inner.all_columns[name] for name in extra}})
    return table


def _best(table: Table, schema: Schema, named: Named, depth: int) -> Table:
    found = _merit(table, schema, named)[0]
    is_complete = found == len(schema.needs)
    if not depth or (is_complete and len(table) > 1):
        return table
    # Only the table's own lists: those around it have been tried.
    own = (name for name in table.all_columns if name in table.columns or name.partition(".")[0] in table.columns)
    lists = [name for name in own if (schema.inherits or not _ASIDE.search(name)) and _holds_rows(table, name)]
    if not schema.inherits:
        # A lone object may have an id and a title of its own, around its rows.
        likely = [name for name in lists if _ROWS.search(name)]
        lists = likely if likely or is_complete or (found and len(table) > 1) else lists
    elif is_complete:
        lists = [name for name in lists if _ROWS.search(name)]
    inner = (_exploded(table, name, schema, named) for name in lists)
    prefixes = dict.fromkeys(name.rpartition(".")[0] for name in table.all_columns if "." in name and not is_complete)
    lifted = (_lifted(table, prefix) for prefix in prefixes if schema.inherits or not _ASIDE.search(prefix))
    others = chain((_best(each, schema, named, depth - 1) for each in inner if len(each)), lifted)
    best = max(others, key=lambda each: _merit(each, schema, named), default=table)
    if _merit(best, schema, named)[0] < found + (not is_complete):
        return table
    return _best(best, schema, named, depth - 1) if best.columns is table.columns and best is not table else best


def _merit(table: Table, schema: Schema, named: Named) -> tuple[int, int, int]:
    """A log's list of objects is not yet a column of items, since each object may have a time or an outcome."""
    needed = (role.find(table, named.get(role)) for role in schema.needs)
    found = sum(bool(column and not (schema.inherits and _holds_rows(table, column))) for column in needed)
    return found, sum(bool(role.find(table, named.get(role))) for role in schema.roles), len(table)


def _flattened(table: Table) -> Table:
    fields: dict[str, Column] = {}
    for name, column in table.columns.items():
        fields |= _fields(name, column, MAX_DEPTH)
    # A spreadsheet has the same fields as columns of its own.
    columns = {**table.columns, **fields}
    within: dict[str, dict[str, Column]] = {}
    for name in sorted(columns, key=lambda name: -name.count(".")):
        prefix, dot, own = name.rpartition(".")
        if inner := within.get(name):
            columns[name] = fields[name] = _value_of(columns[name], inner)
        if dot:
            within.setdefault(prefix, {})[own] = columns[name]
    fields |= {
        prefix: value for prefix, inner in within.items() if prefix not in columns and (value := _value_field(inner))
    }
    return replace(table, derived={**table.derived, **fields}) if fields else table


def _fields(name: str, column: Column, depth: int) -> dict[str, Column]:
    if not depth or not any(map(as_object, column.sample)):
        return {}
    objects = [as_object(cell) or {} for cell in column.cells]
    keys = dict.fromkeys(chain.from_iterable(objects))
    fields: dict[str, Column] = {}
    for key in keys if len(keys) <= MAX_FIELDS else ():
        path, field = f"{name}.{column_name(key)}", _field(objects, key)
        fields |= {path: field, **_fields(path, field, depth - 1)}
    return fields


def _field(objects: list[dict[str, Any]], key: str) -> Column:
    return Column(lambda: (each.get(key) for each in objects), lambda: (each.get(key) for each in objects))


def _value_field(fields: dict[str, Column]) -> Column | None:
    return next((fields[name] for name in _VALUE_FIELDS if name in fields), None)


def _value_of(whole: Column, fields: dict[str, Column]) -> Column:
    """A cell that is no object stays as it is."""
    value = _value_field(fields) or (next(iter(fields.values())) if len(fields) == 1 else None)
    if value is None or not any(map(as_object, whole.sample)):
        return whole
    return Column(
        lambda: (inner if as_object(cell) else cell for cell, inner in zip(whole.cells, value.cells, strict=True))
    )


def _lifted(table: Table, prefix: str) -> Table:
    """The fields of one object also answer to their own names, where no column does."""
    inner = {
        name.removeprefix(f"{prefix}."): each
        for name, each in table.all_columns.items()
        if name.startswith(f"{prefix}.")
    }
    return replace(
        table, derived={**table.derived, **{name: each for name, each in inner.items() if not table.find(name)}}
    )


def _members(table: Table, cell: Any) -> list[dict[str, Any]]:
    """Only a whole file is ever an object of rows by their ids."""
    cell = as_structure(cell)
    return (members_of(cell) or []) if len(table) == 1 or (isinstance(cell, list) and not as_object(cell)) else []


def _holds_rows(table: Table, name: str) -> bool:
    return any(_members(table, cell) for cell in table.sample(name)[:20])


def _exploded(table: Table, name: str, schema: Schema, named: Named) -> Table:
    """A row for each object in the column's lists."""
    lists = [_members(table, cell) for cell in table.cells(name)]
    parents = np.arange(len(table)).repeat(list(map(len, lists)))

    def locate(row: int) -> tuple[Path, str]:
        path, place = table.locate(int(table.origins[parents[row]]))
        return path, f"{place}, entry {row - parents.searchsorted(parents[row]) + 1} of {name}"

    rows = _flattened(collect(table.path, chain.from_iterable(lists), locate))
    rows = replace(rows, typed=table.typed, notes=table.notes, zone=table.zone, is_feed=table.is_feed)
    by_path = {
        each: rows.find(each[len(name) + 1 :]) for each in named.values() if each and each.startswith(f"{name}.")
    }
    paths = {path: rows.all_columns[column] for path, column in by_path.items() if column}
    rows = replace(rows, derived={**rows.derived, **paths}).noting(f"The rows are those in {name}.")
    if not schema.inherits:
        return rows
    own = dict(rows.derived)
    if (ids := rows.find("id")) and not ITEM.find(rows) and name in (ITEM.find(table), SLATE.find(table)):
        own[ITEM.names[1]] = rows.all_columns[ids]
    # An event's own time outranks its session's, whatever their names.
    outranked = {
        column for role in schema.roles if role is not USER and role.find(rows) for column in role.find_all(table)
    }
    around = table.take(parents[rows.origins]).all_columns
    kept = {each: around[each] for each in around if each != name and each not in outranked and not rows.find(each)}
    return replace(rows, derived=kept | own)
