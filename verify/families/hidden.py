"""Models of binary variables, some of them hidden: Boltzmann machines, Markov chains and directed trees."""

# ruff: noqa: RUF009 (the calls that declare parameters return dataclass fields)

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from verify.families.base import limit_size
from verify.families.known import Known
from verify.families.latent import LatentForest, NaiveBayes
from verify.families.parameters import Edges, choice, edge_list, require, whole
from verify.families.stated import Stated, indexed, named, named_rows, scattered, shares

_BINARY = {"x": "binary"}
_INDEPENDENT = "the global value, for a truth whose observed variables are independent"
_GENERIC = "the global value, for a generic truth"


@dataclass(frozen=True, kw_only=True)
class Boltzmann(Stated):
    """The units are 0 or 1, with biases b and c and couplings w. In truth only r hidden units are coupled.

    The region is a box. The pair is known for H = 1 with r = 0 (derived).
    """

    n: int = whole("visible units")
    H: int = whole("hidden units")
    r: int = whole("true hidden units", 0, default=0)

    def __post_init__(self) -> None:
        require(self.r <= self.H, f"r must be from 0 to H = {self.H}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.n + self.H * (self.n + 1)

    def truth(self) -> dict[str, Fraction]:
        rows = [
            [(-1) ** (j * k) * (1 + x) for j, x in enumerate(scattered(self.n, k))] for k in range(self.r)
        ]
        couplings = named_rows("w", [*rows, *[[0] * self.n] * (self.H - self.r)])
        return named("b", [0] * self.n) | named("c", [0] * self.H) | couplings

    def statement(self) -> dict[str, Any]:
        limit_size(2**self.n * (self.n + 4) * (self.H + 1) * 3)
        states = indexed("s", self.n)
        biases = " + ".join(f"b[{j}]*{s}" for j, s in enumerate(states, 1))
        couplings = biases.replace("b[", "w[k,")
        weight = f"weight({', '.join(states)})"
        let = {
            weight: f"exp({biases})*prod(1 + exp(c[k] + {couplings}) for k in 1..{self.H})",
            "Z": f"sum({weight} {' '.join(f'for {s} in 0..1' for s in states)})",
        }
        density = f"weight({', '.join(indexed('x', self.n))})/Z"
        return {"density": density, "let": let, "data": _BINARY, "box": dict.fromkeys("bcw", (-2, 2))}

    def answer(self) -> Known | None:
        if (self.H, self.r) != (1, 0):
            return None
        # The biases b are regular, and what is left is the ideal of the w_i·w_j for i ≠ j.
        value = Fraction(3 * self.n, 4) if self.n > 1 else Fraction(1, 2)
        return Known(value, 1 + (self.n == 2), "=", "derived", _INDEPENDENT)


@dataclass(frozen=True, kw_only=True)
class HiddenMarkov(Stated):
    """A stationary chain with transitions t, none below 1/(5H). State k emits 1 with probability p_k.

    The region is a box. The pair is known in most cases with H ≤ 2 (derived).
    """

    H: int = whole("hidden states", most=6)
    T: int = whole("binary observations in one sequence")
    r: int = whole("true states", default=1)

    def __post_init__(self) -> None:
        require(self.r <= self.H, f"r must be from 1 to H = {self.H}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.H**2

    def simplices(self) -> list[list[str]]:
        return [indexed(row, self.H) for row in indexed("t", self.H)]

    def truth(self) -> dict[str, Fraction]:
        # The spare states copy the first, and share equally in the transitions to it.
        which, rates = [*range(self.r), *[0] * (self.H - self.r)], scattered(self.r, 0)
        rows = [
            shares([1 + (i == j) + x for j, x in enumerate(scattered(self.r, i + 1))]) for i in range(self.r)
        ]
        split = [[rows[i][j] / which.count(j) for j in which] for i in which]
        return named_rows("t", split) | named("p", [rates[i] for i in which])

    def statement(self) -> dict[str, Any]:
        H, states = self.H, f"for k in 1..{self.H}"
        limit_size((2 * H) ** self.T * H * 4)
        let = {
            "P": f"matrix(t, {H}, {H})",
            "start": f"inv(identity({H}) - P' + ones({H}, {H}))*ones({H}, 1)",
            "emit(y)": f"diag([p[k]*y + (1 - p[k])*(1 - y) {states}])",
        }
        chain = "*P'*".join(f"emit({x})" for x in reversed(indexed("x", self.T)))
        box = {"t": (Fraction(1, 5 * H), 1), "p": (0, 1)}
        return {"density": f"sum({chain}*start)", "let": let, "data": _BINARY, "box": box}

    def answer(self) -> Known | None:
        if self.H == 1 or self.T == 1:
            return Known(Fraction(1, 2), 1, "=", "derived: only the mean is seen", _GENERIC)
        if (self.H, self.r) == (2, 1):
            source = "derived: the mean, and ρ·(p₁ − p₂)² for the chain's second eigenvalue ρ"
            return Known(Fraction(3, 4), 1, "=", source, _INDEPENDENT)
        if (self.H, self.r) == (2, 2) and self.T > 2:
            return Known(Fraction(2), 1, "=", "derived: the model is regular", _GENERIC)
        return None


@dataclass(frozen=True, kw_only=True)
class HiddenTree(Stated):
    """The leaves are observed, and the root is the hidden node with the largest number.

    The root is 1 with probability t. Any other node v is 1 with probability a_v or b_v, as its parent is 1 or
    0.

    The region is a box. The pair is known for one hidden node, as for naive_bayes, and for generic truths
    (derived).
    """

    edges: Edges = edge_list("the tree")
    leaves: str = choice("the true leaves: independent, or generic", "independent", "generic")

    def __post_init__(self) -> None:
        LatentForest(edges=self.edges)
        require(
            len(self.neighbours) == len(self.edges) + 1 > 2, "edges must form one tree, with a hidden node"
        )

    @cached_property
    def neighbours(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for u, v in [*self.edges, *(edge[::-1] for edge in self.edges)]:
            found.setdefault(u, []).append(v)
        return found

    @property
    def hidden(self) -> list[int]:
        return sorted(node for node, others in self.neighbours.items() if len(others) > 1)

    @property
    def dimension(self) -> int:
        return 2 * len(self.edges) + 1

    def truth(self) -> dict[str, Fraction]:
        generic, truth = self.leaves == "generic", dict[str, Fraction]()
        for node in sorted(self.neighbours.keys() - {self.hidden[-1]}):
            low, high = sorted(scattered(2, node))
            truth |= {f"a_{node}": high if generic else low, f"b_{node}": low}
        return {"t": Fraction(2, 5) * generic} | truth

    def statement(self) -> dict[str, Any]:
        limit_size(
            2 ** (len(self.neighbours) - len(self.hidden)) * 2 ** len(self.hidden) * len(self.edges) * 4
        )

        def below(node: int, parent: int, rate: str) -> str:
            """Write the probability of the leaves below a node that is 1 at this rate."""
            children = [child for child in self.neighbours[node] if child != parent]
            if not children:
                return f"bernoulli(x_{node}, {rate})"
            on, off = ("*".join(below(child, node, f"{ab}_{child}") for child in children) for ab in "ab")
            return f"({rate}*{on} + (1 - {rate})*{off})"

        return {
            "density": below(self.hidden[-1], 0, "t"),
            "data": _BINARY,
            "box": dict.fromkeys("tab", (0, 1)),
        }

    def answer(self) -> Known | None:
        generic = self.leaves == "generic"
        if len(self.hidden) == 1:
            return NaiveBayes(n=len(self.edges), dependent=len(self.edges) * generic).answer()
        if generic and all(len(self.neighbours[node]) > 2 for node in self.hidden):
            source = (
                "derived: three leaves determine the node where their paths meet, so the model is regular"
            )
            return Known(Fraction(self.dimension, 2), 1, "=", source, _GENERIC)
        return None
