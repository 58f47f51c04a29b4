"""A schema says what each column of a table is for. Finding the columns, the messages and the manual come from it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from pyrec.tables.table import Table, column_key, shown

Fits = Callable[[Sequence[Any]], bool]  # of a sample of a column's cells


@dataclass(frozen=True, eq=False)
class Role:
    title: str
    flag: str | None  # that names its column
    names: tuple[str, ...]  # found without the flag, best first
    values: str  # for the manual
    hint: str = "$^"  # a pattern for other names that such a column may have
    fits: Fits | None = None  # whether a column's cells look right
    doubtful_names: tuple[str, ...] = ()  # found after `names`, and only if the cells fit
    unless_empty: tuple[str, ...] = ()  # those of `names` that count only if the column has something in it
    holds_ids: bool = False  # then, of an object, the field id is meant

    @property
    def usual_name(self) -> str:
        return next(name for name in self.names if name.count("_") < 2)

    def find_all(self, table: Table, taken: Collection[str | None] = ()) -> Iterator[str]:
        for name in (*self.names, *self.doubtful_names):
            column = self.answering_to(table, name)
            if not column or column in taken or (name in self.unless_empty and not table.sample(column)):
                continue
            if name in self.names or self.fit(table, column):
                yield column

    def find(self, table: Table, named: str | None = None, taken: Collection[str | None] = ()) -> str | None:
        """An empty name means that there is no such column."""
        if named is None:
            return next(self.find_all(table, taken), None)
        return self.answering_to(table, named) if named else None

    def answering_to(self, table: Table, name: str) -> str | None:
        return table.find(*[f"{name}.id"] * self.holds_ids, name) if table.derived else table.find(name)

    def fit(self, table: Table, column: str) -> bool:
        return bool(self.fits and (sample := table.sample(column)) and self.fits(sample))

    def is_hinted(self, column: str) -> bool:
        return bool(re.search(self.hint, column))

    def likeliest(self, table: Table, named: str | None, taken: Collection[str | None]) -> str | None:
        """For a message. A column's name counts for more than its cells."""

        def merit(column: str) -> float:
            names = [named] if named else self.names
            likeness = max(SequenceMatcher(None, column_key(name), column_key(column)).ratio() for name in names)
            return (
                (4 if named else 2) * (likeness > 0.8)
                + 2 * self.is_hinted(column)
                + self.fit(table, column)
                + likeness / 2
            )

        best = max((column for column in list(table.all_columns)[:200] if column not in taken), key=merit, default=None)
        return best if best and merit(best) >= 1 else None


Named = Mapping[Role, str | None]  # the columns that the user has named


@dataclass(frozen=True, eq=False)
class Schema:
    roles: tuple[Role, ...]
    needs: tuple[Role, ...]  # what a table must have to be one of this kind
    inherits: bool = False  # whether a nested row has the fields of the object around it, as an event has its user

    def header_names(self, named: Named) -> list[str]:
        """By which a header is told from the notes above it."""
        usual = (name for role in self.needs if not named.get(role) for name in role.names)
        return [*filter(None, named.values()), *usual]

    def manual(self) -> str:
        rows = [("Column", "Flag", "Names found without the flag", "Values"), ("---",) * 4]
        for role in self.roles:
            names = ", ".join(f"`{name}`" for name in role.names)
            doubtful = ", ".join(f"`{name}`" for name in role.doubtful_names)
            found = "; ".join(filter(None, [names, doubtful and f"if the values fit, {doubtful}"]))
            rows.append((role.title.capitalize(), f"`{role.flag}`" if role.flag else "", found, role.values))
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def require(table: Table, found: Mapping[Role, str | None], named: Named, needs: Collection[Role]) -> None:
    """Raise one error for all the roles that are needed or named, and have no column."""
    taken, faults = set(found.values()), []
    lacking = [role for role in found if found[role] is None and (role in needs or named.get(role))]
    # Times are the easiest to tell by their cells, so they choose first.
    guesses = {}
    for role in sorted(lacking, key=lambda role: role.holds_ids):
        guesses[role] = role.likeliest(table, named.get(role), taken)
        taken.add(guesses[role])
    for role in lacking:
        guess = guesses[role]
        advice = f"if it is {shown.repr(guess)}, give {role.flag} {guess}" if guess else f"name it with {role.flag}"
        faults.append(f"no column named {named.get(role) or role.usual_name}, for the {role.title}; {advice}")
    if faults:
        raise ValueError(f"{table.path}: {'. There is '.join(faults)}. {table.description()}")


def column_of(table: Table, role: Role, named: str | None) -> str:
    """The role must have one."""
    require(table, {role: (column := role.find(table, named))}, {role: named}, [role])
    assert column
    return column
