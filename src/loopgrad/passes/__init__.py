"""IR to simpler IR."""

from __future__ import annotations

from collections.abc import Callable

from ..ir import Block, Program, Var, verify
from .dead_code import reachable, remove_dead_code
from .expansion import MapExpander, expand_calls, expand_maps, has_calls
from .hoisting import hoist, is_safe_anywhere
from .rebuild import Copier, detach, inline, rebuild

# Tests turn this on, to verify the IR between all passes.
VERIFYING = False

_PIPELINE = (remove_dead_code, rebuild, remove_dead_code, hoist, rebuild, remove_dead_code)


def run(block: Block, *steps: Callable[[Block], Block]) -> Block:
    for step in steps:
        block = step(block)
        if VERIFYING:
            verify(Program(step.__name__, block.closed()))
    return block


def simplify(block: Block) -> Block:
    return run(block, *_PIPELINE)
