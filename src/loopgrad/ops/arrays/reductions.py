"""Primitives that combine elements along axes."""

from __future__ import annotations

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...ir import Atom, Builder, CompileError, Op, Size, Type, made_by
from ..rules import Backward, Differentiable, Forward, Lanes, Sweep, require
from ..scalars.elementwise import CAST, SCALAR_OPS, apply, cast, join, split
from ..scalars.table import SCALAR_RULES
from .movement import BROADCAST, IOTA, broadcast

# A longer float32 sum is done in float64, which keeps it as accurate as NumPy's pairwise one.
SHORT_SUM = 1024


def _summed_in(x: np.ndarray) -> np.dtype:
    return np.dtype(float) if x.dtype == np.float32 and x.size > SHORT_SUM else x.dtype


def identity(combine: str, dtype: np.dtype) -> Any:
    """What reducing no elements gives."""
    if combine == "add":
        return dtype.type(0)
    if dtype.kind in "iu":
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
        return dtype.type(lowest if combine == "maximum" else highest)
    if dtype.kind == "b":
        return np.bool_(combine == "minimum")
    return dtype.type(-np.inf if combine == "maximum" else np.inf)


class Reduce(Differentiable):
    """`param` is `(combine, axes)`, where `combine` is "add", "maximum" or "minimum"."""

    name = "reduce"

    def infer(self, operands: Sequence[Atom], param: tuple) -> Type:
        x = operands[0].type
        return Type(x.dtype, tuple(n for axis, n in enumerate(x.shape) if axis not in param[1]))

    def evaluate(self, values: Sequence[Any], param: tuple) -> Any:
        (x,), (combine, axes) = values, param
        start = identity(combine, x.dtype)
        return getattr(np, combine).reduce(x, axes, _summed_in(x), initial=start).astype(x.dtype)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: tuple) -> Atom | None:
        (x,), (combine, axes) = operands, param
        if not axes:
            return x
        if x.type.dtype.kind == "c":
            if combine != "add":
                problem = f"The {combine} of a complex array is not supported."
                raise CompileError(problem, "Use its `.real` or `abs`.", b.location)
            return join(b, *(b.emit(self, (part,), param) for part in split(b, x)))
        inner = made_by(x, SCALAR_OPS["negative"])
        if inner and combine == "add" and x.type.dtype.kind == "f":
            return apply(b, "subtract", 0, b.emit(self, inner.operands, param))
        return None

    def push(self, forward: Forward, op: Op) -> Atom:
        tangent = forward.dense(op.operands[0])
        if op.param[0] != "add":
            tangent = apply(forward.b, "scale", tangent, self._shares(forward, op))
        return reduce(forward.b, "add", tangent, op.param[1])

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        spread = self._spread(backward, op, cotangent)
        if op.param[0] != "add":
            spread = apply(backward.b, "scale", spread, self._shares(backward, op))
        backward.add(op.operands[0], spread)

    def _spread(self, sweep: Sweep, op: Op, reduced: Atom) -> Atom:
        shape = sweep.shape(op.operands[0])
        kept = [axis for axis in range(len(shape)) if axis not in op.param[1]]
        return broadcast(sweep.b, reduced, shape, kept)

    def _shares(self, sweep: Sweep, op: Op) -> Atom:
        """Each element's part in the extremum: tied ones share it equally."""
        b, x = sweep.b, sweep.primal(op.operands[0])
        # Found again from this `x`: a recomputed `x` may be rounded unlike the one reduced before.
        extremum = self._spread(sweep, op, b.emit(self, (x,), op.param))
        hits = cast(b, apply(b, "equal", x, extremum), x.type.dtype)
        each = apply(b, "divide", 1, reduce(b, "add", hits, op.param[1]))
        return apply(b, "multiply", hits, self._spread(sweep, op, each))


@dataclass(frozen=True)
class Contraction:
    """Axes named by letters, as for `einsum`. Each letter is in at least two of the three.

    With `scaling`, the products are those of `scale`: zero times anything is zero.
    """

    left: str
    right: str
    out: str
    scaling: bool = False

    @property
    def summed(self) -> str:
        return "".join(letter for letter in self.left if letter not in self.out)

    def lengths(self, left: Type, right: Type) -> dict[str, Size]:
        return dict(zip(self.left + self.right, left.shape + right.shape, strict=True))

    def __str__(self) -> str:
        return f"{self.left},{self.right}->{self.out}" + " scaling" * self.scaling


