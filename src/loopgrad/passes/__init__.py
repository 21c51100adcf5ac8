"""IR to simpler IR. Read `rebuild.py` first: most passes and transforms extend its `Copier`."""

from __future__ import annotations

from collections.abc import Callable

from ..ir import Block, Program, verify
from .choices import move_into_choices
from .dead_code import dependences, prune, reachable, remove_dead_code
from .expansion import MapExpander, expand_calls, expand_maps, has_calls, resolve_markers
from .hoisting import hoist, is_in_range, is_safe_anywhere, split_invariants
from .rebuild import Copier, Simplifier, Threader, detach, inline, rebuild, rewrite
from .work import is_long, outweighs_copy
from .write_backs import shorten_write_backs

# Tests turn this on, to verify the IR between all passes.
VERIFYING = False


def run(block: Block, *steps: Callable[[Block], Block]) -> Block:
    for step in steps:
        before, block = block, step(block)
        if VERIFYING and block is not before:
            verify(Program(step.__name__, block.closed()))
    return block


def simplify(block: Block) -> Block:
    block = run(block, remove_dead_code, rebuild, remove_dead_code)
    # In straight-line code, a second round finds nothing that the first did not.
    has_regions = any(op.regions for op in block.ops)
    return run(block, hoist, move_into_choices, rebuild, remove_dead_code) if has_regions else block
