"""Information criteria, from pointwise log-likelihood draws or from maximised likelihoods.

Draws are a `Posterior` of `verify.models`; an array of log p(xᵢ|w), of shape (draws, n) or (chains, draws,
n); or ArviZ's `InferenceData`, `DataTree` or `az.extract(…, group="log_likelihood")`, with `variable` if it
holds several. Give `beta` with draws of your own. `wbic` refuses any β but 1/log n. Pareto smoothing comes
from `arviz-stats`.
"""

from verify.criteria.draws import Criteria, Measured, assess, two_temperature, wbic
from verify.criteria.singular_bic import Selection, coefficients, sbic

__all__ = ["Criteria", "Measured", "Selection", "assess", "coefficients", "sbic", "two_temperature", "wbic"]
