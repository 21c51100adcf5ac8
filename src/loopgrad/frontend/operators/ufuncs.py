"""NumPy's ufuncs. NumPy itself is asked for their result types."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import BOOL, FLOAT, FLOAT32, INT, TRUE, Atom, constant, known
from ...ops import Term
from ..arrays import memory
from ..arrays.broadcasting import broadcast_into, broadcast_together
from ..arrays.conversion import (
    as_array,
    as_atom,
    as_bool,
    dtype_of,
    is_sequence,
    supported,
    weak_dtype,
)
from ..control.branches import each_case
from ..state import Trace
from ..values import Array, Value, is_number, is_static
from . import traps

# Computes a ufunc's results from operands of the dtypes that it takes, and of one shape or none.
Kernel = Callable[[Trace, Sequence[Atom]], list[Atom]]


def _truth(x: Term) -> Term:
    return Term(x.b, as_bool(x.b, x.atom))


def _is_float(x: Term) -> bool:
    return x.atom.type.dtype.kind == "f"


def _never(x: Term) -> Term:
    return x.not_equal(x)


def _logaddexp(x: Term, y: Term, log_of_base: float = 1.0) -> Term:
    # Equal infinities would give a gap of NaN. The slopes at a tie are those of the general form.
    gap = (x.equal(y) & x.absolute().equal(math.inf)).select(x.like(0), x - y)
    x_leads = x.like(0).less(gap)
    lag = x_leads.select(-gap, gap)
    ratio = lag.exp() if log_of_base == 1 else lag.exp2()
    return x_leads.select(x, y) + ratio.log1p() / log_of_base


def _reciprocal(x: Term) -> Term:
    dtype = x.atom.type.dtype
    if dtype.kind == "c":
        with np.errstate(all="ignore"):  # Releases of NumPy differ in this.
            return x.equal(0).select(complex(np.reciprocal(0j)), 1 / x)
    if dtype.kind == "f":
        return 1 / x
    return Term(x.b, ops.cast(x.b, (1 / Term(x.b, ops.cast(x.b, x.atom, FLOAT))).atom, dtype))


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
    "fmax": lambda x, y: _never(y).select(x, _never(x).select(y, x.maximum(y))),
    "fmin": lambda x, y: _never(y).select(x, _never(x).select(y, x.minimum(y))),
    "logaddexp": _logaddexp,
    "logaddexp2": lambda x, y: _logaddexp(x, y, math.log(2)),
    "reciprocal": _reciprocal,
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
    is_ours = name in _COMPOSED or name in ops.SCALAR_OPS
    return is_ours and ufunc is getattr(np, name, None)


def call_ufunc(
    cx: Trace, ufunc: np.ufunc, args: tuple, kwargs: dict[str, Value], kernel: Kernel | None = None
) -> Value:
    name, outs = ufunc.__name__, args[ufunc.nin :]
    if not ufunc.nin <= len(args) <= ufunc.nargs:
        cx.fail(TypeError, f"{name}() takes from {ufunc.nin} to {ufunc.nargs} positional arguments")
    if "signature" in kwargs or kwargs.get("order", "K") != "K":
        cx.refuse("Ufuncs take no `signature` or `order` in compiled code.", "Leave them out.")
    for keyword in kwargs.keys() - {"out", "where", "dtype", "casting", "order", "subok"}:
        cx.fail(TypeError, f"{name}() got an unexpected keyword argument '{keyword}'")
    if (out := kwargs.get("out")) is not None:
        if outs or not (isinstance(out, tuple) or ufunc.nout == 1):
            cx.fail(TypeError, "'out' must be given once, with an array for each output")
        outs = out if isinstance(out, tuple) else (out,)
        if len(outs) != ufunc.nout:
            cx.fail(ValueError, "The 'out' tuple must have exactly one entry per ufunc output")
    options = {key: kwargs[key] for key in ("where", "dtype", "casting") if key in kwargs}

    def run(*values: Value) -> Value:
        results = _results(cx, ufunc, values[: ufunc.nin], values[ufunc.nin :], kernel, **options)
        return results if ufunc.nout > 1 else results[0]

    return each_case(cx, run, *args[: ufunc.nin], *outs, *[None] * (ufunc.nout - len(outs)))


def apply_ufunc(
    cx: Trace,
    ufunc: np.ufunc,
    operands: Sequence[Value],
    out: Array | None = None,
    dtype: Any = None,
) -> Value:
    return _results(cx, ufunc, operands, (out,), dtype=dtype)[0]


def _results(
    cx: Trace,
    ufunc: np.ufunc,
    operands: Sequence[Value],
    targets: Sequence[Value],
    kernel: Kernel | None = None,
    where: Value = True,
    dtype: Any = None,
    casting: Value = "same_kind",
) -> tuple[Value, ...]:
    outs = [out for out in targets if isinstance(out, Array | None)]
    if len(outs) < len(targets):
        cx.fail(TypeError, "return arrays must be of ArrayType")
    dtype = None if dtype is None else supported(cx, dtype)
    is_constant = all(is_number(x) and is_static(x) for x in operands) and not traps.may_raise(cx)
    if where is True and not any(outs) and is_constant:
        found = cx.run_now(ufunc, *operands, dtype=dtype, casting=casting)
        found = found if ufunc.nout > 1 else (found,)
        supported(cx, np.asarray(found[0]).dtype)
        return found
    operands = [as_array(cx, x) if is_sequence(x) else x for x in operands]
    given = tuple(weak_dtype(cx, x) for x in operands)
    fixed = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    wanted = (*given, *(out and out.dtype for out in outs))
    dtypes = cx.run_now(ufunc.resolve_dtypes, wanted, casting=casting, **fixed)
    takes, gives = dtypes[: ufunc.nin], dtypes[ufunc.nin :]
    if gives[0] == BOOL:  # `np.isnan` of an int8, say, which NumPy works out in float16
        takes = [FLOAT32 if dtype == np.float16 else dtype for dtype in takes]
    mask = as_mask(cx, where)
    if (
        ufunc in _COMPARISONS
        and (int in given or takes[0] != takes[1])
        and takes[0].kind not in "fc"
    ):
        atoms, values = [], [_compare_integers(cx, ufunc, operands)]
    else:
        atoms = [as_atom(cx, x, supported(cx, d)) for x, d in zip(operands, takes, strict=True)]
        if ufunc is np.power and takes[1].kind == "i":  # which raises, but not where it is masked
            atoms[1] = masked(cx, mask, atoms[1], constant(0, takes[1]))
        atoms = broadcast_together(cx, atoms)
        values = kernel(cx, atoms) if kernel else [compute(cx, ufunc.__name__, *atoms)]
    results = tuple(
        _deliver(cx, ops.cast(cx.b, value, dtype), out, mask, (*operands, where))
        for value, dtype, out in zip(values, gives, outs, strict=True)
    )
    if atoms and not kernel and traps.may_raise(cx):
        traps.check_ufunc(cx, ufunc.__name__, mask, values[0], atoms)
    return results


def as_mask(cx: Trace, where: Value) -> Atom:
    """The argument `where`."""
    if isinstance(where, Array) and dtype_of(cx, where) != BOOL:
        cx.fail(TypeError, f"Cannot cast array data from {where.dtype} to bool by the rule 'safe'")
    return TRUE if where is True else as_atom(cx, where, BOOL)


def masked(cx: Trace, mask: Atom, x: Atom, otherwise: Atom) -> Atom:
    if mask == TRUE:
        return x
    return ops.apply(cx.b, "select", *broadcast_together(cx, [mask, x, otherwise]))


def _deliver(
    cx: Trace, value: Atom, out: Array | None, mask: Atom, sources: Sequence[Value]
) -> Value:
    if out is None:
        return memory.result(cx, masked(cx, mask, value, constant(0, value.type.dtype)), *sources)
    if max(value.type.rank, mask.type.rank) > len(out.shape):
        cx.fail(ValueError, "non-broadcastable output operand: it has fewer axes than the result")
    value = broadcast_into(cx, ops.cast(cx.b, value, out.dtype), out.shape)
    if mask != TRUE:
        value = masked(cx, broadcast_into(cx, mask, out.shape), value, memory.read(cx, out))
    memory.write(cx, out, value)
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
