"""The singular BIC of Drton and Plummer, for nested models."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import mpmath

from verify.families import family
from verify.families.parameters import require
from zeta import InputError

Table: TypeAlias = Mapping[tuple[Any, Any], tuple[Fraction | float, int]]

# The parameter that counts a model's units, for each family in which r counts the true ones.
_SIZES = {"rrr": "H", "tanh": "H", "normal_mixture": "H", "binomial_mixture": "H", "factor_analysis": "k"}


@dataclass(frozen=True)
class Selection:
    """Approximate log marginal likelihoods by model, so higher is better.

    BIC is given each model's own λ at a generic truth, which is half its effective dimension.
    """

    sbic: dict[Hashable, float]
    bic: dict[Hashable, float]
    by_sbic: Hashable
    by_bic: Hashable


def coefficients(name: str, sizes: Iterable[int], /, *, bounds: bool = False, **params: Any) -> Table:
    """Return (λ, θ) for each model size and each true size up to it, from a family's closed form.

    An upper bound stands in for an unknown λ, and 1 for an unknown θ, only if `bounds` is true. That
    penalises no less than the true pair does.
    """
    require(name in _SIZES, f"{name!r} has no nested models; {', '.join(_SIZES)} have")
    require(not params.keys() & {"r", _SIZES[name]}, f"leave out {_SIZES[name]} and r, which the sizes set")
    ordered, table = sorted(set(sizes)), {}
    for i, size in enumerate(ordered):
        for true in ordered[: i + 1]:
            if size == 0 and name in ("rrr", "tanh"):  # The model without parameters.
                table[0, 0] = Fraction(0), 1
                continue
            known, where = (
                family(name).answer(**params, **{_SIZES[name]: size}, r=true),
                f"size {size}, truth {true}",
            )
            if known is None or known.relation == ">=":
                raise InputError(f"{name}: no λ is known at {where}")
            require(
                bounds or bool(known.theta), f"{name} has only {known} at {where}: pass bounds=True to use it"
            )
            table[size, true] = known.value, known.theta or 1
    return table


def _submodels(models: Iterable[Hashable], table: Table) -> dict[Hashable, list[Hashable]]:
    """Return each model's proper submodels, in an order that has them first."""
    below = {i: [j for larger, j in table if larger == i != j] for i in models}
    for i, smaller in below.items():
        for j in smaller:
            require(j in below, f"model {j!r} is in the table, but has no log-likelihood")
        for j in (i, *smaller, *(k for middle in smaller for k in below[middle])):
            require((i, j) in table, f"the table needs (λ, θ) for model {i!r} with truth {j!r}")
            value, theta = table[i, j]
            require(0 <= value < math.inf and theta >= 1, f"the table's entry {(i, j)} needs λ ≥ 0 and θ ≥ 1")
    try:
        return {i: below[i] for i in TopologicalSorter(below).static_order()}
    except CycleError as error:
        raise InputError(f"the models {error.args[1]} cannot each contain the next") from None


def sbic(
    log_likelihoods: Mapping[Any, float] | Sequence[float],
    table: Table,
    n: int,
    *,
    prior: Mapping[Any, float] | None = None,
) -> Selection:
    """Score nested models from their maximised log-likelihoods on n observations.

    `table[i, j]` is the (λ, θ) of model i when the truth is generic in its submodel j, so its keys give the
    nesting, which need not be a chain. A sequence of log-likelihoods follows the table's models in sorted
    order. `prior` weighs the models, in the scores' equations and in the choice; by default equally.
    """
    if not isinstance(log_likelihoods, Mapping):
        models = sorted({i for i, _ in table})
        require(len(models) == len(log_likelihoods), f"give a log-likelihood for each of the models {models}")
        log_likelihoods = dict(zip(models, log_likelihoods, strict=True))
    require(len(log_likelihoods) > 0 and n >= 3, "sBIC needs a model, and n of at least 3")
    weights = dict.fromkeys(log_likelihoods, 1.0) if prior is None else prior
    for i, value in log_likelihoods.items():
        require(math.isfinite(value), f"the log-likelihood of model {i!r} is {value}")
        require(0 < weights.get(i, 0) < math.inf, f"model {i!r} needs a positive prior weight")

    def evidence(i: Hashable, j: Hashable) -> mpmath.mpf:
        value, theta = table[i, j]
        return mpmath.exp(float(log_likelihoods[i]) - float(value) * math.log(n)) * mpmath.log(n) ** (
            theta - 1
        )

    # L_i is the mean of the L_ij under the posterior of the submodels, itself ∝ L_j·prior_j. That is a
    # quadratic in L_i, solved here without cancellation; mpmath's exponents cannot underflow.
    marginal: dict[Hashable, mpmath.mpf] = {}
    for i, smaller in _submodels(log_likelihoods, table).items():
        shares = {j: marginal[j] * weights[j] / weights[i] for j in smaller}
        b, c = (
            sum(shares.values()) - evidence(i, i),
            sum(evidence(i, j) * share for j, share in shares.items()),
        )
        root = mpmath.sqrt(b * b + 4 * c)
        marginal[i] = 2 * c / (b + root) if b > 0 else (root - b) / 2
    singular = {i: float(mpmath.log(marginal[i])) for i in log_likelihoods}
    plain = {i: float(value) - float(table[i, i][0]) * math.log(n) for i, value in log_likelihoods.items()}
    first, second = (
        max(scores, key=lambda i: scores[i] + math.log(weights[i])) for scores in (singular, plain)
    )
    return Selection(singular, plain, first, second)
