"""The compiled kernels: the tape interpreter, and the loop over levels that drives it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from zeta.machine import codes
from zeta.machine.arithmetic import call_back, execute
from zeta.machine.codes import LANES, Floats, Format

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
F = TypeVar("F", bound=Callable[..., Any])

# The columns of a table row that the kernel itself reads: the bounds of the log step, and the share
# of proposals that the step is steered to have accepted.
LOWEST_STEP, HIGHEST_STEP, ACCEPTANCE, FIRST_PARAMETER = range(4)
# What `descend` reports, summed over levels.
LOG_RATIO, SLOPE, WEIGHT_VARIANCE = range(3)
_WIDE = int(Format.WIDE)


def compiled(function: F) -> F:
    return cast(F, numba.njit(nogil=True, error_model="numpy", no_cpython_wrapper=True)(function))


def cached(function: F) -> F:
    """Compile to disk. Numba notices edits to this file alone, so the name carries a digest of the others."""
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("codes.py", "arithmetic.py"))
    function.__qualname__ += hashlib.sha256(sources).hexdigest()[:8]
    return cast(F, numba.njit(nogil=True, error_model="numpy", cache=True)(function))


class Programs(NamedTuple):
    """Assembled tapes, end to end. Row i of `extents` is (code, constants, table) starts and ends."""

    code: NDArray[np.int32]
    constants: Floats
    table: Floats
    extents: Integers
    registers: int
    format: int
    callback: int


class Particles(NamedTuple):
    """One replicate. `state` is (planes, rows, particles); `steps` holds a log step for each table row."""

    state: Floats
    steps: Floats
    generator: Words


@compiled
def _fill_uniform(generator: Words, out: Floats, start: int) -> None:
    """Draw from (0, 1) in every lane, each by its own SFC64 stream."""
    first = np.uint64(start)
    for lane in range(LANES):
        a, b, c, counter = generator[0, lane], generator[1, lane], generator[2, lane], generator[3, lane]
        word = a + b + counter
        generator[0, lane] = b ^ (b >> np.uint64(11))
        generator[1, lane] = c + (c << np.uint64(3))
        generator[2, lane] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        generator[3, lane] = counter + np.uint64(1)
        out[first + np.uint64(lane)] = (np.int64(word >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def _interpret(
    programs: Programs,
    index: int,
    repeats: int,
    particles: Particles,
    settings: Floats,
    memory: Floats,
    tallies: Floats,
) -> None:
    code, table = programs.code, programs.table
    state, steps, generator = particles
    start, end, first_constant, last_constant, first_row, last_row = programs.extents[index]
    count = state.shape[2]
    # A Python function is called once for all particles; a formula runs on few enough to stay in cache.
    lanes = count if programs.callback else LANES
    planes = 2 if programs.format else 1
    stride, base, offset = lanes * planes, np.int64(memory.ctypes.data), programs.format * codes.ARITHMETIC
    for constant in range(last_constant - first_constant):
        for plane in range(planes):
            for lane in range(lanes):
                memory[constant * stride + plane * lanes + lane] = programs.constants[
                    first_constant + constant, plane
                ]
    dice = np.empty(LANES)
    loops_left = np.zeros(4, np.int64)
    for first in range(0, count, lanes):
        _fill_uniform(generator, dice, 0)
        row = first_row + int(dice[0] * (last_row - first_row))
        at = start
        while at < end:
            line = np.uint64(at)
            operation, target, a, b, c = (
                code[line, 0],
                code[line, 1],
                code[line, 2],
                code[line, 3],
                code[line, 4],
            )
            at += 1
            if operation < codes.ARITHMETIC:
                address, size = base, 8 * stride
                while True:
                    execute(
                        offset + operation,
                        address + target * size,
                        address + a * size,
                        address + b * size,
                        address + c * size,
                        8 * lanes,
                    )
                    address += 8 * LANES
                    if address >= base + 8 * lanes:
                        break
            elif operation == codes.UNIFORM:
                for block in range(0, lanes, LANES):
                    _fill_uniform(generator, memory, target * stride + block)
            elif operation == codes.LOAD or operation == codes.STORE:
                register = target if operation == codes.LOAD else a
                # Partners 1 and 2 are two distinct blocks of other particles.
                shift, others = 0, count // LANES - 1
                if c:
                    further = 1 + int(dice[2] * (others - 1)) if c == 2 else 0
                    shift = LANES * (1 + (int(dice[1] * others) + further) % others)
                for plane in range(planes):
                    for block in range(0, lanes, LANES):
                        place = first + block + shift
                        place += (plane * state.shape[1] + b) * count - (count if place >= count else 0)
                        inside = base + 8 * (register * stride + plane * lanes + block)
                        outside = np.int64(state.ctypes.data) + 8 * place
                        if operation == codes.LOAD:
                            execute(codes.COPY, inside, outside, outside, outside, 0)
                        else:
                            execute(codes.COPY, outside, inside, inside, inside, 0)
            elif operation <= codes.STEP:
                value = (
                    steps[row]
                    if operation == codes.STEP
                    else table[row, b]
                    if operation == codes.PARAMETER
                    else settings[b]
                )
                for lane in range(lanes):
                    memory[np.uint64(target * stride + lane)] = value
            elif operation == codes.TALLY:
                dice[4:] = 0.0
                for lane in range(0, lanes, 4):
                    for part in range(4):
                        dice[4 + part] += memory[np.uint64(a * stride + lane + part)]
                tallies[row, b] += dice[4] + dice[5] + dice[6] + dice[7]
            elif operation == codes.NEXT_ROW:
                row = row + 1 if row + 1 < last_row else first_row
                tallies[row, codes.ATTEMPTS] += lanes
                if b:
                    _fill_uniform(generator, dice, 0)
            elif operation == codes.CALL:
                call_back(programs.callback, b)
            elif operation == codes.LOOP:
                loops_left[c] = b if b else repeats
            else:
                loops_left[c] -= 1
                if loops_left[c] > 0:
                    for lane in range(lanes):
                        if memory[np.uint64(a * stride + lane)] > 0:
                            at = start + b
                            break


@compiled
def _resample(particles: Particles, rows: int, wide: bool, report: Floats) -> None:
    """Resample the first `rows` rows systematically, by the log weights in the next row."""
    state = particles.state
    count = state.shape[2]
    weights = np.empty(count)
    top = -1e300
    for i in range(count):
        weight = state[0, rows, i] * 2.0 ** state[1, rows, i] if wide else state[0, rows, i]
        weights[i] = weight if weight > -1e300 else -1e300
        top = max(top, weights[i])
    total = squares = 0.0
    for i in range(count):
        weights[i] = np.exp(weights[i] - top)
        total += weights[i]
        squares += weights[i] ** 2
    report[LOG_RATIO] += top + np.log(total / count)
    report[WEIGHT_VARIANCE] += count * squares / total**2 - 1
    spare = np.empty(count)
    _fill_uniform(particles.generator, spare, 0)
    ancestors = np.empty(count, np.uint64)
    ancestor, reach = 0, weights[0]
    for i in range(count):
        while reach < (i + spare[0]) * total / count and ancestor < count - 1:
            ancestor += 1
            reach += weights[ancestor]
        ancestors[i] = ancestor
    for plane in range(state.shape[0]):
        for row in range(rows):
            for i in range(count):
                spare[i] = state[plane, row, ancestors[i]]
            for i in range(count):
                state[plane, row, i] = spare[i]


@cached
def descend(
    programs: Programs, particles: Particles, levels: Floats, plan: Floats, rows: int, stop: Integers
) -> Floats:
    """Run the plan at each row of settings in `levels`, and report sums over them.

    A row of the plan is (program, repeats, weight of its energy tally in the slope). If `rows` is not 0, the
    first program leaves log weights under the `rows` coordinates, and the particles are then resampled.
    """
    lanes = particles.state.shape[2] if programs.callback else LANES
    padded = np.empty(programs.registers * lanes * (2 if programs.format else 1) + 8)
    memory = padded[-(np.int64(padded.ctypes.data) // 8) % 8 :]
    tallies = np.zeros((len(programs.table), 3))
    report = np.zeros(3)
    for level in range(len(levels)):
        for entry in range(len(plan)):
            if stop[0]:
                return report
            index = int(plan[entry, 0])
            _interpret(programs, index, int(plan[entry, 1]), particles, levels[level], memory, tallies)
            attempts = energy = 0.0
            for row in range(programs.extents[index, 4], programs.extents[index, 5]):
                tried, limits = tallies[row, codes.ATTEMPTS], programs.table[row]
                surplus = (tallies[row, codes.ACCEPTED] - tried * limits[ACCEPTANCE]) / max(tried, 64.0)
                step = particles.steps[row] + 2.5 * surplus
                particles.steps[row] = min(max(step, limits[LOWEST_STEP]), limits[HIGHEST_STEP])
                attempts += tried
                energy += tallies[row, codes.ENERGY]
                for slot in range(3):
                    tallies[row, slot] = 0.0
            if plan[entry, 2]:
                report[SLOPE] += plan[entry, 2] * energy / attempts
            if entry == 0 and rows:
                _resample(particles, rows, programs.format == _WIDE, report)
    return report


@cached
def allocate(nodes: Integers, operands: Integers, constants: int) -> tuple[NDArray[np.int32], int]:
    """Turn a trace into code: drop what is unused, and let values share registers. Also count those.

    Node i is (operation, a, b, c), of which the first `operands[operation]` fields name earlier nodes.
    The first `constants` nodes are constants, and keep their registers throughout.
    """
    count = len(nodes)
    last_use = np.full(count, -1)
    loop_ends = np.zeros(count, np.int64)
    starts, depth = np.zeros(8, np.int64), 0
    for i in range(count - 1, constants - 1, -1):
        operation = nodes[i, 0]
        if operation == codes.END_LOOP:
            starts[depth] = nodes[i, 2]
            loop_ends[nodes[i, 2]] = i
            depth += 1
        elif operation == codes.LOOP:
            depth -= 1
        if operation >= codes.STORE:
            last_use[i] = i
        for field in range(operands[operation] if last_use[i] >= 0 else 0):
            used, until = nodes[i, 1 + field], i
            # A value from before a loop is needed again on every pass.
            for outer in range(depth):
                if used < starts[outer]:
                    until = max(until, loop_ends[starts[outer]])
            last_use[used] = max(last_use[used], until)
    code = np.zeros((count, 5), np.int32)
    register, line_of = np.arange(count), np.zeros(count, np.int64)
    free, free_count = np.zeros(count, np.int64), 0
    expiring, next_expiring = np.full(count, -1), np.full(count, -1)
    registers, lines = constants, 0
    for i in range(constants, count):
        if last_use[i] < 0:
            continue
        operation = nodes[i, 0]
        code[lines, 0] = operation
        for field in range(3):
            given = nodes[i, 1 + field]
            code[lines, 2 + field] = register[given] if field < operands[operation] else given
        dead = expiring[i]
        while dead >= 0:
            free[free_count] = register[dead]
            free_count += 1
            dead = next_expiring[dead]
        if operation == codes.ASSIGN:
            code[lines, 0], code[lines, 1] = codes.COPY, code[lines, 3]
        elif operation == codes.END_LOOP:
            code[lines, 3] = line_of[nodes[i, 2]] + 1
        elif operation < codes.STORE:
            if free_count == 0:
                free[0], free_count = registers, 1
                registers += 1
            free_count -= 1
            code[lines, 1] = register[i] = free[free_count]
            next_expiring[i], expiring[last_use[i]] = expiring[last_use[i]], i
        line_of[i] = lines
        lines += 1
    return code[:lines], registers


def must_compile() -> bool:
    """Tell whether the kernels are yet to be compiled on this machine."""
    kernel: Any = descend
    stem = f"*{kernel.__qualname__}*.nbi"
    newest = max((index.stat().st_mtime for index in Path(kernel.stats.cache_path).glob(stem)), default=0)
    return not kernel.signatures and newest < Path(__file__).stat().st_mtime
