"""The host calls that make random generators and draw from them. See Note [Draws].

Note [Own generators]
A draw is an effect, so a loop of draws runs in order. But trips that each draw from generators of
their own can run in any order. A trip has a generator to itself if it seeds it, or if its counter
picks it from a vector of generators that are all different.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import Atom, Block, Op, Var, made_by, variables
from .arrays.indexing import READ
from .host import Host, HostFunction
from .scalars.elementwise import CAST


class Draw(HostFunction):
    """Of a `bitgen_t *` and a law's parameters. For a vector, its length comes last."""


@dataclass(frozen=True, eq=False)
class Seeding(HostFunction):
    """The handle of a new PCG64 generator, whose first operands are the words of its seed.

    If it is `native`, the generator lies on the stack, and is no more than draws need.
    """

    WORDS = 4
    # From a handle to its `bitgen_t`.
    offset: int = 0


class Distinct(HostFunction):
    """Its results are vectors of the handles of generators, no two of which share a state."""


def is_native_draw(op: Op) -> bool:
    return isinstance(op.param, Draw) and op.param.native is not None


def handle_behind(state: Atom) -> Atom | None:
    casts = [made_by(var, CAST) for var in variables(state)]
    return casts[0].operands[0] if len(casts) == 1 and casts[0] else None


def draws_apart(body: Block) -> bool:
    """Whether each trip of a loop or a map makes its draws from generators of its own."""
    inside = list(body.walk())
    made = {var for op in inside for var in op.results}
    sources = set()
    for draw in filter(is_native_draw, inside):
        handle = handle_behind(draw.operands[0])
        if not (isinstance(handle, Var) and handle in made and (maker := handle.op)):
            return False
        if isinstance(maker.param, Seeding):
            continue
        if maker.primitive is not READ or maker.operands[1:] != (body.params[0].atom,):
            return False
        vector = maker.operands[0]
        if not (isinstance(vector, Var) and vector.op and isinstance(vector.op.param, Distinct)):
            return False
        sources.add(vector.op)
    return len(sources) <= 1


def may_share_trips(body: Block) -> bool:
    """As far as its host calls go, whether threads may run the trips of this body."""
    calls = (op for op in body.walk() if isinstance(op.primitive, Host))
    are_free = (op.param.is_harmless or op.param.is_shareable or is_native_draw(op) for op in calls)
    return all(are_free) and draws_apart(body)
