"""The compiled loop over levels: weigh, resample, move, and adapt the steps."""

import numpy as np

from zeta.machine import codes
from zeta.machine.arithmetic import draw_uniform
from zeta.machine.codes import LANES, Floats, Format, Integers
from zeta.machine.interpreter import Particles, Programs, Scratch, chunk_size, interpret
from zeta.machine.jit import cached, compiled

# The columns of a report, each summed over levels.
LOG_RATIO, SLOPE, WEIGHT_VARIANCE, LAST_TALLY = range(4)
_WIDE = int(Format.WIDE)


@compiled
def _resample(particles: Particles, replicate: int, rows: int, wide: bool, report: Floats) -> None:
    """Resample the first `rows` rows systematically, by the log weights in the next row."""
    state, count = particles.state, particles.state.shape[2] // len(particles.steps)
    first, weights, top = replicate * count, np.empty(count), -1e300
    for i in range(count):
        weight = state[0, rows, first + i] * (2.0 ** state[1, rows, first + i] if wide else 1.0)
        weights[i] = weight if weight > -1e300 else -1e300
        top = max(top, weights[i])
    total = squares = 0.0
    for i in range(count):
        weights[i] = np.exp(weights[i] - top)
        total += weights[i]
        squares += weights[i] ** 2
    report[LOG_RATIO] += top + np.log(total / count)
    report[WEIGHT_VARIANCE] += count * squares / total**2 - 1
    spare, ancestors = np.empty(count), np.empty(count, np.uint64)
    draw_uniform(np.int64(spare.ctypes.data), np.int64(particles.generators[replicate].ctypes.data))
    ancestor, reach, spacing = 0, weights[0], total / count
    for i in range(count):
        while reach < (i + spare[0]) * spacing and ancestor < count - 1:
            ancestor += 1
            reach += weights[ancestor]
        ancestors[i] = first + ancestor
    for plane in range(state.shape[0]):
        for row in range(rows):
            for i in range(count):
                spare[i] = state[plane, row, ancestors[i]]
            for i in range(count):
                state[plane, row, np.uint64(first + i)] = spare[i]


@compiled
def _adapt(programs: Programs, index: int, steps: Floats, tallies: Floats) -> float:
    """Steer a program's steps towards their acceptance rates. Return the attempts, and clear the tallies."""
    attempts = 0.0
    for row in range(programs.extents[index, 4], programs.extents[index, 5]):
        tried, limits = tallies[row, codes.ATTEMPTS], programs.table[row]
        surplus = (tallies[row, codes.ACCEPTED] - tried * limits[codes.ACCEPTANCE]) / max(tried, 96.0)
        steps[row] = min(steps[row] + 2.5 * surplus, limits[codes.HIGHEST_STEP])
        attempts += tried
        tallies[row, codes.ATTEMPTS] = tallies[row, codes.ACCEPTED] = 0.0
    return attempts


@cached
def descend(
    programs: Programs,
    particles: Particles,
    replicates: tuple[int, int],
    together: int,
    levels: Floats,
    plan: Floats,
    rows: int,
    reports: Floats,
    stop: Integers,
) -> None:
    """Run the plan on a range of replicates, `together` at a time, at each row of settings in `levels`.

    A row of the plan is (program, repeats, weight of its energy tally in the slope); repeats below 1 are the
    chance that it runs. If `rows` is not 0, the first program leaves log weights under the `rows`
    coordinates, and the particles are then resampled. Sums over levels are added to `reports`, with
    the last program's own tally.
    """
    lanes = chunk_size(programs, particles)
    padded = np.empty(programs.registers * lanes * (2 if programs.format else 1) + 8)
    memory = padded[-(np.int64(padded.ctypes.data) // 8) % 8 :]
    tallies, energies = np.zeros((len(programs.table), 2)), np.zeros(len(reports))
    scratch = Scratch(memory, tallies, energies, np.zeros(LANES), np.zeros(4, np.int64))
    for first in range(replicates[0], replicates[1], together):
        for level in range(len(levels)):
            for entry in range(len(plan)):
                if stop[0]:
                    return
                if plan[entry, 1] < scratch.dice[-1 - entry % 32]:
                    continue
                index, repeats = int(plan[entry, 0]), max(int(plan[entry, 1]), 1)
                interpret(
                    programs, index, repeats, particles, (first, first + together), levels[level], scratch
                )
                attempts = _adapt(programs, index, particles.steps[first], tallies)
                for replicate in range(first, first + together):
                    mean = energies[replicate] * together / max(attempts, 1.0)
                    if plan[entry, 2]:
                        reports[replicate, SLOPE] += plan[entry, 2] * mean
                    if entry == len(plan) - 1:
                        reports[replicate, LAST_TALLY] += mean
                    energies[replicate] = 0.0
                    if entry == 0 and rows:
                        _resample(particles, replicate, rows, programs.format == _WIDE, reports[replicate])
