"""Figures that show themselves in a notebook, and the slope plot."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import matplotlib.figure
import numpy as np
from matplotlib.ticker import MaxNLocator

if TYPE_CHECKING:
    from zeta.result import Estimate

_RUN_COLOURS = ("#0b57a4", "#4d9a9a", "#8a7cc0")


class Figure(matplotlib.figure.Figure):
    """A notebook shows a plain figure only once pyplot is loaded, and this one in any case."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def slope_plot(runs: Sequence["Estimate"], claim: tuple[float, str] | None = None) -> Figure:
    """Draw the local slope against depth, with the fit, and a claim as its value and its text."""
    figure = Figure(figsize=(5.0, 2.6))
    axes = figure.add_axes((0.15, 0.18, 0.82, 0.68))
    shown: list[float] = []
    for index, run in enumerate(run for run in runs if run.slopes.depth):
        columns = run.slopes.depth, run.slopes.slope, run.slopes.error, run.slopes.fitted
        depth, slope, error, fitted = np.array(columns, dtype=float)
        colour, label = _RUN_COLOURS[index % 3], None if index else "slope ± 2σ"
        axes.fill_between(
            depth, slope - 2 * error, slope + 2 * error, color=colour, alpha=0.25, lw=0, label=label
        )
        axes.plot(depth, slope, color=colour, lw=0.8)
        # The first decades belong to the region's walls, and would flatten the rest of the picture.
        shown += [x for x in slope[len(slope) // 8 :] if np.isfinite(x)]
        if index == 0 and np.isfinite(fitted).any():
            axes.plot(depth, fitted, color="black", lw=1.2, label="fit")
        if index == 0 and run.interval:
            label = "λ (99%)" if run.resolved else "λ (unsure)"
            axes.axhspan(run.interval.low, run.interval.high, color="#2e8b57", alpha=0.25, lw=0, label=label)
            shown += [run.interval.low - run.interval.width, run.interval.high + run.interval.width]
    if not shown:
        axes.text(0.5, 0.7, "no slope was measured", ha="center", transform=axes.transAxes)
    if claim:
        value, text = claim
        axes.axhline(value, color="#b3261e", ls="--", lw=1.4, label=f"claim {text[:10]}")
        shown.append(value)
    if shown:
        margin = 0.12 * (max(shown) - min(shown)) or 0.1
        axes.set_ylim(min(shown) - margin, max(shown) + margin)
        figure.legend(
            loc="upper center", ncols=4, frameon=False, fontsize=9, columnspacing=1, handlelength=1.4
        )
    axes.set(xlabel="depth (decades of t)", ylabel="d log V / d log t")
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.tick_params(length=0, pad=5)
    axes.patch.set_visible(False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
