"""Values that Jupyter shows as text or as a picture."""

import io
import re

from matplotlib.figure import Figure


class Markdown:
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def _repr_markdown_(self) -> str:
        return self._text


class Picture:
    def __init__(self, figure: Figure) -> None:
        self._figure = figure

    def __repr__(self) -> str:
        return f"<Picture: {self._figure.get_suptitle()}>"

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self._figure.savefig(image, format="png", dpi=110)
        return image.getvalue()


def verbatim(text: str) -> str:
    """A code span: the one place in a notebook that neither Markdown, HTML nor MathJax reads."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"
