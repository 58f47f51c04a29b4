"""Know the well-known files that have no header by their first line."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from pyrec.tables.table import Column, Table, column_name

MOVIE_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)


@dataclass(frozen=True)
class Layout:
    name: str
    delimiter: str
    columns: Sequence[str]
    first_line: str  # a pattern
    time_format: str | None = None
    quoted: bool = False  # saved again by a spreadsheet
    latin: bool = False  # published in Latin-1, though later editions and copies are UTF-8


_NEWS = ("news_id", "category", "subcategory", "title", "abstract", "url", "title_entities", "abstract_entities")
_BEHAVIORS = ("impression_id", "user_id", "time", "history", "impressions")
_RATINGS = ("user_id", "movie_id", "rating", "timestamp")
_CELL = r"[^\t]*\t"
FLAGGED_MOVIES = Layout(
    "MovieLens movies",
    "|",
    ("movie_id", "title", "release_date", "video_release_date", "url", *MOVIE_GENRES),
    r"\d+(\|[^|]*){4}(\|[01]){19}",
    latin=True,
)
LAYOUTS = (
    Layout("MIND news", "\t", _NEWS, rf"[A-Za-z]*\d+\t({_CELL}){{5}}\"?\[{_CELL}\"?\[[^\t]*"),
    Layout("MIND news", "\t", _NEWS, rf"N\d+\t({_CELL}){{4}}(http[^\t]*)?(\t[^\t]*){{0,2}}"),
    Layout(
        "MIND behaviors",
        "\t",
        _BEHAVIORS,
        rf"\d+\t{_CELL}\d\d?/\d\d?/\d{{4}} \d\d?:\d\d:\d\d [AP]M\t{_CELL}[^\t]+",
        time_format="%m/%d/%Y %I:%M:%S %p",
    ),
    Layout("MIND behaviors", "\t", _BEHAVIORS, rf"\d+\t({_CELL}){{3}}[^\t]*\w-[01]"),
    Layout("MovieLens ratings", "\t", _RATINGS, r"\d+\t\d+\t[0-5](\.\d)?\t\d{9,10}"),
    Layout("MovieLens ratings", "::", _RATINGS, r"\d+::\d+::\d\d?(\.\d)?::\d+"),
    Layout("MovieLens movies", "::", ("movie_id", "title", "genres"), r"\d+::(?:(?!::).)+::(?:(?!::)\D)*", latin=True),
    FLAGGED_MOVIES,
)


def find_layout(head: Sequence[str]) -> Layout | None:
    line = next((line.strip() for line in head if line.strip()), "")
    for layout in LAYOUTS:
        if re.fullmatch(layout.first_line, line):
            return layout
    # Saved again by a spreadsheet. Four numbers with commas between them could be any log, so only MIND is looked for.
    for delimiter in "\t,;":
        tabbed = "\t".join(next(csv.reader([line[:100_000]], delimiter=delimiter), []))
        for layout in LAYOUTS:
            if layout.columns in (_NEWS, _BEHAVIORS) and re.fullmatch(layout.first_line, tabbed):
                return replace(layout, delimiter=delimiter, quoted=True)
    return None


def with_genres(movies: Table) -> Table:
    """u.item has a column of 0 or 1 for each genre, where the later editions list them."""
    columns = dict(movies.columns)
    flags = zip(*(columns.pop(column_name(genre)).cells for genre in MOVIE_GENRES), strict=True)
    genres = ["|".join(compress(MOVIE_GENRES, (str(flag).strip() == "1" for flag in row))) for row in flags]
    return replace(movies, columns=columns | {"genres": Column.of(genres)})
