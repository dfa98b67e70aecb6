"""Statistical models built on the families: simulate data, evaluate the likelihood, sample the posterior.

The sampler is sequential Monte Carlo, meant for up to about ten parameters. The criteria refuse a posterior
whose `memory` is above 0.2. `verify.models.natural` has the natural gradient.
"""

from verify.models.base import Model
from verify.models.posterior import Posterior, anneal, sample
from verify.models.zoo import MODELS, GaussianMean, model

__all__ = ["MODELS", "GaussianMean", "Model", "Posterior", "anneal", "model", "sample"]
