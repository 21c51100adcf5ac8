"""Scalar operations applied to every element. Operands have the result's shape, or are scalars."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ...ir import (
    BOOL,
    FALSE,
    TRUE,
    Atom,
    Builder,
    Op,
    Size,
    Type,
    Var,
    as_size,
    constant,
    known,
    made_by,
)
from ..arrays import movement
from ..rules import Backward, Differentiable, Forward, Lanes, Sweep, require
from . import integers
from .formula import Formula
from .table import CHEAP, SCALAR_RULES, ScalarRule


class Elementwise(Differentiable):
    def __init__(self, name: str, rule: ScalarRule) -> None:
        self.name, self.rule = name, rule

    def infer(self, operands: Sequence[Atom], param: Any) -> Type:
        result = operands[-1].type
        for position, operand in enumerate(operands[:-1]):
            if operand.type is result:
                continue
            dtype, shape = operand.type.dtype, operand.type.shape
            is_condition = position == 0 and self.name == "select"
            require(is_condition or dtype == result.dtype, "dtypes differ", operands)
            if shape and shape != result.shape:
                require(not result.shape, "shapes differ", operands)
                result = Type(result.dtype, shape)
        return Type(BOOL, result.shape) if self.rule.gives_bool else result

    def evaluate(self, values: Sequence[Any], param: Any) -> Any:
        return np.asarray(self.rule.evaluate(*values))[()]

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Any) -> Atom | None:
        if operands[-1].type.dtype.kind == "c":
            from .complex_arithmetic import expand  # which is written with this class

            return expand(b, self.name, operands)
        if (folded := self.fold(b, operands, param)) is not None:
            return folded
        sizes = [operand for operand in operands if isinstance(operand, Size)]
        if len(sizes) == len(operands) and (simpler := integers.simplify(b, self.name, sizes)):
            return simpler
        simpler = _identity(b, self.name, operands, list(map(known, operands)))
        return simpler and movement.fill(b, simpler, self.infer(operands, param).shape)

    def fold(self, b: Builder, operands: Sequence[Atom], param: Any) -> Atom | None:
        """The result of constants, or of arrays that are full of one scalar."""
        is_constant = True
        for operand in operands:
            if operand.type.shape and movement.uniform(operand):
                plain = [movement.uniform(x) or x for x in operands]
                shape = self.infer(operands, param).shape
                return movement.fill(b, b.emit(self, plain, param), shape)
            is_constant = is_constant and known(operand) is not None
        return _folded(self, param, *operands) if is_constant else None

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        integers.bound(self.name, result, operands)

    def passes_derivative(self, position: int) -> bool:
        return position < len(self.rule.partials) and self.rule.partials[position] is not None

    def _times_slope(self, sweep: Sweep, op: Op, position: int, t: Atom) -> Atom:
        partial = self.rule.partials[position]
        assert partial is not None
        return partial(Term(sweep.b, t), _Point(sweep, op)).atom

    def push(self, forward: Forward, op: Op) -> Atom:
        b = forward.b
        parts = [
            self._times_slope(forward, op, position, tangent)
            for position, tangent in enumerate(map(forward.tangent, op.operands))
            if tangent is not None and self.passes_derivative(position)
        ]
        total = reduce(lambda x, y: apply(b, "add", x, y), parts)
        return movement.fill(b, total, forward.shape(op.result))

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        if self.name in ("multiply", "scale") and op.operands[0] == op.operands[1]:
            positions, cotangent = [0], apply(backward.b, "multiply", cotangent, 2)
        else:
            positions = [i for i in range(len(op.operands)) if self.passes_derivative(i)]
        for position in positions:
            if backward.wants(operand := op.operands[position]):
                backward.add(operand, self._times_slope(backward, op, position, cotangent))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        shape = lanes.batched(op.result).shape

        def spread(x: Atom) -> Atom:
            if x.type.shape:
                return lanes.dense(x)
            if not lanes.varies(x):
                return lanes.atom(x)
            return movement.broadcast(lanes.b, lanes.atom(x), shape, [len(shape) - 1])

        return lanes.b.emit(self, [spread(x) for x in op.operands], op.param)


@lru_cache(maxsize=4096)
def _folded(primitive: Elementwise, param: Any, *constants: Atom) -> Atom:
    with np.errstate(all="ignore"):
        value = primitive.evaluate(list(map(known, constants)), param)
        return constant(value, primitive.infer(constants, param).dtype)


class Cast(Elementwise):
    """Conversion to the dtype `param`, as `astype` does it."""

    def infer(self, operands: Sequence[Atom], param: np.dtype) -> Type:
        return Type(param, operands[0].type.shape)

    def evaluate(self, values: Sequence[Any], param: np.dtype) -> Any:
        return values[0].astype(param)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: np.dtype) -> Atom | None:
        if operands[0].type.dtype == param:
            return operands[0]
        if "c" in (param.kind, operands[0].type.dtype.kind):
            from .complex_arithmetic import convert

            return convert(b, operands[0], param)
        return super().simplify(b, operands, param)

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        source = operands[0].type.dtype
        if source == BOOL:
            result.low, result.high = 0, 1
        elif source.kind in "iu" and source.itemsize < 8:
            result.low, result.high = np.iinfo(source).min, np.iinfo(source).max

    def push(self, forward: Forward, op: Op) -> Atom:
        tangent = forward.tangent(op.operands[0])
        assert tangent is not None
        return cast(forward.b, tangent, op.param)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], cast(backward.b, cotangent, op.operands[0].type.dtype))


SCALAR_OPS = {name: Elementwise(name, rule) for name, rule in SCALAR_RULES.items()}
CAST = Cast("cast", ScalarRule(np.ndarray.astype, (lambda t, p: t,), CHEAP))


def apply(b: Builder, name: str, *operands: Any) -> Atom:
    """A scalar operation. Python numbers take the dtype of the last operand that has one."""
    given = [x for x in operands if isinstance(x, Atom)]
    if len(given) < len(operands):
        dtype = given[-1].type.dtype
        given = [x if isinstance(x, Atom) else constant(x, dtype) for x in operands]
    result = b.emit(SCALAR_OPS[name], given)
    truth = b.scope.truths.get(result)
    return result if truth is None else TRUE if truth else FALSE


def size(b: Builder, name: str, *operands: Any) -> Size:
    """`apply`, where the result is an int64 scalar."""
    return as_size(apply(b, name, *operands))


def times(b: Builder, *factors: Size) -> Size:
    """The product of lengths or strides, which is known not to overflow."""
    total = Size(1)
    for factor in factors:
        exact = integers.affine("multiply", (total, factor))
        total = size(b, "multiply", total, factor) if exact is None else exact
    return total


def cast(b: Builder, x: Atom, dtype: np.dtype) -> Atom:
    return b.emit(CAST, (x,), dtype)


def assume(b: Builder, condition: Atom, truth: bool = True) -> None:
    """Take a bool scalar's value as given for the rest of the scope."""
    if not isinstance(condition, Var):
        return
    b.scope.truths[condition] = truth
    if condition.op is None:
        return
    match condition.op.primitive.name, truth, condition.op.operands:
        case "invert", _, (x,):
            assume(b, x, not truth)
        case ("bitwise_and", True, (x, y)) | ("bitwise_or", False, (x, y)):
            assume(b, x, truth)
            assume(b, y, truth)
        case "less" | "less_equal" as name, _, (Size() as x, Size() as y):
            slack = y - x - int(name == "less")
            b.learn(slack if truth else -slack - 1)
        case ("equal", True, (Size() as x, Size() as y)) | (
            "not_equal",
            False,
            (Size() as x, Size() as y),
        ):
            b.learn(x - y)
            b.learn(y - x)


