"""Exact rank tests for a change between two sets of draws. They assume nothing about the noise."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.stats import rankdata

Draws = Sequence[float]


def chance_of_rise(strata: Iterable[tuple[Draws, Draws]], least: float) -> float:
    """Return the p-value for new draws exceeding old ones by over `least`, pooled over (old, new) pairs.

    This is the stratified Wilcoxon test. If nothing changed, any subset of a stratum's draws was as likely
    to be the new one, and the strata are independent, so the null law of the rank sum is a convolution.
    """
    law, observed = np.ones(1), 0
    for old, new in strata:
        if not (old and new):
            continue
        if len({*old}) == len({*new}) == 1:
            # A subject that ignores its seed repeats itself, and repeats are no further evidence.
            old, new = old[:1], new[:1]
        ranks = (2 * rankdata([*old, *(value - least for value in new)])).astype(int).tolist()
        sums = np.array([sum(subset) for subset in combinations(ranks, len(new))])
        observed += sum(ranks[len(old) :]) - sums.min()
        law = np.convolve(law, np.bincount(sums - sums.min()) / len(sums))
    return min(1.0, float(law[observed:].sum()))


def draws_to_confirm(old: int, false_alarm: float) -> int:
    """Return how many new draws must all exceed `old` draws: by chance, m do so once in C(old + m, m)."""
    new = 1
    while math.comb(old + new, new) * false_alarm < 1:
        new += 1
    return new
