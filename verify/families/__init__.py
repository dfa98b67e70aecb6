"""Families of models, each with its problem and what is known of its (λ, θ)."""

from verify.families.aoyagi import one_input, theorem_6
from verify.families.base import Family, Member
from verify.families.elementary import Arrangement, Monomial, PowerSum, Regular
from verify.families.known import Known
from verify.families.latent import FactorAnalysis, LatentForest, NaiveBayes
from verify.families.linear import DeepLinear, ReducedRank
from verify.families.mixtures import BinomialMixture, NormalMixture
from verify.families.parameters import Parameter
from verify.families.vandermonde import TanhNetwork, Vandermonde
from zeta import InputError

__all__ = ["FAMILIES", "Family", "Known", "Member", "Parameter", "family", "one_input", "theorem_6"]

FAMILIES = {
    item.name: item
    for item in (
        Family("vandermonde", "the ideal of Σ_i a_ki b_i^I, |I| = m + Qn", Vandermonde, "M=1 N=1 H=4 Q=2"),
        Family("tanh", "the three-layer network Σ_i a_i tanh(b_i·z)", TanhNetwork, "M=1 N=1 H=2 r=1"),
        Family("normal_mixture", "a mixture of normals with identity covariance", NormalMixture, "H=2 r=1"),
        Family("binomial_mixture", "a mixture of binomial distributions", BinomialMixture, "H=2 alpha=1/2"),
        Family("rrr", "reduced rank regression, ‖BA − C‖²", ReducedRank, "M=3 N=3 H=2 r=1"),
        Family("dln", "a deep linear network, ‖W_L ⋯ W_1 − C‖²", DeepLinear, "widths=2,2,2,2"),
        Family("monomial", "Π w_i^k_i, with a monomial prior", Monomial, "k=2,4 h=0,1"),
        Family("power_sum", "Σ |w_i|^k_i, with a monomial prior", PowerSum, "k=2,4"),
        Family("regular", "a regular model, ‖w‖²", Regular, "d=3"),
        Family("arrangement", "a product of powers of linear forms", Arrangement, "normals=1,0;0,1;1,1"),
        Family("factor_analysis", "Gaussian factor analysis", FactorAnalysis, "p=6 k=1"),
        Family("naive_bayes", "naive Bayes with two hidden classes", NaiveBayes, "n=3"),
        Family("latent_forest", "a Gaussian forest with observed leaves", LatentForest, "edges=1-4,2-4,3-4"),
    )
}


def family(name: str) -> Family:
    """Return the family of that name, or refuse with the list of names."""
    if name not in FAMILIES:
        raise InputError(f"there is no family {name[:60]!r}; there are {', '.join(FAMILIES)}")
    return FAMILIES[name]
