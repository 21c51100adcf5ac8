"""Regions that stay whole until every transformation has run, and what they expand to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..ir import Atom, Block, Builder, Op, Primitive, Size, Type, Var, as_size
from .control import length_variable
from .rules import Backward, Differentiable, Linear, require


class Call(Primitive):
    """The results of the first region, run on the operands. Other regions are derivative rules.

    The results are the lengths that only the region knows, `param` of them, and then its own.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def verify(self, op: Op) -> None:
        body = op.regions[0]
        require(len(body.params) == len(op.operands), "counts differ", op.operands)
        require(len(body.results) == len(op.results), "counts differ", body.results)


# Several of these have one region between them. See Note [Calls] in transforms/calls.
SHARED = Call("shared")
# The region is run again going backward, in place of saving its values.
CHECKPOINT = Call("checkpoint")
# Second region: `*operands, *tangents -> *results, *tangents`, for the floating ones.
CUSTOM_JVP = Call("custom_jvp")
# Second region: `*operands -> *results, *residuals`.
# Third region: `*residuals, *cotangents -> *cotangents`, for the floating ones.
CUSTOM_VJP = Call("custom_vjp")
# Last region: `x, is_transposed -> y`, a linear map or its transpose, between arrays of one type.
# It is its own derivative by `x`, and what it closes over is constant.
LINEAR = Call("linear")


def inner_lengths(block: Block, values: Sequence[Atom]) -> list[Size]:
    """The lengths of these values of the block that mean nothing outside it, each once."""
    inner = set(block.defined())
    sizes = dict.fromkeys(size for x in values for size in x.type.shape)
    return [size for size in sizes if any(var in inner for var, _ in size.terms)]


def seen_from_outside(block: Block, values: Sequence[Atom]) -> tuple[list[Size], list[Var]]:
    """The values' inner lengths, and new variables for first those and then the values."""
    lengths = {size: length_variable() for size in inner_lengths(block, values)}
    outer = [
        Var(Type(x.type.dtype, tuple(lengths[n].size if n in lengths else n for n in x.type.shape)))
        for x in values
    ]
    return list(lengths), [*lengths.values(), *outer]


def call(b: Builder, primitive: Call, operands: Sequence[Atom], *regions: Block) -> list[Atom]:
    body, *rules = regions
    lengths, results = seen_from_outside(body, body.results)
    body = Block(body.params, body.ops, (*lengths, *body.results))
    b.append(primitive, operands, results, len(lengths), (body, *rules))
    return [result.atom for result in results[len(lengths) :]]


class Map(Primitive):
    """`count`: the region's results for each lane from 0 to `count`. Lanes are independent.

    Results are stacked, but for the last `param` of them, whose shapes may differ by lane. Each of
    those gives two results: a length, and a vector of that length with the lanes' elements in turn.
    """

    name = "map"

    def verify(self, op: Op) -> None:
        rows = op.regions[0].results
        for result, row in zip(op.results, rows[: len(rows) - op.param], strict=False):
            stacked = Type(row.type.dtype, (as_size(op.operands[0]), *row.type.shape))
            require(result.type == stacked, "the result is no stack of lanes", [result, row])


class Barrier(Linear):
    """Its operand, but not recognised as such, so that recomputing from it is not undone."""

    name = "barrier"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return operands[0].type

    def evaluate(self, values: Sequence[Any], param: None) -> Any:
        return values[0]

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], cotangent)


class Graft(Differentiable):
    """Steers one reverse-mode transformation, and is gone after it.

    Its value is its first operand. Its cotangent goes to its second, if it has one.
    """

    name = "graft"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return operands[0].type

    def passes_derivative(self, position: int) -> bool:
        return position == 1

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[1], cotangent)


class Pullback(Primitive):
    """`*values, *residuals, *inputs`: the values. Their cotangents go through the region, which is
    the third of a `custom_vjp`, to the inputs. Like a graft, it is gone after one transformation.
    """

    name = "pullback"

    def verify(self, op: Op) -> None:
        for result, value in zip(op.results, op.operands, strict=False):
            require(result.type == value.type, "types differ", [result, value])


def map_lanes(b: Builder, count: Size, body: Block, ragged: int = 0) -> list[Atom]:
    """One array for each of the body's results."""
    split = len(body.results) - ragged
    stacks = [Var(Type(x.type.dtype, (count, *x.type.shape))) for x in body.results[:split]]
    lengths = {length_variable(): x.type.dtype for x in body.results[split:]}
    vectors = [Var(Type(dtype, (length.size,))) for length, dtype in lengths.items()]
    b.append(MAP, (count,), (*stacks, *lengths, *vectors), ragged, (body,))
    return [*stacks, *vectors]


MAP, BARRIER, GRAFT, PULLBACK = Map(), Barrier(), Graft(), Pullback()
