"""From the dead points of any nested sampler to (λ, θ). With log-likelihood −log|f| they trace V(t)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zeta import Problem

SHALLOWEST = math.log(1e-3)
TINY = 1e-300
FITTED_LEVELS = 200


def bounds(problem: Problem, radius: float) -> NDArray[np.float64]:
    """Return the low and the high corner of the problem's box, or of the cube of this radius at its point."""
    if problem.at is None:
        return np.array(list((problem.box or {}).values()), dtype=float).T
    point = np.array(list(problem.at.values()), dtype=float)
    return np.stack([point - radius, point + radius])


def fit_volumes(log_t: Sequence[float], log_volume: Sequence[float]) -> tuple[float, float] | None:
    """Fit log V = c + λ·log t + (θ−1)·log(−log t) below t = 1e-3, by least squares on even steps of log t.

    `log_t` descends. θ is not rounded. The result is None if the curve covers less than a decade there.
    """
    if len(log_t) == 0 or (top := min(log_t[0], SHALLOWEST)) - log_t[-1] < math.log(10):
        return None
    levels = np.linspace(log_t[-1], top, FITTED_LEVELS)
    heights = np.interp(levels, log_t[::-1], log_volume[::-1])
    _, slope, power = np.linalg.lstsq(np.stack([levels**0, levels, np.log(-levels)], axis=1), heights)[0]
    return float(slope), float(power) + 1
