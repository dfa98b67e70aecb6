"""Matplotlib's SVG, without what a page of hundreds of plots cannot afford."""

import io
import re
from collections import Counter

import matplotlib
import matplotlib.figure

# Each rule leaves the picture as it was, to a tenth of a point.
_RULES = [
    (r"\s+", " "),
    (r"(?<=>) (?=<)|^.*?(?=<svg)| $", ""),
    (r'<g id="[^"]*"', "<g"),
    (r' transform="rotate\(-?0 [^"]*"| version="1.1"| type="text/css"', ""),
    (r"(; )?(font-family: [^;\"]*|text-anchor: start|stroke-dashoffset: 0\b(?!\.))", ""),
    (r"<svg ", '<svg font-family="sans-serif" '),
    (r"#000000\b", "#000"),
]


def compact_svg(figure: matplotlib.figure.Figure) -> str:
    """Return the same text on every run."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rlct"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = buffer.getvalue()
    for pattern, replacement in _RULES:
        svg = re.sub(pattern, replacement, svg)
    return _without_plain_groups(_with_classes(re.sub(r"<[^>]*>", lambda tag: _tight(tag[0]), svg)))


def _tight(tag: str) -> str:
    def coordinates(found: re.Match[str]) -> str:
        rounded = re.sub(r"\d+\.\d+", lambda number: f"{round(float(number[0]), 1):g}", found[0])
        return re.sub(r" ?([MLCQz]) ?", r"\1", rounded)

    tag = re.sub(r' (d|x|y|width|height)="[^"]*"', coordinates, tag)
    return re.sub(r"(?<=[:;]) ", "", tag)


def _with_classes(svg: str) -> str:
    """Name each style that is used twice."""
    counts = Counter(re.findall(r' style="([^"]*)"', svg))
    shared = [style for style, count in counts.items() if count > 1]
    for number, style in enumerate(shared):
        svg = svg.replace(f' style="{style}"', f' class="s{number}"')
    rules = "".join(f".s{number}{{{style}}}" for number, style in enumerate(shared))
    return svg.replace("</style>", f"{rules}</style>", 1)


def _without_plain_groups(svg: str) -> str:
    open_groups: list[bool] = []

    def keep(tag: re.Match[str]) -> str:
        if tag[0] == "</g>":
            return tag[0] * open_groups.pop()
        open_groups.append(tag[0] != "<g>")
        return tag[0] * open_groups[-1]

    return re.sub(r"</g>|<g( [^>]*[^/])?>", keep, svg.replace("<g/>", ""))
