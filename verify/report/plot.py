"""The plot of a sweep, and saving a plot."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib.figure
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.ticker import MaxNLocator

from verify.files import write_atomically
from zeta import InputError
from zeta.plot import Figure


def line_plot(lines: Mapping[str, Sequence[tuple[int | str, float]]], across: str, up: str) -> Figure:
    figure = Figure(figsize=(5.0, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    for label, points in lines.items():
        axes.plot([x for x, _ in points], [y for _, y in points], marker="o", label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(lines) > 1:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_format(path: Path) -> str:
    """Return the format that a file's name asks for. Call it before the run, so that a slip costs nothing."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:
        raise InputError(f"{path.name!r} must end in .png, .svg or .pdf")
    return kind


def save_plot(figure: matplotlib.figure.Figure, path: Path) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=plot_format(path), dpi=200)
    write_atomically(path, buffer.getvalue())
