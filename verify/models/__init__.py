"""Statistical models built on the families: simulate data, evaluate the likelihood, sample the posterior."""

from verify.models.base import Model
from verify.models.posterior import Posterior, anneal, sample
from verify.models.zoo import MODELS, GaussianMean, model

__all__ = ["MODELS", "GaussianMean", "Model", "Posterior", "anneal", "model", "sample"]
