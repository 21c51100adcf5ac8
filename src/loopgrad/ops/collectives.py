"""Primitives through which the members of a named axis communicate: a `map`'s lanes, or a mesh's.

Note [Cotangents of replicated values]
Inside a named axis, each member's copy of a value is a variable of its own. So `psum` is its own
transpose, no rule needs to know what is replicated, and the true cotangent of a replicated value is
the sum of the members'. Outside, each member holds the true cotangent. `enter` and `leave` change
no value and convert between the two: the one's transpose sums, and the other's divides.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..ir import BOOL, INT, Atom, Block, Builder, CompileError, Op, Size, Type, Var, as_size, known
from .arrays import movement
from .rules import Backward, Differentiable, Forward, Lanes, Linear, Sweep
from .scalars.elementwise import apply, cast


@dataclass(frozen=True, eq=False)
class LaneAxis:
    """The lanes of one `vmap`."""

    name: Any

    def __str__(self) -> str:
        return repr(self.name)


@dataclass(frozen=True)
class MeshAxis:
    name: Any
    size: int
    # The MPI ranks along it, or None for threads.
    ranks: Any = None

    def __str__(self) -> str:
        return repr(self.name)


NamedAxis = LaneAxis | MeshAxis


@dataclass(frozen=True)
class Over:
    """A collective's `param`."""

    axis: NamedAxis
    # What the user would call the operation, or why the compiler added it.
    what: str = field(default="", compare=False)

    def __str__(self) -> str:
        return str(self.axis)


class Collective(Differentiable):
    """Its result has its operand's type, unless it says otherwise."""

    is_collective = True
    # Whether all members get the same result, or None if that is as it was for the operand.
    is_replicated: bool | None = None
    # Whether members wait for each other in it.
    communicates = True

    def __init__(self, name: str) -> None:
        self.name = name

    def infer(self, operands: Sequence[Atom], param: Over) -> Type:
        return operands[0].type

    def passes_derivative(self, position: int) -> bool:
        return position == 0


class Sum(Collective, Linear):
    is_replicated = True

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Over) -> Atom | None:
        is_constant = known(movement.uniform(operands[0]) or operands[0]) is not None
        if is_constant and isinstance(param.axis, MeshAxis):
            return apply(b, "multiply", operands[0], param.axis.size)
        return None

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], backward.b.emit(self, (cotangent,), op.param))


class Extreme(Collective):
    is_replicated = True

    def _shares(self, sweep: Sweep, op: Op) -> Atom:
        """Tied members share equally."""
        b, x = sweep.b, sweep.primal(op.operands[0])
        hits = cast(b, apply(b, "equal", x, b.emit(self, (x,), op.param)), x.type.dtype)
        return apply(b, "divide", hits, b.emit(PSUM, (hits,), op.param))

    def push(self, forward: Forward, op: Op) -> Atom:
        share = apply(forward.b, "scale", forward.dense(op.operands[0]), self._shares(forward, op))
        return forward.b.emit(PSUM, (share,), op.param)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        total = backward.b.emit(PSUM, (cotangent,), op.param)
        backward.add(op.operands[0], apply(backward.b, "scale", total, self._shares(backward, op)))


class Gather(Collective, Linear):
    """`x, count`: each member's `x`, along a new first axis."""

    is_replicated = True

    def infer(self, operands: Sequence[Atom], param: Over) -> Type:
        return Type(operands[0].type.dtype, (as_size(operands[1]), *operands[0].type.shape))

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], backward.b.emit(SCATTER_SUM, (cotangent,), op.param))


class ScatterSum(Collective, Linear):
    """Member `i` gets the sum of all members' `x[i]`."""

    is_replicated = False

    def infer(self, operands: Sequence[Atom], param: Over) -> Type:
        return Type(operands[0].type.dtype, operands[0].type.shape[1:])

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        count = backward.shape(op.operands[0])[0]
        backward.add(op.operands[0], backward.b.emit(ALL_GATHER, (cotangent, count), op.param))


