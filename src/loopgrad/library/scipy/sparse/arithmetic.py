"""Operators on sparse matrices, and functions of their entries."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.operators.ufuncs import compute
from ....frontend.state import Trace
from ....frontend.values import Array, Instance, Value, is_number, kind_of
from ....ir import CompileError
from ...arguments import dtype_argument
from . import plans
from .making import eye, from_dense, known, sparse_operand
from .methods import FAMILIES, function, method
from .moving import Plan, canonical, converted, dense, operand, sample, trial
from .patterns import NO_GUISE, format_of
from .products import in_family, product, toarray
from .storage import (
    LeftToScipy,
    Stored,
    as_value,
    dtype_of,
    fields_of,
    is_sparse,
    is_table,
    parts,
    renewed,
    stored,
)

_UFUNCS = """arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh
sqrt tan tanh trunc"""


def is_scalar(x: Value) -> bool:
    return is_number(x) or (isinstance(x, Array) and not x.shape)


# One matrix.


def mapped(
    cx: Trace, a: Stored, real: Any, formula: Any, *numbers: Value, is_linear: bool = True
) -> Value:
    """`real(a, *numbers)`, whose entries are `formula(a.data, *numbers)`."""
    small = [x.dtype.type(1) if isinstance(x, Array) else sample(x) for x in numbers]
    like = trial(real, sample(a), *small)
    a = a if like.format == a.format else converted(cx, a, like.format)
    a = a if is_linear else canonical(cx, a)
    data = as_atom(cx, cx.call(formula, a.data, *numbers), like.dtype)
    return as_value(cx, renewed(cx, a, memory.new_array(cx, data)))


def _entrywise(name: str, formula: Any, is_linear: bool, cx: Trace, matrix: Value) -> Value:
    return mapped(cx, stored(cx, matrix), operator.methodcaller(name), formula, is_linear=is_linear)


method("__neg__")(partial(_entrywise, "__neg__", np.negative, True))
method("copy")(partial(_entrywise, "copy", np.copy, True))
method("conj", "conjugate")(partial(_entrywise, "conj", np.conj, True))
method("__abs__")(partial(_entrywise, "__abs__", np.absolute, False))
for _name in _UFUNCS.split():
    method(_name)(partial(_entrywise, _name, getattr(np, _name), False))


@method("astype")
def astype(
    cx: Trace, matrix: Value, dtype: Value, casting: Value = "unsafe", copy: Value = True
) -> Value:
    a, dtype = stored(cx, matrix), dtype_argument(cx, dtype)
    like = trial(sample(a).astype, dtype, known(casting))
    if like.dtype == a.data.dtype:
        return as_value(cx, renewed(cx, a)) if known(copy) else matrix
    cast = memory.new_array(cx, as_atom(cx, a.data, like.dtype))
    return as_value(cx, canonical(cx, renewed(cx, a, cast)))


def _power(data: Any, n: Any) -> Any:
    if n == 0:
        raise NotImplementedError("zero power is not supported as it would densify the matrix")
    return data**n


@method("power")
@method("__pow__", families=FAMILIES[1:])
def power(cx: Trace, matrix: Value, n: Value) -> Value:
    if not is_scalar(n):
        raise LeftToScipy
    return mapped(cx, stored(cx, matrix), lambda x, n: x.power(n), _power, n, is_linear=False)


@method("__pow__", families=FAMILIES[:1])
def matrix_power(cx: Trace, matrix: Value, power: Value) -> Value:
    count = cx.settle(as_atom(cx, power)) if kind_of(power) is int else None
    if count is None or count < 1:
        raise LeftToScipy
    if count == 1:
        return cx.call(cx.attribute(matrix, "copy"))
    half = matrix_power(cx, matrix, int(count) // 2)
    return matmul(cx, matmul(cx, matrix, half) if count % 2 else half, half)


def _scaled(cx: Trace, matrix: Value, factor: Value) -> Value:
    return mapped(cx, stored(cx, matrix), operator.mul, np.multiply, factor)


def _divided(data: Any, divisor: Any) -> Any:
    return data.astype(np.result_type(data, np.float64)) * (1 / divisor)


@method("__truediv__")
def divide(cx: Trace, matrix: Value, other: Value) -> Value:
    if is_scalar(other):
        return mapped(cx, stored(cx, matrix), operator.truediv, _divided, other)
    return multiply(cx, matrix, cx.call(np.divide, 1, dense(cx, other).data))


def _scale(data: Any, factor: Any, is_divisor: Any) -> None:
    data *= 1.0 / factor if is_divisor else factor


def _in_place(is_divisor: bool, cx: Trace, matrix: Instance, other: Value) -> Value:
    if not is_scalar(other):
        return NotImplemented
    if is_table(matrix):
        return _become(cx, matrix, (divide if is_divisor else _scaled)(cx, matrix, other))
    cx.call(_scale, stored(cx, matrix).data, other, is_divisor)
    return matrix


method("__imul__")(partial(_in_place, False))
method("__itruediv__")(partial(_in_place, True))


def _become(cx: Trace, table: Instance, value: Value) -> Value:
    """It keeps its class and its dtype."""
    kind = table.kind
    new = stored(cx, value) if is_sparse(value) else from_dense(cx, kind, value)
    new = new if new.layout == "coo" else converted(cx, new, "coo")
    data: Any = cx.call(np.array, new.data, dtype_of(cx, table))
    containers.store(cx, table, fields_of(cx, new._replace(kind=kind, data=data)))
    return table


def _accumulate(name: str, cx: Trace, matrix: Any, other: Value) -> Value:
    """Only a LIL matrix changes itself."""
    if format_of(kind_of(matrix)) != "lil":
        return NotImplemented
    if not isinstance(matrix, Instance):
        raise LeftToScipy
    return _become(cx, matrix, _sum(name, False, cx, matrix, other))


method("__iadd__")(partial(_accumulate, "add"))
method("__isub__")(partial(_accumulate, "subtract"))


# Two matrices, entry by entry.


def _has_guise(*operands: Stored) -> bool:
    return any(x.guise != NO_GUISE for x in operands)


def _combined(cx: Trace, name: str, plan: Plan) -> Any:
    first, second = (x.data for x in plan.operands)
    sides = plan.moved([first, None], plan.dtype), plan.moved([None, second], plan.dtype)
    return compute(cx, name, *sides)


def _require_zero(number: Any) -> None:
    if number != 0:
        raise NotImplementedError("adding a nonzero scalar to a sparse array is not supported")


def _with_dense(combine: Any, own: Any, other: Any, is_reflected: Any) -> Any:
    other = np.broadcast_to(other, own.shape)
    return combine(other, own) if is_reflected else combine(own, other)


def _sum(name: str, is_reflected: bool, cx: Trace, matrix: Value, other: Value) -> Value:
    combine = operator.add if name == "add" else operator.sub
    if is_scalar(other) and format_of(kind_of(matrix)) != "dok":
        cx.call(_require_zero, other)
        is_negated = is_reflected and name == "subtract"
        return cx.call(cx.attribute(matrix, "__neg__" if is_negated else "copy"))
    if not is_sparse(other):
        if kind_of(other) not in (np.ndarray, np.matrix):
            raise LeftToScipy
        given = toarray(cx, matrix), dense(cx, other).data
        found = cx.call(_with_dense, combine, *given, is_reflected)
        return in_family(cx, other if kind_of(other) is np.matrix else matrix, found)
    both = [stored(cx, matrix), stored(cx, other)][:: -1 if is_reflected else 1]
    like, planner = trial(combine, *sample(tuple(both))), partial(plans.pairs, 1j)
    plan = Plan(
        cx, planner, partial(_union, combine), both, like, (), both[0].shape, _has_guise(*both)
    )
    if name == "add":
        return as_value(cx, plan.result(plan.moved([x.data for x in both], like.dtype), True))
    return as_value(cx, plan.result(_combined(cx, name, plan), True))


def _union(combine: Any, first: Any, second: Any) -> Any:
    """The pattern that `combine` gives, with no tag negated."""
    if combine is operator.sub:
        second = second * -1
    return combine(first, second)


for _name, _own in (("add", "add"), ("subtract", "sub")):
    method(f"__{_own}__")(partial(_sum, _name, False))
    method(f"__r{_own}__")(partial(_sum, _name, _name != "add"))


def _multiply(first: Any, second: Any) -> Any:
    return first.multiply(second)


def _require_finite(data: Any, paired: Any, shape: Any, other_shape: Any) -> None:
    """SciPy multiplies an entry that has no partner by zero, and keeps the result if it is NaN."""
    if shape == other_shape and not np.isfinite(data).all():
        is_sound = np.isfinite(data).ravel()
        is_sound[paired] = True
        if not is_sound.all():
            raise CompileError(
                "A sparse matrix has an infinite or NaN entry where its other factor has none.",
                "Remove those entries, or multiply dense arrays.",
            )


@method("multiply")
@method("__mul__", "__rmul__", families=FAMILIES[1:])
def multiply(cx: Trace, matrix: Value, other: Value) -> Value:
    if is_scalar(other):
        return _scaled(cx, matrix, other)
    both = stored(cx, matrix), operand(cx, other)
    like, planner = trial(_multiply, *sample(both)), partial(plans.pairs, 1)
    shape: Any = cx.call(np.broadcast_shapes, both[0].shape, both[1].shape)
    plan = Plan(cx, planner, _multiply, both, like, (), shape, _has_guise(*both))
    if is_sparse(other):
        for x, (_, sources) in zip(both, plan.routes, strict=True):
            cx.call(
                _require_finite, x.data, memory.new_array(cx, sources), both[0].shape, both[1].shape
            )
    return as_value(cx, plan.result(_combined(cx, "multiply", plan), is_sparse(other)))


@function("kron")
def kron(cx: Trace, real: Any, A: Value, B: Value, format: Value = None) -> Value:
    both = sparse_operand(cx, A), sparse_operand(cx, B)
    if len(both[0].shape + both[1].shape) != 4:
        raise LeftToScipy
    like, planner = trial(real, *sample(both), known(format)), partial(plans.pairs, 1)
    shape = [cx.call(operator.mul, m, n) for m, n in zip(both[0].shape, both[1].shape, strict=True)]
    plan = Plan(cx, planner, real, both, like, (format,), shape, format is None)
    return as_value(cx, plan.result(_combined(cx, "multiply", plan)))


@function("kronsum")
def kronsum(cx: Trace, real: Any, A: Value, B: Value, format: Value = None) -> Value:
    from scipy import sparse

    a, b = sparse_operand(cx, A), sparse_operand(cx, B)
    like = trial(real, *sample((a, b)), known(format))
    unit = sparse.eye_array if isinstance(like, sparse.sparray) else sparse.eye
    left = kron(cx, sparse.kron, eye(cx, unit, b.shape[0], dtype=like.dtype), A, "coo")
    right = kron(cx, sparse.kron, B, eye(cx, unit, a.shape[0], dtype=like.dtype), "coo")
    return as_value(cx, converted(cx, stored(cx, _sum("add", False, cx, left, right)), format))  # type: ignore[arg-type]


# Matrix products.


def _from_left(matrix: Any, x: Any) -> Any:
    return product(matrix, x.T.copy(), True).T


def _with_array(cx: Trace, matrix: Value, other: Value, is_reflected: bool) -> Value:
    x, own = dense(cx, other).data, cx.call(parts, matrix)
    if len(x.shape) not in (1, 2) or (is_reflected and len(own[1]) == 1):  # type: ignore[index, arg-type]
        raise LeftToScipy
    found = cx.call(_from_left, own, x) if is_reflected else cx.call(product, own, x, False)
    return in_family(cx, matrix, found) if kind_of(other) is np.matrix else found


@method("__matmul__")
def matmul(cx: Trace, matrix: Value, other: Value) -> Value:
    if not is_sparse(other):
        return _with_array(cx, matrix, other, False)
    a, b = both = stored(cx, matrix), stored(cx, other)
    if len(a.shape + b.shape) != 4:
        raise LeftToScipy
    like, shape = trial(operator.matmul, *sample(both)), (a.shape[0], b.shape[1])
    plan = Plan(cx, plans.products, operator.matmul, both, like, (), shape, _has_guise(a, b))
    ((targets, *sources),) = plan.routes
    factors = (plan.gathered(x.data, own, like.dtype) for x, own in zip(both, sources, strict=True))
    terms = compute(cx, "multiply", *factors)
    return as_value(cx, plan.result(plan.summed([(targets, terms)], like.dtype), True))


@method("__rmatmul__")
def rmatmul(cx: Trace, matrix: Value, other: Value) -> Value:
    return _with_array(cx, matrix, other, True)


@method("dot")
@method("__mul__", families=FAMILIES[:1])
def dot(cx: Trace, matrix: Value, other: Value) -> Value:
    return (_scaled if is_scalar(other) else matmul)(cx, matrix, other)


@method("__rmul__", families=FAMILIES[:1])
def rdot(cx: Trace, matrix: Value, other: Value) -> Value:
    return (_scaled if is_scalar(other) else rmatmul)(cx, matrix, other)
