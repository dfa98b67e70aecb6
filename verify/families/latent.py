"""Models with latent variables, each as the ideal of its moments."""

# ruff: noqa: RUF009 (the calls that declare parameters return dataclass fields)

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement

from verify.families.base import Member, limit_size, matrix_of, placed, sides, vector_of
from verify.families.known import Known
from verify.families.parameters import Edges, edge_list, require, whole
from zeta import Problem
from zeta.formula.expression import ZERO, Operand, add, multiply, symbol

HALF = Fraction(1, 2)


@dataclass(frozen=True, kw_only=True)
class FactorAnalysis(Member):
    """The entries of LLᵀ + diag(v) − Σ. The true variances v are 1.

    The region is a box, and λ ≤ (p(k+2) + r(p−k+1))/4. The value is exact for k = 0 and for k = 1 with p ≥ 3
    (derived), and for p = 6 with k ≤ 3 (Drton and Plummer's table, second-hand). The observed variances count
    as parameters, at 1/2 each, as in the published tables. The catalogue leaves them out.
    """

    p: int = whole("observed variables")
    k: int = whole("the model's factors", 0)
    r: int = whole("true factors", 0, default=0)

    def __post_init__(self) -> None:
        require(self.k <= self.p, f"k must be from 0 to p = {self.p}, not {self.k}")
        require(self.r <= self.k, f"r must be from 0 to k = {self.k}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.p * (self.k + 1)

    @property
    def true_loadings(self) -> list[list[Fraction]]:
        """Scattered numbers in (−1, 1), none of them 0. The tests check that they are generic for p = 6."""
        return [[Fraction(2 * pow(i + 3, j + 1, 23) - 23, 24) for j in range(self.r)] for i in range(self.p)]

    def problem(self) -> Problem:
        L, variances, truth = matrix_of("l", self.p, self.k), vector_of("v", self.p), self.true_loadings
        limit_size(self.p**2 * (self.k + self.r + 1))
        ideal = [
            add(*map(multiply, L[i], L[j]), (i == j) * (variances[i] - 1))
            - add(*map(multiply, truth[i], truth[j]))
            for i, j in combinations_with_replacement(range(self.p), 2)
        ]
        box = sides(L, -1, 1) | sides([variances], HALF, 3 * HALF)
        return Problem(ideal=[entry for entry in ideal if entry is not ZERO], box=box)

    def optimum(self) -> dict[str, Fraction]:
        return placed(
            [vector_of("v", self.p), *matrix_of("l", self.p, self.k)], [[1] * self.p, *self.true_loadings]
        )

    def answer(self) -> Known:
        p, k, r = self.p, self.k, self.r
        # The r-factor model within ε, and the other (p−r)(k−r) loadings within √ε.
        value = Fraction(p * (k + 2) + r * (p - k + 1), 4)
        hypotheses = "the global value, variances included, for a generic truth with r factors"
        if p == 6 and k <= 3:
            return Known(value, 1, "=", "Drton and Plummer's table, second-hand", hypotheses)
        if k == 0 or (k == 1 and p >= 3):
            return Known(value, 1, "=", "derived: regular, or the monomials l_i·l_j", hypotheses)
        return Known(value, None, "<=", "derived, from the volume of an explicit region", hypotheses)


@dataclass(frozen=True, kw_only=True)
class NaiveBayes(Member):
    """Class weight t, and rates a_i and b_i. In truth t = 1/2, and the rates are 3/4 and 1/4, or both 1/2.

    The region is a box. λ and θ are from Rusakov and Geiger (second-hand).
    """

    n: int = whole("binary features")
    dependent: int = whole("features that truly depend on the class", 0, default=0)

    def __post_init__(self) -> None:
        require(self.dependent <= self.n, f"dependent must be from 0 to n = {self.n}, not {self.dependent}")

    @property
    def dimension(self) -> int:
        return 2 * self.n + 1

    @property
    def true_rates(self) -> list[Fraction]:
        return [Fraction(3, 4) if i < self.dependent else HALF for i in range(self.n)]

    def optimum(self) -> dict[str, Fraction]:
        t, rates = (HALF, self.true_rates) if self.dependent > 1 else (Fraction(0), [HALF] * self.n)
        return {"t": t} | placed(
            [vector_of(letter, self.n) for letter in "ab"], [rates, [1 - rate for rate in rates]]
        )

    def problem(self) -> Problem:
        limit_size(self.n * 2**self.n)
        t, a, b = symbol("t"), vector_of("a", self.n), vector_of("b", self.n)
        rates = self.true_rates
        classes: list[tuple[Operand, Sequence[Operand]]]
        classes = [(t, a), (1 - t, b), (-HALF, rates), (-HALF, [1 - rate for rate in rates])]
        ideal = [
            add(*(multiply(weight, *(means[i] for i in chosen)) for weight, means in classes))
            for size in range(1, self.n + 1)
            for chosen in combinations(range(self.n), size)
        ]
        return Problem(ideal=ideal, box=sides([[t], a, b], 0, 1))

    def answer(self) -> Known:
        # One dependent feature cannot be seen: the features are still independent of each other.
        n, source = self.n, "Rusakov and Geiger, Theorem 4, second-hand"
        doubled = 1 if n == 1 else n + 1 if self.dependent < 2 else 2 * n + (1 if self.dependent > 2 else -1)
        theta = 3 if n == 2 and self.dependent < 2 else 1
        return Known(Fraction(doubled, 2), theta, "=", source, "the global value, for a positive truth")


def _degrees(edges: Edges) -> Counter[int]:
    return Counter(node for edge in edges for node in edge)


@dataclass(frozen=True, kw_only=True)
class LatentForest(Member):
    """The leaves are observed, with variances v, and two of them correlate by the product along their path.

    In truth the variances are 1, and an edge has correlation 1/2 or 0.

    The region is a box, and λ is as coded in the R package sBIC. The observed variances count as parameters,
    at 1/2 each, as in the published tables. The catalogue leaves them out.

    θ is 1 plus the number of latent nodes of degree 2 on an unused chain that ends at a leaf or at a node of
    the true forest (derived). sBIC's code also counts those on inner chains, which add no logarithm: for
    edges=1-5,2-5,5-7,6-7,3-6,4-6 it gives θ = 2, and the ideal has θ = 1.
    """

    edges: Edges = edge_list("the model's forest")
    true_edges: Edges = edge_list("the edges whose true correlation is not zero (default: none)", ())

    def __post_init__(self) -> None:
        trees: dict[int, set[int]] = {}
        for u, v in self.edges:
            require(
                v not in trees.setdefault(u, {u}), f"edges must form a forest, but {u}-{v} closes a cycle"
            )
            joined = trees[u] | trees.get(v, {v})
            trees |= dict.fromkeys(joined, joined)
        fit = len(set(self.true_edges) & set(self.edges)) == len(self.true_edges)
        require(fit, "true_edges must be among edges, each once")
        loose = {node for node, degree in _degrees(self.true_edges).items() if degree == 1} - {*self.leaves}
        require(not loose, f"true_edges must end in leaves, not in the latent node {min(loose, default=0)}")

    @property
    def leaves(self) -> list[int]:
        return sorted(node for node, degree in _degrees(self.edges).items() if degree == 1)

    @property
    def dimension(self) -> int:
        return len(self.edges) + len(self.leaves)

    def optimum(self) -> dict[str, Fraction]:
        return {f"w{u}_{v}": HALF for u, v in self.true_edges} | {
            f"v{leaf}": Fraction(1) for leaf in self.leaves
        }

    def _paths(self, start: int, through: set[int]) -> Iterator[tuple[int, Edges]]:
        """Yield each node that is reached from `start` by way of those nodes, with the path to it."""
        touching: dict[int, list[tuple[int, int]]] = {}
        for edge in self.edges:
            for node in edge:
                touching.setdefault(node, []).append(edge)
        stack: list[tuple[int, Edges]] = [(start, ())]
        while stack:
            node, path = stack.pop()
            yield node, path
            if not path or node in through:
                stack += [
                    (sum(edge) - node, (*path, edge)) for edge in touching[node] if edge not in path[-1:]
                ]

    def problem(self) -> Problem:
        leaves, nodes = self.leaves, set(_degrees(self.edges))
        limit_size(len(leaves) ** 2 * len(self.edges) // 10)
        w = {(u, v): symbol(f"w{u}_{v}") for u, v in self.edges}
        variances = [symbol(f"v{leaf}") for leaf in leaves]
        ideal = [
            multiply(*(w[edge] for edge in path)) - ({*path} <= {*self.true_edges}) * HALF ** len(path)
            for leaf in leaves
            for end, path in self._paths(leaf, nodes)
            if end > leaf and end in leaves
        ]
        box = sides([list(w.values())], -1, 1) | sides([variances], HALF, 3 * HALF)
        return Problem(ideal=ideal + [variance - 1 for variance in variances], box=box)

    def answer(self) -> Known:
        true_degrees = _degrees(self.true_edges)
        anchors = {*self.leaves, *true_degrees}
        size = len(self.leaves) + len(self.true_edges) - list(true_degrees.values()).count(2)
        ends = sum(node in anchors for edge in {*self.edges} - {*self.true_edges} for node in edge)
        # The vanishing paths give a monomial ideal, whose cheapest region makes the chain at each anchor
        # small and leaves the inner chains free. A node of degree 2 on a small chain lets it share the cost
        # among its edges, which is a logarithm. On an inner chain it adds nothing.
        links = {node for node, degree in _degrees(self.edges).items() if degree == 2} - anchors
        sharing = {node for anchor in anchors for node, _ in self._paths(anchor, links)} & links
        source = "λ: Drton, Lin, Weihs and Zwiernik, as coded in the R package sBIC; θ: derived"
        hypotheses = "the global value, the leaves' variances included"
        return Known(Fraction(2 * size + ends, 4), 1 + len(sharing), "=", source, hypotheses)
