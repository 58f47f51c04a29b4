"""Parse XML as blogs write it: with HTML's entities, stray ampersands and prefixes that are never declared."""

import codecs
import re
from html.entities import html5
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*['"]([\w.-]+)""")
# Writers declare these and use the larger ones, as browsers know.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_TO_MEND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|&(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,6};|\w{1,32};)?|[\0-\x08\x0b\x0c\x0e-\x1f]",
    re.DOTALL,
)
_WITH_PROSE = re.compile(r"(<(title|description|content:encoded)>)((?:(?!</?\2>).)*+)(</\2>)", re.DOTALL)


def parse_xml(path: Path, data: bytes) -> Element:
    """Names keep their prefixes. An entity of the file's own stays text, so none opens a file or swells."""
    text = _TO_MEND.sub(_mended, _decoded(path, data).lstrip())
    try:
        return _parsed(text)
    except expat.ExpatError:
        try:
            return _parsed(_WITH_PROSE.sub(_with_markup_as_text, text))
        except expat.ExpatError as error:
            is_cut = error.lineno > text.rstrip().count("\n") and not re.search(r"</([\w:]*(rss|feed|RDF))>\s*$", text)
            raise ValueError(f"{path}: the XML is {'cut off' if is_cut else 'malformed'} ({error})") from None


def _decoded(path: Path, data: bytes) -> str:
    declared = _DECLARED.match(data)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else declared[1].decode() if declared else "utf-8-sig"
    try:
        return data.decode(_SUPERSETS.get(codecs.lookup(encoding).name, encoding))
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path}: the feed is not in the encoding that it declares ({error}); save it as UTF-8"
        ) from None


def _parsed(text: str) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(text, True)
    return builder.close()


def _mended(match: re.Match[str]) -> str:
    found, entity = match[0], match[1] or ""
    if found[0] != "&":
        return found if found[0] == "<" else " "
    if entity.startswith("#"):
        code = int(entity[2:-1], 16) if entity[1] in "xX" else int(entity[1:-1])
        is_allowed = code in (9, 10, 13) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code < 0x110000
        return f"&#{code};" if is_allowed else " "
    return "".join(f"&#{ord(letter)};" for letter in html5[entity]) if entity in html5 else f"&amp;{entity}"


def _with_markup_as_text(match: re.Match[str]) -> str:
    """HTML that was neither escaped nor closed, such as <br>."""
    return (
        match[0]
        if "<![CDATA[" in match[3]
        else match[1] + match[3].replace("<", "&lt;").replace("]]>", "]]&gt;") + match[4]
    )
