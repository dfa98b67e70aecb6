"""Write a page in each format."""

import html
import os
import platform
import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from verify.files import json_text, write_atomically
from verify.report.page import FAILING, PASSING, Page

# A shape for each status, so that nothing depends on colour alone.
MARKS = {
    "proved": "■",
    **dict.fromkeys(("consistent", "passed"), "✓"),
    **dict.fromkeys(("refuted", "failed"), "✗"),
    **dict.fromkeys(("unreadable", "disagreement"), "!"),
    "skipped": "–",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def versions(*others: str) -> dict[str, str]:
    """Return the versions that a result depends on, with those of any other distributions named."""
    return {name: version(name) for name in ("rlct", *others, "numpy", "scipy", "numba")} | {
        "python": platform.python_version()
    }


def versions_text(found: Mapping[str, str]) -> str:
    return ", ".join(map(" ".join, found.items()))


def write_report(directory: str | os.PathLike[str], page: Page, data: Mapping[str, object]) -> Path:
    """Write report.json (`data`), index.html, report.md and junit.xml, and return the page's path."""
    folder = Path(directory)
    write_atomically(folder / "report.json", json_text(data))
    for name in ("index.html", "report.md", "junit.xml"):
        text = _templates().get_template(f"{name}.jinja").render(page=page)
        write_atomically(folder / name, _NOT_IN_XML.sub("\ufffd", text))
    return folder / "index.html"


def _mathml(latex: str) -> Markup:
    from latex2mathml.converter import convert_to_element

    # The library's own serialiser unescapes its text, so \text{<b>} would come out as markup.
    try:
        root = convert_to_element(latex)
    except Exception:  # Its errors share no base class, and one formula must not cost the report.
        return Markup("<code>{}</code>").format(latex)
    for element in root.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib = {k: v for k, v in element.attrib.items() if k not in ("href", "style", "xmlns")}
        element[:] = [part[0] if part.tag == "mrow" and len(part) == 1 else part for part in element]
    # Browsers do not break a formula, so words and top-level terms become pieces that can wrap.
    pieces: list[ElementTree.Element] = []
    for element in root[0] if root[0].tag == "mrow" else root:
        if element.tag == "mtext":
            pieces.append(ElementTree.Element("span"))
            pieces[-1].text = (element.text or "").replace("\xa0", " ")
            continue
        if not pieces or pieces[-1].tag == "span":
            pieces.append(ElementTree.Element("math"))
        elif element.text in ("+", "−", "=") and pieces[-1][-1].tag != "mo":
            pieces.append(ElementTree.Element("math"))
            element.set("form", "infix")
        pieces[-1].append(element)
    return Markup("<wbr>".join(ElementTree.tostring(piece, "unicode", method="html") for piece in pieces))


def _data_uri(svg: str) -> Markup:
    """Encode for a single-quoted attribute. An SVG image is inert, and unlike base64 this compresses."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' /=:;,()<>"{}*'))


def _markdown(text: str) -> str:
    one_line = " ".join(str(text).split())
    return re.sub(r"[\\`*_\[\]<|$&~@]|^[-+#>=]|(?<=:)/(?=/)", r"\\\g<0>", one_line)


def _fence(text: str) -> str:
    return "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))


def _tone(status: str) -> str:
    return "good" if status in PASSING else "bad" if status in (*FAILING, "unreadable") else "open"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("verify.report"),
        autoescape=lambda name: name != "report.md.jinja",
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: "text" if isinstance(block, str) else type(block).__name__,
        "mark": lambda status: MARKS.get(status, "?"),
        "tone": _tone,
        "mathml": _mathml,
        "md": _markdown,
        "fence": _fence,
        "data_uri": _data_uri,
    }
    return environment