class Dot(Differentiable):
    """A sum of products, described by the Contraction `param`."""

    name = "dot"

    def infer(self, operands: Sequence[Atom], param: Contraction) -> Type:
        left, right = operands[0].type, operands[1].type
        lengths = param.lengths(left, right)
        require(left.dtype == right.dtype, "dtypes differ", operands)
        require(left.shape == tuple(map(lengths.get, param.left)), "lengths differ", operands)
        return Type(left.dtype, tuple(lengths[letter] for letter in param.out))

    def evaluate(self, values: Sequence[Any], param: Contraction) -> Any:
        spelling, dtype = f"{param.left},{param.right}->{param.out}", _summed_in(values[0])
        result = np.einsum(spelling, *values, dtype=dtype).astype(values[0].dtype)
        if not (param.scaling and np.isnan(result).any()):
            return result
        letters = param.out + param.summed
        spread = [
            np.expand_dims(
                np.transpose(x, np.argsort([letters.index(letter) for letter in own])),
                [axis for axis, letter in enumerate(letters) if letter not in own],
            )
            for x, own in zip(values, (param.left, param.right), strict=True)
        ]
        products = SCALAR_RULES["scale"].evaluate(*spread)
        return products.sum(tuple(range(len(param.out), len(letters))))

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Contraction) -> Atom | None:
        if param.summed and operands[0].type.dtype.kind == "c":
            left, right = (split(b, z) for z in operands)
            xx, xy, yx, yy = (dot(b, x, y, param) for x in left for y in right)
            return join(b, apply(b, "subtract", xx, yy), apply(b, "add", xy, yx))
        shape = self.infer(operands, param).shape
        if param.summed:
            return _without_identity(b, operands, param, shape) if param.scaling else None
        spread = (
            broadcast(b, x, shape, [param.out.index(letter) for letter in own])
            for x, own in zip(operands, (param.left, param.right), strict=True)
        )
        return apply(b, "scale" if param.scaling else "multiply", *spread)

    def push(self, forward: Forward, op: Op) -> Atom:
        b, (left, right), old = forward.b, op.operands, op.param
        scaling = replace(old, scaling=True)
        parts = []
        if (tangent := forward.tangent(left)) is not None:
            parts.append(dot(b, tangent, forward.primal(right), scaling))
        if (tangent := forward.tangent(right)) is not None:
            parts.append(dot(b, forward.primal(left), tangent, scaling))
        return apply(b, "add", *parts) if len(parts) == 2 else parts[0]

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, (left, right), old = backward.b, op.operands, op.param
        if backward.wants(left):
            to_left = Contraction(old.out, old.right, old.left, True)
            backward.add(left, dot(b, cotangent, backward.primal(right), to_left))
        if backward.wants(right):
            to_right = Contraction(old.left, old.out, old.right, True)
            backward.add(right, dot(b, backward.primal(left), cotangent, to_right))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        (left, right), old = op.operands, op.param
        lane = next(x for x in reversed(string.ascii_letters) if x not in old.left + old.right)
        ours, theirs = (lane * lanes.varies(x) for x in op.operands)
        new = Contraction(old.left + ours, old.right + theirs, old.out + lane, old.scaling)
        return dot(lanes.b, lanes.atom(left), lanes.atom(right), new)


def _without_identity(
    b: Builder, operands: Sequence[Atom], param: Contraction, shape: Sequence[Size]
) -> Atom | None:
    """The unit vectors of a Jacobian make one, by which its first product only renames an axis."""
    sides = list(zip(operands, (param.left, param.right), strict=True))
    for (unit, pair), (x, own) in (sides, sides[::-1]):
        new = pair.replace(param.summed, "")
        if len(param.summed) == len(new) == 1 and new not in own and _is_identity(unit):
            axes = [param.out.index(letter) for letter in own.replace(param.summed, new)]
            return broadcast(b, x, tuple(shape), axes)
    return None


def _is_identity(x: Atom) -> bool:
    converted = made_by(x, CAST)
    test = converted and made_by(converted.operands[0], SCALAR_OPS["equal"])
    spread = [op for y in (test.operands if test else ()) if (op := made_by(y, BROADCAST))]
    if sorted(op.param for op in spread) != [(0,), (1,)]:
        return False
    rows, columns = (op.operands[0] for op in spread)
    return rows == columns and made_by(rows, IOTA) is not None


REDUCE, DOT = Reduce(), Dot()


def reduce(b: Builder, combine: str, x: Atom, axes: Iterable[int] | None = None) -> Atom:
    chosen = range(x.type.rank) if axes is None else sorted(axes)
    return b.emit(REDUCE, (x,), (combine, tuple(chosen)))


def dot(b: Builder, left: Atom, right: Atom, contraction: Contraction) -> Atom:
    return b.emit(DOT, (left, right), contraction)
