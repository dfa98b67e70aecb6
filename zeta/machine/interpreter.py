"""The compiled interpreter of tapes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zeta.machine import codes
from zeta.machine.arithmetic import PIECE, call_back, copy_piece, draw_uniform, execute, fill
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
    steps, generator = (
        particles.steps[replicates[0]],
        np.int64(particles.generators[replicates[0]].ctypes.data),
    )
    start, end, first_constant, last_constant, first_row, last_row = programs.extents[index]
    size = state.shape[2] // len(particles.steps)
    lanes, lowest, highest = chunk_size(programs, particles), replicates[0] * size, replicates[1] * size
    planes = 2 if programs.format else 1
    stride, base, outside = lanes * planes, np.int64(memory.ctypes.data), np.int64(state.ctypes.data)
    for constant in range(last_constant - first_constant):
        for plane in range(planes):
            for block in range(plane * lanes, (plane + 1) * lanes, LANES):
                fill(
                    base + 8 * (constant * stride + block),
                    programs.constants[first_constant + constant, plane],
                )
    for first in range(lowest, highest, lanes):
        draw_uniform(np.int64(dice.ctypes.data), generator)
        row, at = first_row + int(dice[0] * (last_row - first_row)), start
        while at < end:
            at = _compute(code, at, base, lanes, programs.format)
            operation, target, a, b, c = code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4]
            at += 1
            if operation == codes.UNIFORM:
                for block in range(0, lanes, LANES):
                    draw_uniform(base + 8 * (target * stride + block), generator)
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
                    fill(base + 8 * block, value)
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
                    draw_uniform(np.int64(dice.ctypes.data), generator)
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
