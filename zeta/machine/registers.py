"""Register allocation."""

import numpy as np
from numpy.typing import NDArray

from zeta.machine import codes
from zeta.machine.codes import Integers
from zeta.machine.jit import cached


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
