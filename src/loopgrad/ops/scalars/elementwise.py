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
    CompileError,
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
from ..rules import Backward, Differentiable, Forward, Lanes, Linear, Sweep, require
from . import integers
from .complex_arithmetic import COMPLEX_RULES, Pair, Real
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
            return _expand(b, self.name, operands)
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


class Cast(Linear, Elementwise):
    """Conversion to the dtype `param`, as `astype` does it."""

    def infer(self, operands: Sequence[Atom], param: np.dtype) -> Type:
        return Type(param, operands[0].type.shape)

    def evaluate(self, values: Sequence[Any], param: np.dtype) -> Any:
        return values[0].astype(param)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: np.dtype) -> Atom | None:
        if operands[0].type.dtype == param:
            return operands[0]
        if "c" in (param.kind, operands[0].type.dtype.kind):
            return _convert(b, operands[0], param)
        return super().simplify(b, operands, param)

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        source = operands[0].type.dtype
        if source == BOOL:
            result.low, result.high = 0, 1
        elif source.kind in "iu" and source.itemsize < 8:
            result.low, result.high = np.iinfo(source).min, np.iinfo(source).max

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


class Term(Real):
    """An atom with arithmetic syntax."""

    __slots__ = ("atom", "b")

    def __init__(self, b: Builder, atom: Atom) -> None:
        self.b, self.atom = b, atom

    def apply(self, name: str, *operands: Any) -> Term:
        plain = (x.atom if isinstance(x, Term) else x for x in operands)
        return Term(self.b, apply(self.b, name, *plain))

    def like(self, value: float) -> Term:
        return Term(self.b, constant(value, self.atom.type.dtype))

    def cast(self, dtype: np.dtype) -> Term:
        return Term(self.b, cast(self.b, self.atom, dtype))


class _Point:
    """Where a partial is taken. Each value is fetched only if the partial reads it."""

    def __init__(self, sweep: Sweep, op: Op) -> None:
        self._sweep = sweep
        self._atoms = dict(zip("xy", op.operands, strict=False), out=op.result)

    def __getattr__(self, name: str) -> Term:
        return Term(self._sweep.b, self._sweep.primal(self._atoms[name]))


# Note [Complex numbers]
# Arithmetic on complex values is expanded into real arithmetic as it is built, so the primitives
# below and those that only move elements are all that ever see one. As under JAX, the cotangent of
# `x + iy` is `dx - i dy`.


class _Structural(Elementwise):
    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        return self.fold(b, operands, param)

    def passes_derivative(self, position: int) -> bool:
        return True


class Complex(_Structural):
    """`x, y`: the complex number with these parts."""

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        part = super().infer(operands, param)
        return Type(np.dtype(f"c{2 * part.dtype.itemsize}"), part.shape)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        x, y = made_by(operands[0], REAL), made_by(operands[1], IMAG)
        is_whole = x and y and x.operands == y.operands
        return x.operands[0] if x and is_whole else super().simplify(b, operands, param)

    def push(self, forward: Forward, op: Op) -> Atom:
        zero = constant(0, op.operands[0].type.dtype)
        tangent = join(forward.b, *(forward.tangent(x) or zero for x in op.operands))
        return movement.fill(forward.b, tangent, forward.shape(op.result))

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        x, y = split(backward.b, cotangent)
        backward.add(op.operands[0], x)
        backward.add(op.operands[1], apply(backward.b, "negative", y))


class Part(Linear, _Structural):
    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return Type(part_dtype(operands[0].type.dtype), operands[0].type.shape)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        if whole := made_by(operands[0], COMPLEX):
            return movement.fill(b, whole.operands[self is IMAG], operands[0].type.shape)
        return super().simplify(b, operands, param)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, zero = backward.b, constant(0, cotangent.type.dtype)
        parts = (cotangent, zero) if self is REAL else (zero, apply(b, "negative", cotangent))
        backward.add(op.operands[0], join(b, *parts))


def _from_parts(x: Any, y: Any) -> Any:
    z = np.empty(np.broadcast(x, y).shape, np.result_type(x, np.complex64))
    z.real, z.imag = x, y
    return z


COMPLEX = Complex("complex", ScalarRule(_from_parts))
REAL, IMAG = Part("real", ScalarRule(np.real)), Part("imag", ScalarRule(np.imag))


def part_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"f{dtype.itemsize // 2}")


def join(b: Builder, x: Atom, y: Atom) -> Atom:
    return b.emit(COMPLEX, (x, y))


def split(b: Builder, z: Atom) -> tuple[Atom, Atom]:
    return b.emit(REAL, (z,)), b.emit(IMAG, (z,))


def real_parts(b: Builder, x: Atom) -> Sequence[Atom]:
    """Two for a complex value, and else itself."""
    return split(b, x) if x.type.dtype.kind == "c" else (x,)


def _expand(b: Builder, name: str, operands: Sequence[Atom]) -> Atom:
    """The scalar operation `name`, on operands of which some are complex."""
    if name not in COMPLEX_RULES:
        problem = f"`{name}` of complex numbers is not supported."
        raise CompileError(problem, "Use `.real` or `abs`.", b.location)

    def unpacked(x: Atom) -> Any:
        is_complex = x.type.dtype.kind == "c"
        return Pair(*(Term(b, part) for part in split(b, x))) if is_complex else Term(b, x)

    result = COMPLEX_RULES[name](*map(unpacked, operands))
    atom = join(b, result.x.atom, result.y.atom) if isinstance(result, Pair) else result.atom
    return movement.fill(b, atom, max((x.type.shape for x in operands), key=len))


def _convert(b: Builder, x: Atom, dtype: np.dtype) -> Atom:
    """A cast from or to a complex dtype."""
    if x.type.dtype.kind != "c":
        part = part_dtype(dtype)
        return join(b, cast(b, x, part), constant(0, part))
    if dtype == BOOL:
        return _expand(b, "not_equal", (x, constant(0, x.type.dtype)))
    parts = split(b, x)
    if dtype.kind == "c":
        return join(b, *(cast(b, part, part_dtype(dtype)) for part in parts))
    return cast(b, parts[0], dtype)
