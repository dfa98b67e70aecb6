"""The compiled interpreter of tapes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zeta.machine import codes
from zeta.machine.arithmetic import PIECE, call_back, copy_piece, execute
from zeta.machine.codes import LANES, Floats, Integers
from zeta.machine.jit import compiled

Words = NDArray[np.uint64]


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
    """Replicates side by side. `state` is (planes, rows, particles). Each replicate has a log step for
    each table row, and its own random streams."""

    state: Floats
    steps: Floats
    generators: Words


class Scratch(NamedTuple):
    """Registers, and tallies by table row and by replicate."""

    memory: Floats
    tallies: Floats
    energies: Floats
    dice: Floats
    loops_left: Integers


@compiled
def fill_uniform(generator: Words, out: Floats, start: int) -> None:
    """Draw from (0, 1) in every lane, each by its own SFC64 stream. `generator` is flat: 4 × LANES words."""
    first = np.uint64(start)
    for lane in range(LANES):
        a, b, c = generator[lane], generator[LANES + lane], generator[2 * LANES + lane]
        word = a + b + generator[3 * LANES + lane]
        generator[lane] = b ^ (b >> np.uint64(11))
        generator[LANES + lane] = c + (c << np.uint64(3))
        generator[2 * LANES + lane] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        generator[3 * LANES + lane] += np.uint64(1)
        out[first + np.uint64(lane)] = (np.int64(word >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def _compute(code: NDArray[np.int32], at: int, base: np.int64, lanes: int, format: int) -> int:
    """Run arithmetic from line `at`, and return the first line that is something else."""
    size, offset = 8 * lanes * (2 if format else 1), format * codes.ARITHMETIC
    line = np.uint64(at)
    for block in range(base, base + 8 * lanes, 8 * LANES):
        line = np.uint64(at)
        while code[line, 0] < codes.ARITHMETIC:
            a, b, c = block + code[line, 2] * size, block + code[line, 3] * size, block + code[line, 4] * size
            execute(offset + code[line, 0], block + code[line, 1] * size, a, b, c, 8 * lanes)
            line += np.uint64(1)
    return int(line)


@compiled
def chunk_size(programs: Programs, particles: Particles) -> int:
    """A Python function takes half of all particles at once; a formula takes few, to stay in cache."""
    return int(particles.state.shape[2] // 2) if programs.callback else LANES


@compiled
def interpret(
    programs: Programs,
    index: int,
    repeats: int,
    particles: Particles,
    replicates: tuple[int, int],
    settings: Floats,
    scratch: Scratch,
) -> None:
    """Run one program on replicates that fill two chunks or more, with the first one's steps and streams."""
    code, table, state = programs.code, programs.table, particles.state
    memory, tallies, energies, dice, loops_left = scratch
    steps, generator = particles.steps[replicates[0]], particles.generators[replicates[0]]
    start, end, first_constant, last_constant, first_row, last_row = programs.extents[index]
    size = state.shape[2] // len(particles.steps)
    lanes, lowest, highest = chunk_size(programs, particles), replicates[0] * size, replicates[1] * size
    planes = 2 if programs.format else 1
    stride, base, outside = lanes * planes, np.int64(memory.ctypes.data), np.int64(state.ctypes.data)
    for constant in range(last_constant - first_constant):
        for plane in range(planes):
            value = programs.constants[first_constant + constant, plane]
            for lane in range(lanes):
                memory[np.uint64(constant * stride + plane * lanes + lane)] = value
    for first in range(lowest, highest, lanes):
        fill_uniform(generator, dice, 0)
        row, at = first_row + int(dice[0] * (last_row - first_row)), start
        while at < end:
            at = _compute(code, at, base, lanes, programs.format)
            operation, target, a, b, c = code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4]
            at += 1
            if operation == codes.UNIFORM:
                for block in range(0, lanes, LANES):
                    fill_uniform(generator, memory, target * stride + block)
            elif operation == codes.LOAD or operation == codes.STORE:
                # Partners 1 and 2 are distinct runs of particles from outside this chunk. They stand still
                # while it moves, which keeps a move that reads them exactly reversible.
                pieces = (highest - lowest - lanes) // PIECE
                skipped = (
                    int(dice[1] * pieces) + (1 + int(dice[2] * (pieces - 1)) if c == 2 else 0) if c else 0
                )
                for plane in range(planes):
                    register = base + 8 * (
                        (target if operation == codes.LOAD else a) * stride + plane * lanes
                    )
                    cells = outside + 8 * (plane * state.shape[1] + b) * state.shape[2]
                    piece = skipped - (pieces if skipped >= pieces else 0)
                    for lane in range(0, lanes, PIECE):
                        place = first + lane
                        if c:
                            place = lowest + PIECE * piece
                            place += lanes if place >= first else 0
                            piece = piece + 1 if piece + 1 < pieces else 0
                        if operation == codes.STORE:
                            copy_piece(cells + 8 * place, register + 8 * lane)
                        else:
                            copy_piece(register + 8 * lane, cells + 8 * place)
            elif operation <= codes.STEP:
                if operation == codes.SETTING:
                    value = settings[b]
                else:
                    value = steps[row] if operation == codes.STEP else table[row, b]
                for block in range(target * stride, target * stride + lanes, LANES):
                    for lane in range(LANES):
                        memory[np.uint64(block + lane)] = value
            elif operation == codes.TALLY:
                for block in range(0, lanes, LANES):
                    total = _sum(memory, a * stride + block)
                    if b == codes.ENERGY:
                        energies[(first + block) // size] += total
                    else:
                        tallies[row, b] += total
            elif operation == codes.NEXT_ROW:
                row = row + 1 if row + 1 < last_row else first_row
                tallies[row, codes.ATTEMPTS] += lanes
                if b:
                    fill_uniform(generator, dice, 0)
            elif operation == codes.CALL:
                call_back(programs.callback, 2 * b + (first > 0))
            elif operation == codes.LOOP:
                loops_left[c] = b if b else repeats
            elif operation == codes.END_LOOP:
                loops_left[c] -= 1
                for lane in range(lanes if loops_left[c] > 0 else 0):
                    if memory[np.uint64(a * stride + lane)] > 0:
                        at = start + b
                        break


@compiled
def _sum(memory: Floats, start: int) -> float:
    a = b = c = d = 0.0
    for lane in range(0, LANES, 4):
        at = np.uint64(start + lane)
        a, b = a + memory[at], b + memory[at + np.uint64(1)]
        c, d = c + memory[at + np.uint64(2)], d + memory[at + np.uint64(3)]
    return a + b + c + d