def _identity(b: Builder, name: str, operands: Sequence[Atom], values: list[Any]) -> Atom | None:
    """Rewrites that change no bit of any result."""
    x, y = operands[0], operands[-1]
    if name == "select":
        return _simple_select(b, *operands)
    if name in ("negative", "invert") and (inner := made_by(x, SCALAR_OPS[name])):
        return inner.operands[0]
    if name == "add" and (inner := made_by(y, SCALAR_OPS["negative"])):
        return apply(b, "subtract", x, inner.operands[0])
    if name == "divide" and values[1] == 1:
        return x
    if name == "power" and x.type.dtype.kind == "f" and values[1] in (0, 1, 2):
        return (constant(1, x.type.dtype), x, apply(b, "multiply", x, x))[int(values[1])]
    for value, other in zip(values, (y, x), strict=False):
        if value is None:
            continue
        if name == "scale" and np.isfinite(value):
            return apply(b, "multiply", x, y) if value else constant(0, value.dtype)
        if name == "multiply" and value == 1:
            return other
        if name in ("bitwise_and", "bitwise_or") and value.dtype == BOOL:
            return other if bool(value) == (name == "bitwise_and") else constant(value, BOOL)
    return None


def _simple_select(b: Builder, condition: Atom, x: Atom, y: Atom) -> Atom | None:
    truth = b.scope.truths.get(condition, known(condition))
    if truth is not None or x == y:
        return x if truth else y
    if y == FALSE:
        return apply(b, "bitwise_and", condition, x)
    if x == TRUE:
        return apply(b, "bitwise_or", condition, y)
    if x == FALSE and y == TRUE:
        return apply(b, "invert", condition)
    return None


class Term(Formula):
    """An atom with arithmetic syntax."""

    __slots__ = ("atom", "b")

    def __init__(self, b: Builder, atom: Atom) -> None:
        self.b, self.atom = b, atom

    def apply(self, name: str, *operands: Any) -> Term:
        plain = (x.atom if isinstance(x, Term) else x for x in operands)
        return Term(self.b, apply(self.b, name, *plain))

    def like(self, value: float) -> Term:
        return Term(self.b, constant(value, self.atom.type.dtype))


class _Point:
    """Where a partial is taken. Each value is fetched only if the partial reads it."""

    def __init__(self, sweep: Sweep, op: Op) -> None:
        self._sweep = sweep
        self._atoms = dict(zip("xy", op.operands, strict=False), out=op.result)

    def __getattr__(self, name: str) -> Term:
        return Term(self._sweep.b, self._sweep.primal(self._atoms[name]))
