"""The models themselves. Each takes its variables, truth and closed form from its family."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verify.families import Known, Member, family
from verify.families.base import matrix_of
from verify.families.linear import ReducedRank
from verify.families.mixtures import BinomialMixture, Mixture, NormalMixture
from verify.families.parameters import require
from verify.families.vandermonde import TanhNetwork
from verify.models.base import Floats, Model, columns
from zeta import Expr, Problem
from zeta.formula.expression import add, call, multiply, symbol

_HALF_LOG_2PI = math.log(2 * math.pi) / 2


def _dot(left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    return add(*map(multiply, left, right))


def _halved(problem: Problem) -> Problem:
    f = add(*(generator**2 for generator in problem.generators)) / 2
    return Problem(f, variables=problem.variables, at=problem.at, box=problem.box)


class _Regression(Model):
    """An observation is (z, y), with y = mean(z, w) + N(0, I) noise. The likelihood is that of y given z."""

    def __init__(
        self,
        kullback: Problem,
        means: Sequence[Expr],
        inputs: int,
        truth: Mapping[str, Fraction],
        known: Known | None,
    ) -> None:
        self.means, self.inputs, width = means, inputs, inputs + len(means)
        squares = add(*((y - mean) ** 2 for y, mean in zip(columns(width)[inputs:], means, strict=True)))
        super().__init__(kullback, -squares / 2, width, truth, known)

    def _draw_inputs(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.normal(size=(*shape, self.inputs))

    def _draw(self, shape: tuple[int, ...], w: Floats, rng: np.random.Generator) -> Floats:
        data = np.concatenate([self._draw_inputs(shape, rng), rng.normal(size=(*shape, len(self.means)))], -1)
        for i, mean in enumerate(self._evaluate(self.means, w[None], data), self.inputs):
            data[..., i : i + 1] += mean
        return data

    def _log_base(self, data: Floats) -> float:
        return -len(self.means) * _HALF_LOG_2PI


class GaussianMean(_Regression):
    """x ~ N(g(w), I) with a true mean of 0, for any ideal g. So K = ‖g‖²/2, which has the ideal's λ and θ.

    The prior is uniform on the problem's box, or within 1 of its point.
    """

    def __init__(self, problem: Problem, known: Known | None = None) -> None:
        plain = problem.ideal and not problem.where and not problem.prior and problem.field == "real"
        require(bool(plain), "a Gaussian mean needs a real ideal, without where or prior")
        super().__init__(_halved(problem), problem.generators, 0, problem.at or {}, known)
        zero = (
            (self.low <= self.truth).all() and (self.truth <= self.high).all() and problem(self.truth) < 1e-24
        )
        require(zero, "the ideal must vanish at its point, or at an origin inside its box")

    def compress(self, data: Floats) -> tuple[Floats, Floats]:
        return data.mean(axis=-2, keepdims=True), np.full((*data.shape[:-2], 1), float(data.shape[-2]))


class ReducedRankRegression(_Regression):
    """y = BAz + noise, with z ~ N(0, I)."""

    def __init__(self, member: ReducedRank) -> None:
        self.member = member
        hidden = [_dot(row, columns(member.N)) for row in matrix_of("a", member.H, member.N)]
        means = [_dot(row, hidden) for row in matrix_of("b", member.M, member.H)]
        super().__init__(_halved(member.problem()), means, member.N, member.optimum(), member.answer())

    def compress(self, data: Floats) -> tuple[Floats, Floats]:
        # Below its first N rows, the triangular factor of (Z Y) has zero inputs, which no w can fit.
        return super().compress(np.asarray(np.linalg.qr(data, mode="r"))[..., : self.inputs, :])

    def maxima(self, data: ArrayLike) -> Floats:
        """Return the maximised log-likelihood of each rank from 0 to H, with no bound on the parameters."""
        rows = self.observations(data)
        z, y = np.split(rows, [self.inputs], axis=-1)
        # By Eckart and Young, rank h explains the h largest singular values of the least-squares fit.
        gains = np.linalg.svd(z @ (np.linalg.pinv(z) @ y), compute_uv=False) ** 2 / 2
        null = rows.shape[-2] * self._log_base(rows) - (y**2).sum(axis=(-2, -1)) / 2
        return np.stack([null + gains[..., :rank].sum(axis=-1) for rank in range(self.member.H + 1)], axis=-1)


class Network(_Regression):
    """y = Σ_i a_i tanh(b_i·z) + noise, with z uniform on the family's inputs."""

    def __init__(self, member: TanhNetwork) -> None:
        require(member.point is None, "a model takes no point a or b: its prior covers a box")
        self.design, (A, B) = np.array(member.inputs, float), member.variables
        hidden = [call("tanh", _dot(row, columns(member.N))) for row in B]
        kullback = replace(member, form="kullback").problem()
        super().__init__(
            kullback, [_dot(row, hidden) for row in A], member.N, member.optimum(), member.answer()
        )

    def _draw_inputs(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self.design[rng.integers(len(self.design), size=shape)]

    def compress(self, data: Floats) -> tuple[Floats, Floats]:
        return _grouped(data, self.design) or super().compress(data)


def _grouped(data: Floats, keys: Floats) -> tuple[Floats, Floats] | None:
    """Average the rows that begin with the same key, and count them; None if a row has no key."""
    groups = [(data[..., : len(key)] == key).all(axis=-1) for key in keys]
    if len(keys) >= data.shape[-2] or not np.any(groups, axis=0).all():
        return None
    members = np.stack(groups, axis=-2)
    counts = members.sum(axis=-1).astype(float)
    rows = members @ data / np.maximum(counts, 1)[..., None]
    rows[..., : keys.shape[1]] = keys
    return rows, counts


class _Mixture(Model):
    """The variables are H − 1 weights, with a Dirichlet prior, and then the components."""

    def __init__(self, member: Mixture, density: Callable[[list[Expr]], Expr]) -> None:
        require(member.weights == "simplex", "a model needs weights=simplex: signed ones give no density")
        self.member, kullback = member, replace(member, form="kullback").problem()
        free, width = member.H - 1, len(member.true_components[0])
        w = list(map(symbol, kullback.variables))
        densities = [density(w[start : start + width]) for start in range(free, len(w), width)]
        kernel = call("log", _dot([*w[:free], 1 - add(*w[:free])], densities))
        super().__init__(kullback, kernel, width, member.optimum(), member.answer())

    def _components(self, shape: tuple[int, ...], w: Floats, rng: np.random.Generator) -> Floats:
        free, components = np.split(w, [self.member.H - 1])
        require(
            bool((free >= 0).all() and free.sum() <= 1),
            "the weights must be 0 or more, with a sum of at most 1",
        )
        return components.reshape(self.member.H, -1)[
            np.searchsorted(free.cumsum(), rng.random(shape), "right")
        ]

    def draw_prior(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        w, H = super().draw_prior(shape, rng), self.member.H
        # A small alpha gives weights that round to 0 or 1, where its density is infinite.
        weights = (rng.dirichlet([float(self.member.alpha)] * H, shape) + 1e-14) / (1 + H * 1e-14)
        w[..., : H - 1] = weights[..., :-1]
        return w


class Normals(_Mixture):
    """x ~ Σ_i a_i N(b_i, I)."""

    def __init__(self, member: NormalMixture) -> None:
        super().__init__(member, lambda mean: member.density(columns(member.N), mean))

    def _draw(self, shape: tuple[int, ...], w: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(self._components(shape, w, rng))

    def _log_base(self, data: Floats) -> Floats:
        return np.asarray(-(data**2 / 2 + _HALF_LOG_2PI).sum(axis=-1))


class Binomials(_Mixture):
    """x ~ Σ_i a_i Binomial(trials, b_i)."""

    def __init__(self, member: BinomialMixture) -> None:
        self.trials, [x] = member.draws, columns(1)
        super().__init__(
            member, lambda b: call("exp", x * call("log", b[0]) + (self.trials - x) * call("log", 1 - b[0]))
        )

    def observations(self, data: ArrayLike) -> Floats:
        rows = super().observations(data)
        odd = rows[(rows < 0) | (rows > self.trials) | (rows % 1 != 0)]
        require(not odd.size, f"data must be counts from 0 to trials = {self.trials}, not {odd[:1].sum():g}")
        return rows

    def _draw(self, shape: tuple[int, ...], w: Floats, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.binomial(self.trials, self._components(shape, w, rng)), float)

    def _log_base(self, data: Floats) -> Floats:
        ways = np.array([math.log(math.comb(self.trials, k)) for k in range(self.trials + 1)])
        return np.take(ways, data[..., 0].astype(int))

    def compress(self, data: Floats) -> tuple[Floats, Floats]:
        return _grouped(data, np.arange(self.trials + 1.0)[:, None]) or super().compress(data)


def _regular(member: Member) -> Model:
    return GaussianMean(member.problem(), member.answer())


MODELS: dict[str, Callable[[Any], Model]] = {
    "regular": _regular,
    "rrr": ReducedRankRegression,
    "tanh": Network,
    "normal_mixture": Normals,
    "binomial_mixture": Binomials,
}


def model(name: str, /, **params: Any) -> Model:
    """Return the statistical model of a family's member, such as `model("rrr", M=3, N=3, H=2, r=1)`.

    The prior is uniform on the family's box, or on [−1, 1]^d, and a mixture's weights are Dirichlet(`alpha`).
    One row of data is as follows.

    - `regular`: x ~ N(w, I).
    - `rrr`: z ~ N(0, I), and then y ~ N(BAz, I).
    - `tanh`: z from the family's inputs, and then y ~ N(Σ aᵢ tanh(bᵢ·z), I).
    - `normal_mixture`, `binomial_mixture`: x ~ Σ aᵢ N(bᵢ, I), or Σ aᵢ Binomial(`trials`, bᵢ).
    """
    require(name in MODELS, f"there is no model {name!r}; there are {', '.join(MODELS)}")
    return MODELS[name](family(name).member(**params))
