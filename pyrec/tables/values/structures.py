"""Objects and lists, which a CSV file holds as the text that JSON or Python prints."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_PRINTED = re.compile(r"""\s*(\[\s*)?\{\s*(["']).*?\2\s*:""")
QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_LONGEST_LITERAL = 2**20  # characters; Python's parser takes a hundred times their size


def as_structure(cell: Any) -> Any:
    """Any other cell comes back as it is."""
    if isinstance(cell, str) and _PRINTED.match(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(cell.strip()[:_LONGEST_LITERAL])))
    return cell


def as_list(cell: Any) -> list[Any] | None:
    """Of a list, or of one in square brackets as JSON, Python or NumPy prints it."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else None
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    with suppress(ValueError, SyntaxError):
        return quoted_members(cell[1:-1])
    return cell[1:-1].replace(",", " ").split()


def quoted_members(text: str) -> list[Any]:
    """Strings as JSON, Python or NumPy prints them; NumPy leaves out the commas."""
    if QUOTED.sub("", text).strip(", \n"):
        raise ValueError("not every member is quoted")
    return [json.loads(member) if member[0] == '"' else ast.literal_eval(member) for member in QUOTED.findall(text)]


def as_object(cell: Any) -> dict[str, Any] | None:
    """Google Analytics and Parquet's maps write one as a list of keys and values."""
    if isinstance(cell := as_structure(cell), dict):
        return cell
    if not isinstance(cell, list) or not cell:
        return None
    if all(isinstance(pair, tuple) and len(pair) == 2 for pair in cell):
        return {str(key): value for key, value in cell}
    if all(isinstance(pair, dict) and pair.keys() == {"key", "value"} for pair in cell):
        return {str(pair["key"]): _whichever_is_set(pair["value"]) for pair in cell}
    return None


def _whichever_is_set(value: Any) -> Any:
    """Of string_value, int_value and so on."""
    is_union = isinstance(value, dict) and all(name.endswith("_value") for name in value)
    return next((each for each in value.values() if each is not None), None) if is_union else value
