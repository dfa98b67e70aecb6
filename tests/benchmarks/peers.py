"""Two nested samplers as estimators of (λ, θ), to compare the engine with.

Both sample the problem's box, or ±1 around its point, and stop at t = 1e-28 or after `cap` CPU seconds.
Neither returns λ or θ itself: one least-squares fit is applied to the dead points of both.
"""

import math
import time
import warnings
from typing import NamedTuple

import numpy as np

from verify.conformance.adapters.nested import TINY, bounds, fit_volumes
from verify.conformance.forms import as_form

RADIUS = 1.0
# A unit cube in float64 cannot place a coordinate closer to the middle than 1e-16.
DEEPEST = math.log(1e-28)


class PeerResult(NamedTuple):
    """`value` is λ. It and `theta`, which is not rounded, are None if the run was too shallow to fit."""

    value: float | None
    theta: float | None
    cpu_seconds: float
    decades: float


def _result(log_t, log_volume, start):
    value, theta = fit_volumes(log_t, log_volume) or (None, None)
    return PeerResult(value, theta, time.process_time() - start, -float(log_t[-1]) / math.log(10))


def run_dynesty(problem, *, live_points=500, cap=60.0, seed=0):
    """Run dynesty with one bounding ellipsoid and random slices, on f compiled to Python floats."""
    from verify.conformance.adapters.dynesty import dead_points

    start, log_t, log_volume = time.process_time(), [], []
    with warnings.catch_warnings(action="ignore"):
        for level, volume, _ in dead_points(problem, RADIUS, live_points, np.random.default_rng(seed)):
            log_t.append(level)
            log_volume.append(volume)
            if level < DEEPEST or time.process_time() - start > cap:
                break
    return _result(log_t, log_volume, start)


def run_blackjax(problem, *, live_points=6000, replaced_share=0.5, cap=60.0, seed=0):
    """Run BlackJAX's nested slice sampler in float64. The seconds include compiling and all threads."""
    import blackjax
    import jax
    import jax.numpy as jnp

    start = time.process_time()
    f, (low, high) = as_form(problem, "jax"), bounds(problem, RADIUS)
    replaced = int(replaced_share * live_points)
    sampler = blackjax.nss(
        logprior_fn=lambda w: jnp.where(jnp.all((low <= w) & (w <= high)), 0.0, -jnp.inf),
        loglikelihood_fn=lambda w: -jnp.log(jnp.maximum(f(w), TINY)),
        num_inner_steps=max(5, 2 * problem.dimension),  # What BlackJAX's documentation recommends.
        num_delete=replaced,
    )
    step = jax.jit(sampler.step)
    first, key = jax.random.split(jax.random.key(seed))
    state = jax.jit(sampler.init)(
        jax.random.uniform(first, (live_points, problem.dimension), minval=low, maxval=high)
    )
    levels = []
    while not levels or (levels[-1] >= DEEPEST and time.process_time() - start <= cap):
        state, info = step(jax.random.fold_in(key, len(levels)), state)
        levels += np.sort(-np.asarray(info.particles.loglikelihood))[::-1].tolist()
    # Within a batch nothing is replaced, so its k-th death shrinks the volume by 1/(live points − k).
    shrinkage = np.resize(1 / (live_points - np.arange(replaced)), len(levels))
    kept = np.count_nonzero(np.array(levels) >= DEEPEST) + 1
    return _result(levels[:kept], -np.cumsum(shrinkage)[:kept], start)