class AllToAll(Collective, Linear):
    """Row `j` of member `i`'s result is row `i` of member `j`'s `x`."""

    is_replicated = False

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], backward.b.emit(self, (cotangent,), op.param))


class Permute(Collective, Linear):
    """`x, source, target, pairs`: the source's `x`, or zeros if the source is negative.

    The target is the member whose source this one is. Both come from the pairs, which all share.
    """

    is_replicated = False

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        source, target, pairs = map(backward.primal, op.operands[1:])
        back = backward.b.emit(self, (cotangent, target, source, pairs), op.param)
        backward.add(op.operands[0], back)

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        if lanes.varies(op.operands[3]):
            problem = "The `perm` of a `ppermute` differs from lane to lane."
            raise CompileError(problem, "Give all lanes the same one.", op.location)
        operands = [lanes.dense(op.operands[0]), *map(lanes.atom, op.operands[1:])]
        return lanes.b.emit(self, operands, op.param)


class Member(Collective):
    """This member's position along an axis of a mesh."""

    is_replicated, communicates = False, False

    def infer(self, operands: Sequence[Atom], param: Over) -> Type:
        return Type(INT)

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        assert result.op
        result.low, result.high = 0, result.op.param.axis.size - 1


class Boundary(Collective, Linear):
    """Its operand, as it crosses the edge of a mesh's axis. `back` is its transpose."""

    communicates = False

    def __init__(self, name: str, back: Callable[[Builder, Atom, Over], Atom]) -> None:
        self.name, self._back = name, back

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Over) -> Atom | None:
        return None if known(operands[0]) is None else operands[0]

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], self._back(backward.b, cotangent, op.param))


class IsReplicated(Collective):
    """Whether all members have the same operands. Whatever binds the axis makes it a constant."""

    is_replicated, communicates = True, False

    def infer(self, operands: Sequence[Atom], param: Over) -> Type:
        return Type(BOOL)


def _summed(b: Builder, cotangent: Atom, over: Over) -> Atom:
    over = Over(over.axis, "the sum of a replicated value's gradient")
    return b.emit(LEAVE, (b.emit(PSUM, (cotangent,), over),), over)


def _divided(b: Builder, cotangent: Atom, over: Over) -> Atom:
    assert isinstance(over.axis, MeshAxis)
    return apply(b, "divide", b.emit(ENTER, (cotangent,), over), over.axis.size)


PSUM, PMAX, PMIN = Sum("psum"), Extreme("pmax"), Extreme("pmin")
ALL_GATHER, SCATTER_SUM = Gather("all_gather"), ScatterSum("psum_scatter")
ALL_TO_ALL, PERMUTE, MEMBER = AllToAll("all_to_all"), Permute("ppermute"), Member("member")
ENTER, LEAVE = Boundary("enter", _summed), Boundary("leave", _divided)
# A rank's own part of an array, going in or out.
OWN_PART: Boundary = Boundary(
    "own_part", lambda b, cotangent, over: b.emit(OWN_PART, (cotangent,), over)
)
OWN_PART.is_replicated = False
IS_REPLICATED = IsReplicated("is_replicated")


def member(b: Builder, axis: MeshAxis) -> Size:
    return as_size(b.emit(MEMBER, (), Over(axis)))


def is_over(op: Op, axis: NamedAxis | None) -> bool:
    return isinstance(op.primitive, Collective) and op.param.axis == axis


def waits(op: Op) -> bool:
    """Whether it is a collective in which members wait for each other."""
    return isinstance(op.primitive, Collective) and op.primitive.communicates


def named_axes(block: Block) -> list[NamedAxis]:
    """Those of the block's collectives, and of the members that each make its host calls."""
    found: dict[NamedAxis, None] = {}
    for op in block.walk():
        if isinstance(op.primitive, Collective):
            found[op.param.axis] = None
        found.update(dict.fromkeys(getattr(op.param, "members", ())))
    return list(found)


def communicates(block: Block) -> bool:
    return any(map(waits, block.walk()))
