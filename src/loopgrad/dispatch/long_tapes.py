"""Lets a call give up a tape that is filling the memory, and start again with checkpoints.

Note [Long tapes]
How long a tape gets, and how much memory is free, show only as the program runs. Machine code asks
the system anyway before it takes much, so there it fails with a Restart. The next version provides
for the rare case LONG_TAPE, by checkpoints in all of its reverse sweeps.

Other rare cases are provided for at once if the program has effects, but checkpoints cost too much
time for that. Such a program keeps a journal instead: see Note [Learning].
"""

from __future__ import annotations

import math
from dataclasses import replace

from .. import ops
from ..frontend import Restart
from ..frontend.inputs.parameters import LONG_TAPE
from ..ir import Block, Failure, Program, as_size
from ..transforms.autodiff.recording import is_save

# Tapes that cannot pass this many bytes are no danger.
_SHORT = 2**26


def with_limited_tapes(program: Program) -> Program:
    """The members of a mesh could not start again together."""
    if _most_bytes(program.body) <= _SHORT or ops.named_axes(program.body):
        return program
    return replace(program, if_too_large=Failure(Restart, LONG_TAPE))


def _most_bytes(block: Block) -> int:
    total = 0
    for op in block.ops:
        if is_save(op):
            part = op.operands[1].type
            total += part.dtype.itemsize * math.prod(max(n.high, 0) for n in part.shape)
        repeats = op.primitive in (ops.LOOP, ops.MAP)
        trips = max(as_size(op.operands[0]).high, 0) if repeats else 1
        total += trips * sum(map(_most_bytes, op.regions))
    return total
