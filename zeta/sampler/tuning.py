"""Choosing how often to make each move, from its measured progress for its work."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from zeta.machine.codes import Floats
from zeta.machine.interpreter import Particles
from zeta.sampler.kit import FEATURES, FIRST_MOVE, WEIGHTS, Kit

# A plan may cost twice as much if it makes 2^_ELASTICITY times the progress.
_ELASTICITY = 0.25
# Progress below this counts as none, so that a feature that nothing moves does not absorb all the work.
_STUCK = 0.04
_RESERVE = 0.7


@dataclass(frozen=True)
class Plan:
    """`rows` is what the kernel runs at each level; `renewal` is how many times that renews the energy."""

    rows: Floats
    renewal: float
    description: str


def _importance(kit: Kit, allowed: Collection[str]) -> Floats:
    """Weigh the energy, the marginal, the coordinates and the stiffnesses as four groups."""
    target = kit.target
    free = np.array([j not in target.integrated for j in range(target.dimension)], float)
    groups = [[1.0], [float(bool(target.integrated))], 2 * free / max(free.sum(), 1)]
    if kit.has_metric:
        groups.append(np.full(target.dimension, 2 * ("metric" in allowed) / target.dimension))
    weights = np.tile(np.concatenate(groups), 2)
    return np.asarray(weights / weights.sum())


def _rates(before: Floats, after: Floats) -> Floats:
    """Return renewals of each feature, on the unit scale and then on the scale of its spread."""
    with np.errstate(all="ignore"):
        spread = np.maximum(np.nan_to_num(before.std(axis=1, keepdims=True)), 0.3)
        unit = np.ones_like(spread)
        unit[0] = spread[0]
        jumps = np.nan_to_num(np.concatenate([(after - before) / unit, (after - before) / spread]) ** 2)
    # Independent draws of unit spread give a mean of about 0.55.
    return np.asarray(-np.log1p(-np.minimum(-np.expm1(-jumps).mean(axis=1) / 0.55, 0.9)))


def tune(
    kit: Kit, sample: Particles, level: Floats, allowed: Collection[str], mixing: float
) -> tuple[Plan, float]:
    """Try each allowed move on a sample, adapting the sample's steps. Also return the work done."""
    indices = [FIRST_MOVE + i for i, move in enumerate(kit.moves) if move.needs in allowed]
    start, before = sample.state.copy(), kit.probe(FEATURES, sample, level)
    rates, sweeps, work = [], [], 0.0
    for index in indices:
        move = kit.moves[index - FIRST_MOVE]
        sweeps.append(
            min(len(move.parameters), 24)
            if move.needs == "metric" or not kit.traced[index].work
            else max(min(len(move.parameters), 24), 3)
        )
        trial = np.array([[index, sweeps[-1], 0.0]])
        for _ in range(2 if kit.traced[index].work else 1):
            sample.state[:] = start
            kit.run(sample, level[None], trial)
            work += kit.work(trial) * start.shape[2]
        rates.append(_rates(before, kit.probe(FEATURES, sample, level)))
    sample.state[:] = start
    repeats = _choose(kit, indices, np.array(rates), np.array(sweeps), _importance(kit, allowed))
    return _schedule(kit, indices, np.ceil(repeats * mixing), np.array(rates)[:, 0] / sweeps), work


def _choose(kit: Kit, indices: list[int], rates: Floats, sweeps: Floats, importance: Floats) -> Floats:
    """Return repeats for each move, given the progress that a sweep of it makes."""
    setups = np.array([kit.traced[index].setup for index in indices])
    costs = np.array([kit.traced[index].work for index in indices])
    redraws = costs == 0
    costs, setups = np.where(redraws, setups, costs), np.where(redraws, 0, setups)

    def progress(repeats: Floats) -> Floats:
        # One move reaches only part of the space, so repeating it brings diminishing returns.
        return np.asarray(np.minimum(repeats / sweeps, np.sqrt(repeats / sweeps)) @ rates)

    def utility(repeats: Floats) -> Floats:
        return np.asarray(np.log(_STUCK - np.expm1(-progress(repeats) / 2)) @ importance)

    def cost(repeats: Floats) -> Floats:
        return np.asarray(repeats @ costs + (repeats > 0) @ setups + kit.traced[WEIGHTS].setup + 100)

    repeats = best = np.zeros(len(indices))
    best_merit, most = -np.inf, np.where(redraws, 6, 8 * sweeps)
    while (repeats < most).any() and np.log1p(_STUCK) - _ELASTICITY * np.log(cost(repeats)) > best_merit:
        options = repeats + np.diag(np.maximum(np.ceil(repeats / 2), np.ceil(sweeps / 2)))
        gains = (utility(options) - utility(repeats)) / (cost(options) - cost(repeats))
        repeats = options[np.argmax(np.where(repeats < most, gains, -np.inf))]
        merit = utility(repeats) - _ELASTICITY * np.log(cost(repeats))
        if merit > best_merit:
            best, best_merit = repeats, merit
    # The particles that will matter at greater depth may be too few to show in a sample, and may need
    # other moves. So every move that does anything keeps a share, and so does the best of the walks.
    worth = rates @ importance
    walks = np.array([kit.moves[index - FIRST_MOVE].needs == "metric" for index in indices])
    alive = np.where(walks, worth >= worth[walks].max(initial=0), rates.max(axis=1) > 0.02)
    share = np.clip(np.floor(_RESERVE * cost(best) / max(alive.sum(), 1) / costs), 1, sweeps)
    return np.asarray(np.maximum(best, alive * share))


def _schedule(kit: Kit, indices: list[int], repeats: Floats, energy_rates: Floats) -> Plan:
    """Interleave the moves, and weigh each one's energy tally by the fresh samples that it holds."""
    used = [
        (index, int(count), rate)
        for index, count, rate in zip(indices, repeats, energy_rates, strict=True)
        if count
    ]
    redraws = [count for index, count, _ in used if not kit.traced[index].work]
    cycles = max([*redraws, min(3, max(count for _, count, _ in used) // 6) if len(used) > 1 else 1, 1])
    rows = [[WEIGHTS, 1.0, 0.0]]
    for cycle in range(cycles):
        for index, count, rate in used:
            if share := (count * (cycle + 1)) // cycles - (count * cycle) // cycles:
                rows.append([index, share, share * (min(rate, 1.5) + 1e-3)])
    plan = np.array(rows)
    if kit.target.integrated:
        plan[:, 2] = plan[:, 0] == WEIGHTS
    plan[:, 2] /= plan[:, 2].sum()
    description = ", ".join(f"{count} × {kit.moves[index - FIRST_MOVE].name}" for index, count, _ in used)
    return Plan(plan, float(repeats @ energy_rates), description)
