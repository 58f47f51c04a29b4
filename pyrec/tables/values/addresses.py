"""Tell when two web addresses are one page."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

_ADDRESS = re.compile(r"https?://|/|www\.|[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,}/", re.IGNORECASE)
# Any other parameter may say which page it is, as in /?p=12.
_TRACKING = re.compile(
    r"(utm|mtm|pk|mc|hsa|at|ns|itm|oly|vero|gad|guce|fb|sc|wt)[_.].*|_(ga|gl|hs.*|openstat|branch.*|ke|kx)|__.*"
    r"|.*clid|.*clkid|[gw]braid|igsh(id)?|srsltid|mkt_tok|li_fat_id|s_kwcid|ef_id|xtor|guccounter|mibextid|spm"
    r"|(cmp|cmpid|ocid|ncid|icid|smid|smtyp|mbid|ito|ftag|taid|ref_src|ref_url|referr?er|campaign|amp)",
    re.IGNORECASE,
)
_MOSTLY_TRACKING = ("ref", "source", "src", "share", "si")  # but a shop may name a product by one


def is_address(value: object) -> bool:
    return isinstance(value, str) and bool(_ADDRESS.match(value))


def page_of(address: str, *, loosely: bool = False) -> tuple[str, str]:
    """The host, which a bare path lacks, and the rest, without what does not change the page."""
    try:
        parts = urlsplit(address if address.startswith("/") or "://" in address[:8] else f"//{address}")
    except ValueError:
        return "", address
    query = sorted(pair for pair in parse_qsl(parts.query, keep_blank_values=True) if not _TRACKING.fullmatch(pair[0]))
    query = [pair for pair in query if not (loosely and pair[0] in _MOSTLY_TRACKING)]
    route = parts.fragment.partition("?")[0] if parts.fragment.startswith(("/", "!")) else ""  # of a one-page app
    return parts.netloc.lower().removeprefix("www."), f"{unquote(parts.path).rstrip('/')}?{query}#{route}"


def without_tracking(address: str) -> str:
    rest, mark, fragment = address.partition("#")
    page, _, query = rest.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _TRACKING.fullmatch(pair.partition("=")[0]))
    return page + f"?{kept}" * bool(kept) + (mark + fragment) * fragment.startswith(("/", "!"))
