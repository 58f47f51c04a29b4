"""A notebook whose cells run as they are added, so that each output is what its code gave."""

import ast
import base64
import io
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import dedent
from typing import Any

import nbformat
from nbformat import v4

from pyrec.base.files import replacing
from pyrec.report.display import Markdown, Picture

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


class Notebook:
    """Cells run in this process, so errors, interrupts and progress bars reach the caller as they are."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self._cells: list[nbformat.NotebookNode] = []
        self._count = 0

    def write(self, text: str, *, first: bool = False) -> None:
        self._cells.insert(0 if first else len(self._cells), v4.new_markdown_cell(dedent(text).strip()))

    def run(self, source: str) -> None:
        """Keep what the code prints and, as Jupyter does, the value of an expression that ends it."""
        source = dedent(source).strip()
        self._count += 1
        name, statements = f"<cell {self._count}>", ast.parse(source).body
        last = statements.pop() if isinstance(statements[-1], ast.Expr) else None
        value = None
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(ast.Module(statements, []), name, "exec"), self.variables)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), name, "eval"), self.variables)
        outputs = [v4.new_output("stream", text=printed.getvalue())] if printed.getvalue() else []
        if value is not None:
            outputs.append(v4.new_output("execute_result", _forms(value), execution_count=self._count))
        self._cells.append(v4.new_code_cell(source, execution_count=self._count, outputs=outputs))

    def save(self, path: Path) -> None:
        text = nbformat.writes(v4.new_notebook(cells=self._cells, metadata=_METADATA))
        with replacing(path) as temporary:
            temporary.write_text(text + "\n", encoding="utf-8")


def _forms(value: object) -> dict[str, str]:
    forms = {"text/plain": repr(value)}
    if isinstance(value, Markdown):
        forms["text/markdown"] = value._repr_markdown_()
    if isinstance(value, Picture):
        forms["image/png"] = base64.b64encode(value._repr_png_()).decode()
    return forms
