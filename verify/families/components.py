"""Mixtures that are stated by their densities: Poisson, normal with unknown variances, and latent classes."""

# ruff: noqa: RUF009 (the calls that declare parameters return dataclass fields)

from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import Any

from verify.families.base import limit_size
from verify.families.known import Known
from verify.families.latent import NaiveBayes
from verify.families.mixtures import on_the_simplex
from verify.families.parameters import rational, require, whole
from verify.families.stated import Stated, indexed, named, named_rows, scattered

_GLOBAL = "the global value, for r generic true components"


@dataclass(frozen=True, kw_only=True)
class _Components(Stated):
    """The weights w are on a simplex. In truth r of them are 1/r, and spare components copy the first."""

    H: int = whole("the model's components")
    r: int = whole("true components", default=1)
    alpha: Fraction = rational("the Dirichlet prior on the weights", 0, Fraction(1))

    def __post_init__(self) -> None:
        require(self.r <= self.H, f"r must be from 1 to H = {self.H}, not {self.r}")

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of parameters of one component."""

    @abstractmethod
    def true_components(self, which: list[int]) -> dict[str, Fraction]:
        """Return the parameters of components that are these true ones, counted from 0."""

    @property
    def dimension(self) -> int:
        return self.H * (self.size + 1) - 1

    def simplices(self) -> list[list[str]]:
        return [indexed("w", self.H)]

    def truth(self) -> dict[str, Fraction]:
        spare = [0] * (self.H - self.r)
        return named("w", [Fraction(1, self.r)] * self.r + spare) | self.true_components(
            [*range(self.r), *spare]
        )

    def mixture(self, component: str, **rest: Any) -> dict[str, Any]:
        prior = None if self.alpha == 1 else f"prod(w[k] for k in 1..{self.H})^({self.alpha - 1})"
        return {"density": f"sum(w[k]*{component} for k in 1..{self.H})", "prior": prior, **rest}

    def regular(self) -> Known:
        return Known(Fraction(self.dimension, 2), 1, "=", "derived: the model is regular", _GLOBAL)


class PoissonMixture(_Components):
    """The true means b are 1, …, r.

    The region is a box, and the value is that of normal_mixture with N = 1 (derived).
    """

    size = 1

    def true_components(self, which: list[int]) -> dict[str, Fraction]:
        return named("b", [1 + i for i in which])

    def statement(self) -> dict[str, Any]:
        limit_size(30 * self.H * (self.H + self.r) * self.r)
        return self.mixture("poisson(x, b[k])", data={"x": "count"}, box={"b": ("1/2", self.r + 1)})

    def answer(self) -> Known:
        return Known(*on_the_simplex(self.H, self.r, 1, self.alpha), "=", "derived", _GLOBAL)


class NormalVarianceMixture(_Components):
    """The true means m are 0, 2, 4, …, and the true variances v are 1, 5/4, 1, ….

    The region is a box. The pair is known for H = r, and is (3r/2, 3) for one spare component and α = 1
    (derived).
    """

    size = 2

    def true_components(self, which: list[int]) -> dict[str, Fraction]:
        return named("m", [2 * i for i in which]) | named("v", [1 + Fraction(i % 2, 4) for i in which])

    def statement(self) -> dict[str, Any]:
        limit_size(10 * (self.H + self.r) ** 3)
        box = {"m": (-1, 2 * self.r - 1), "v": ("1/2", "3/2")}
        return self.mixture("normal(x, m[k], sqrt(v[k]))", data={"x": "real"}, box=box)

    def answer(self) -> Known | None:
        if self.r + 1 == self.H and self.alpha == 1:
            source = "derived: the true components are regular, and the prover gives (1/2, 3) for one spare"
            return Known(Fraction(3 * self.r, 2), 3, "=", source, _GLOBAL)
        return self.regular() if self.r == self.H else None


@dataclass(frozen=True, kw_only=True)
class LatentClass(_Components):
    """Within class k, item j is 1 with probability p_kj.

    The region is a box. The pair is known for H = 2, as for naive_bayes, and for H = r with enough items
    (derived).
    """

    n: int = whole("binary items")

    @property
    def size(self) -> int:
        return self.n

    def true_components(self, which: list[int]) -> dict[str, Fraction]:
        items = [scattered(self.r, item) for item in range(self.n)]
        return named_rows("p", [[item[i] for item in items] for i in which])

    def statement(self) -> dict[str, Any]:
        require(self.n <= 16, f"n must be from 1 to 16 for the problem to be built, not {self.n}")
        limit_size(4 * (self.H + self.r) * sum(comb(self.n, order) for order in range(self.H + self.r)))
        component = f"prod(bernoulli(x[j], p[k,j]) for j in 1..{self.n})"
        return self.mixture(component, data={"x": "binary"}, box={"p": (0, 1)})

    def answer(self) -> Known | None:
        # Three groups of items, two of which have H patterns or more, determine the classes (Kruskal,
        # recalled).
        if self.r == self.H and self.n > 2 * (self.H - 1).bit_length():
            return self.regular()
        if self.H == 2 and self.alpha == 1:
            return NaiveBayes(n=self.n, dependent=self.n * (self.r - 1)).answer()
        return None
