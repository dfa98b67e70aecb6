"""Information criteria, from pointwise log-likelihood draws or from maximised likelihoods."""

from verify.criteria.draws import Criteria, Measured, assess, two_temperature, wbic
from verify.criteria.singular_bic import Selection, coefficients, sbic

__all__ = ["Criteria", "Measured", "Selection", "assess", "coefficients", "sbic", "two_temperature", "wbic"]
