"""The templates, and the headers that keep all else out of their pages."""

import json
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from pyrec.serve.dashboard import words
from pyrec.serve.errors import Refusal

_STYLE = files("pyrec.serve.dashboard").joinpath("style.css").read_text("utf-8")
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
HEADERS = "".join(f"{name}: {value}\r\n" for name, value in _HEADERS.items()).encode()

_templates = Environment(
    loader=PackageLoader("pyrec.serve.dashboard", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.globals["style"] = _STYLE
_templates.filters |= {
    "show": format,
    "of": words.counted,
    "moment": words.moment,
    "duration": words.duration,
    "id": lambda given: json.dumps(given, ensure_ascii=False),  # so that 7 and "7" look different
}


def dashboard(**panels: object) -> str:
    return _templates.get_template("dashboard.html").render(panels)


def refusal(cause: Refusal) -> str:
    return _templates.get_template("refusal.html").render(status=cause.status, cause=str(cause))
