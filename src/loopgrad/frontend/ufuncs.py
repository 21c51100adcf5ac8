"""NumPy's ufuncs. NumPy itself is asked for their result types."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..ir import BOOL, FLOAT32, INT, Atom, known
from ..ops import Term
from . import memory
from .branches import each_case
from .conversion import (
    as_array,
    as_atom,
    as_bool,
    broadcast_into,
    broadcast_together,
    is_sequence,
    supported,
    weak_dtype,
)
from .trace import Trace
from .values import Array, Value, is_number, is_static


def _truth(x: Term) -> Term:
    return Term(x.b, as_bool(x.b, x.atom))


def _is_float(x: Term) -> bool:
    return x.atom.type.dtype.kind == "f"


def _never(x: Term) -> Term:
    return x.not_equal(x)


def _logaddexp(x: Term, y: Term) -> Term:
    # Equal infinities would give a gap of NaN. The slopes at a tie are those of the general form.
    gap = (x.equal(y) & x.absolute().equal(math.inf)).select(x.like(0), x - y)
    x_leads = x.like(0).less(gap)
    return x_leads.select(x, y) + x_leads.select(-gap, gap).exp().log1p()


def _unless_integer(name: str) -> Callable[[Term], Term]:
    return lambda x: x.apply(name, x) if _is_float(x) else x


# The ufuncs that are not simply the scalar operation of the same name.
_COMPOSED: dict[str, Callable[..., Term]] = {
    "greater": lambda x, y: y.less(x),
    "greater_equal": lambda x, y: y.less_equal(x),
    "logical_and": lambda x, y: _truth(x) & _truth(y),
    "logical_or": lambda x, y: _truth(x) | _truth(y),
    "logical_xor": lambda x, y: _truth(x).bitwise_xor(_truth(y)),
    "logical_not": lambda x: ~_truth(x),
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x * x,
    "fabs": lambda x: x.absolute(),
    "float_power": lambda x, y: x.power(y),
    "isnan": _never,
    "isinf": lambda x: x.absolute().equal(math.inf) if _is_float(x) else _never(x),
    "isfinite": lambda x: x.absolute().less(math.inf) if _is_float(x) else x.equal(x),
    "fmax": lambda x, y: _never(x).select(y, _never(y).select(x, x.maximum(y))),
    "fmin": lambda x, y: _never(x).select(y, _never(y).select(x, x.minimum(y))),
    "logaddexp": _logaddexp,
    "heaviside": lambda x, y: x.equal(0).select(y, x.sign().maximum(0)),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
    **{name: _unless_integer(name) for name in ("floor", "ceil", "trunc")},
}
# These take the parts of their one operand.
_ON_COMPLEX: dict[str, Callable[[Term, Term], Term]] = {
    "conjugate": lambda x, y: Term(x.b, ops.join(x.b, x.atom, (-y).atom)),
    "isinf": lambda x, y: _COMPOSED["isinf"](x) | _COMPOSED["isinf"](y),
    "isfinite": lambda x, y: _COMPOSED["isfinite"](x) & _COMPOSED["isfinite"](y),
}
_ON_BOOLS = {"add": "bitwise_or", "multiply": "bitwise_and", "absolute": "positive"}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}


def is_known(ufunc: np.ufunc) -> bool:
    name = ufunc.__name__
    is_ours = name in _COMPOSED or name in ops.SCALAR_OPS or name == "reciprocal"
    return is_ours and ufunc is getattr(np, name, None)


def call_ufunc(cx: Trace, ufunc: np.ufunc, args: tuple, kwargs: dict[str, Value]) -> Value:
    if not ufunc.nin <= len(args) <= ufunc.nin + 1:
        cx.fail(TypeError, f"{ufunc.__name__}() takes {ufunc.nin} arguments")
    out = args[ufunc.nin] if len(args) > ufunc.nin else kwargs.get("out")
    if kwargs.keys() - {"out", "dtype"} or not isinstance(out, Array | None):
        cx.refuse(
            "Ufuncs take only `out=array` and `dtype` in compiled code.", "Leave out the rest."
        )

    def run(*operands: Value) -> Value:
        return apply_ufunc(cx, ufunc, operands, out, kwargs.get("dtype"))

    return each_case(cx, run, *args[: ufunc.nin])


def apply_ufunc(
    cx: Trace,
    ufunc: np.ufunc,
    operands: Sequence[Value],
    out: Array | None = None,
    dtype: Any = None,
) -> Value:
    if out is None and all(is_number(x) and is_static(x) for x in operands):
        result = cx.run_now(ufunc, *operands, dtype=dtype)
        supported(cx, np.asarray(result).dtype)
        return result
    operands = [as_array(cx, x) if is_sequence(x) else x for x in operands]
    given = tuple(weak_dtype(cx, x) for x in operands)
    signature = {} if dtype is None else {"signature": (*[None] * ufunc.nin, supported(cx, dtype))}
    *dtypes, gives = cx.run_now(ufunc.resolve_dtypes, (*given, out and out.dtype), **signature)
    if gives == BOOL:  # `np.isnan` of an int8, say, which NumPy works out in float16
        dtypes = [FLOAT32 if dtype == np.float16 else dtype for dtype in dtypes]
    if (
        ufunc in _COMPARISONS
        and (int in given or dtypes[0] != dtypes[1])
        and dtypes[0].kind not in "fc"
    ):
        value = _compare_integers(cx, ufunc, operands)
    else:
        atoms = [as_atom(cx, x, supported(cx, d)) for x, d in zip(operands, dtypes, strict=True)]
        value = compute(cx, ufunc.__name__, *broadcast_together(cx, atoms))
    if out is None:
        return memory.result(cx, value, *operands)
    if value.type.rank > len(out.shape):
        cx.fail(ValueError, "non-broadcastable output operand: it has fewer axes than the result")
    memory.write(cx, out, broadcast_into(cx, ops.cast(cx.b, value, out.dtype), out.shape))
    return out


def compute(cx: Trace, name: str, *atoms: Atom) -> Atom:
    """The ufunc `name`, on operands of one dtype and one shape."""
    terms = [Term(cx.b, atom) for atom in atoms]
    if atoms[0].type.dtype == BOOL:
        name = _ON_BOOLS.get(name, name)
    if atoms[0].type.dtype.kind == "c" and name in _ON_COMPLEX:
        return _ON_COMPLEX[name](*(Term(cx.b, part) for part in ops.split(cx.b, atoms[0]))).atom
    if name == "power":
        return _power(cx, *terms).atom
    if name == "reciprocal":
        if atoms[0].type.dtype.kind not in "fc":
            cx.refuse("`np.reciprocal` of integers is not supported.", "Write `1 / x` or `1 // x`.")
        return (1 / terms[0]).atom
    return (_COMPOSED[name](*terms) if name in _COMPOSED else terms[0].apply(name, *terms)).atom


def _power(cx: Trace, x: Term, y: Term) -> Term:
    if x.atom.type.dtype.kind == "i":
        allowed = ops.reduce(cx.b, "minimum", y.like(0).less_equal(y).atom)
        cx.require(allowed, ValueError, "Integers to negative integer powers are not allowed.")
    if _is_float(x) and known(y.atom) == 0.5:
        # NumPy takes the root of an array, and calls C's `pow` on a scalar.
        return x.sqrt() if x.atom.type.shape else x.equal(-math.inf).select(math.inf, x.sqrt() + 0)
    return x.power(y)


def _compare_integers(cx: Trace, ufunc: np.ufunc, operands: Sequence[Value]) -> Atom:
    """Integers of unlike types compare by their exact values."""
    b, name = cx.b, ufunc.__name__
    atoms = [
        as_atom(cx, x, np.dtype(np.uint64) if type(x) is int and x >= 2**63 else None)
        for x in operands
    ]
    atoms = broadcast_together(cx, atoms)
    bits = [ops.cast(b, atom, INT) for atom in atoms]
    plain = compute(cx, name, *bits)
    unsigned = [atom.type.dtype == np.uint64 for atom in atoms]
    if not any(unsigned):
        return plain
    if all(unsigned):
        return compute(cx, name, *atoms)
    is_huge = ops.apply(b, "less", bits[unsigned.index(True)], 0)
    return ops.apply(b, "select", is_huge, as_atom(cx, bool(ufunc(*map(int, unsigned)))), plain)
