"""Watching for a log factor in the particles themselves.

Along a log factor the log stiffness is spread evenly, over a width that grows in proportion to the depth.
On a thin set the slope alone can hide one: transients can cancel its deficit, and the moves can lose it.
"""

import numpy as np

from zeta.machine.codes import Floats

_NARROW, _WIDE = 4.0, 15.0
# The widest of six gaps between quantiles is 0.17 of them all on a line, 0.28 on a triangle, and 0.47 in
# the exponential tail that a later pole leaves.
_EVEN = 0.37


class Spread:
    """`suggests_logarithm` rules out θ = 1. `stalled_at` is the span at which a wide spread stalled."""

    def __init__(self) -> None:
        self._widths: list[tuple[float, float]] = []
        self.suggests_logarithm = False
        self.stalled_at: float | None = None

    def add(self, span: float, log_stiffness: Floats) -> None:
        quantiles = np.quantile(np.nan_to_num(log_stiffness), np.linspace(0.05, 0.95, 7))
        width = float(np.ptp(quantiles))
        is_even = bool(np.diff(quantiles).max() < _EVEN * width)
        then, before = next((entry for entry in reversed(self._widths) if entry[0] < span / 1.6), (0, width))
        self._widths.append((span, width))
        self.suggests_logarithm = is_even and (width > 2 * _WIDE or width > 1.25 * max(before, _NARROW))
        self.stalled_at = then if is_even and then and before > _WIDE and 0.7 < width / before < 1.2 else None
