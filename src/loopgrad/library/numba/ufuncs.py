"""Functions under `vectorize` and `guvectorize`. Their real ufuncs choose the dtypes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_array, as_atom, dtype_of, weak_dtype
from ...frontend.operators.ufuncs import call_ufunc
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import External, Partial, Value
from ...ir import Atom
from ..broadcast_loops import accumulated, crossed, for_each, mapped, reduced, shape_for, with_cores
from ..compile_time import fixed
from ..results import stored
from . import dispatchers
from .arithmetic import loop_for
from .dialect import around
from .types import as_dtype, dtype_for, for_dtype

DUFUNC = "numba.np.ufunc.dufunc.DUFunc"


def _python_of(ufunc: Any, _: str) -> Any:
    return ufunc._dispatcher.py_func


def _resolved(ufunc: Any, operands: tuple[Any, ...]) -> tuple[np.dtype, ...] | None:
    """The dtypes of the loop that a call would run, if it has been compiled."""
    with suppress(TypeError):
        real = ufunc.ufunc
        return real.resolve_dtypes((*operands, *[None] * real.nout)) if real.ntypes else None
    return None


def _kernel(cx: Trace, ufunc: External, signature: Any) -> Value:
    function = cx.inputs.read(ufunc, _python_of, "")

    def run(cx: Trace, *args: Value) -> Value:
        options = dispatchers.Options.of(ufunc.sample._dispatcher, error_model="numpy")
        return dispatchers.run(cx, options, function, args, {}, signature)

    return helper(run)


def _loop(cx: Trace, ufunc: External, operands: Sequence[Value]) -> tuple[np.dtype, ...]:
    """One without signatures compiles another loop if it needs to, as it would for Python."""
    real, exact = ufunc.sample, tuple(dtype_of(cx, x) for x in operands)
    wanted = tuple(weak_dtype(cx, x) for x in operands)
    if around(cx):
        wanted = ((real._frozen and loop_for(real.ufunc, *exact)) or exact)[: real.nin]
    found = _resolved(real, wanted)
    if not real._frozen and (found is None or (around(cx) and found[:-1] != exact)):
        cx.run_now(real._compile_for_argtys, tuple(map(for_dtype, wanted := exact)))
    return cx.inputs.read(ufunc, _resolved, wanted) or _fail_unsupported(cx, ufunc)


def _fail_unsupported(cx: Trace, ufunc: External) -> Any:
    cx.fail(TypeError, f"ufunc '{ufunc.sample.__name__}' not supported for the input types")


def call_elementwise(cx: Trace, ufunc: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    real = ufunc.sample
    operands, outs = args[: real.nin], args[real.nin :]
    if len(operands) < real.nin:
        cx.fail(TypeError, f"{real.__name__}() takes {real.nin} positional arguments")
    *takes, gives = _loop(cx, ufunc, operands)
    signature = for_dtype(gives)(*map(for_dtype, takes))

    def kernel(cx: Trace, atoms: Sequence[Atom]) -> list[Atom]:
        function, given = _kernel(cx, ufunc, signature), [memory.result(cx, x) for x in atoms]
        if not any(x.type.shape for x in atoms):
            return [as_atom(cx, cx.call(function, *given))]
        return [as_atom(cx, x) for x in cx.unpack(cx.call(mapped, function, (gives,), *given))]

    # As arrays, constants too are worked out by the program, which then draws as it should.
    given = [
        as_array(cx, as_dtype(cx, as_array(cx, x), t)) for x, t in zip(operands, takes, strict=True)
    ]
    return call_ufunc(cx, real.ufunc, (*given, *outs), kwargs, kernel)


@helper
def _running(cx: Trace, ufunc: External, array: Value, dtype: Value) -> Value:
    """The array, in the dtype in which its elements are combined."""
    array = cx.call(np.asarray, array, dtype)
    return as_dtype(cx, array, _loop(cx, ufunc, (array, array))[-1])


_identity = helper(lambda cx, ufunc: cx.inputs.read(ufunc, getattr, "identity", (object,)))


@written_in_numpy((DUFUNC, "reduce"))
def _reduce(
    self: Any, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, initial: Any = None
) -> Any:
    start = _identity(self) if initial is None else initial
    return stored(reduced(self, _running(self, array, dtype), axis, start), out)


@written_in_numpy((DUFUNC, "accumulate"))
def _accumulate(self: Any, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    return stored(accumulated(self, _running(self, array, dtype), axis), out)


written_in_numpy((DUFUNC, "outer"))(crossed)


def _layout(ufunc: Any, _: str) -> str:
    builder = ufunc.gufunc_builder
    return repr((builder.signature, ufunc.is_dynamic or builder._sigs))


def call_generalised(cx: Trace, ufunc: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    real, options = ufunc.sample, dict(kwargs)
    cx.inputs.read(ufunc, _layout, "")
    takes, gives = (tuple(x) for x in (real.gufunc_builder.sin, real.gufunc_builder.sout))
    out = options.pop("out", ())
    operands = args[: len(takes)]
    outs = (*args[len(takes) :], *(out if isinstance(out, tuple) else (out,)))
    outs = outs or (None,) * len(gives)
    if len(operands) + len(outs) != len(takes + gives) or (real.is_dynamic and None in outs):
        cx.fail(TypeError, f"Too few or too many arguments for function '{real.__name__}'")
    signature = _generalised_signature(cx, ufunc, operands, outs)
    dtypes = tuple(dtype_for(getattr(x, "dtype", x)) for x in signature.args)
    are_arrays = tuple(hasattr(x, "ndim") for x in signature.args)
    kernel = Partial(_on_cores, (_kernel(cx, ufunc, signature), are_arrays))
    return cx.call(_generalised, kernel, dtypes, takes, gives, operands, outs, **options)


def _generalised_signature(cx: Trace, ufunc: External, operands: tuple, outs: tuple) -> Any:
    real = ufunc.sample
    wanted = tuple(weak_dtype(cx, x) for x in operands)
    if dtypes := cx.inputs.read(ufunc, _resolved, wanted):
        for signature in real.gufunc_builder._cres:
            if tuple(dtype_for(getattr(x, "dtype", x)) for x in signature.args) == dtypes:
                return signature
    if not real.is_dynamic:
        _fail_unsupported(cx, ufunc)
    return real._get_function_type(*(for_dtype(dtype_of(cx, x)) for x in (*operands, *outs)))


def _on_cores(kernel: Any, are_arrays: Any, arrays: Any, index: Any) -> None:
    """An operand with no core is an array of one element, if the kernel declares an array."""
    pairs = zip(arrays, are_arrays, strict=True)
    kernel(
        *[
            a[(*index, None)] if is_array and a.ndim == len(index) else a[(*index, ...)][()]
            for a, is_array in pairs
        ]
    )


def _generalised(
    kernel: Any,
    dtypes: Any,
    takes: Any,
    gives: Any,
    operands: Any,
    outs: Any,
    axes: Any = None,
    axis: Any = None,
) -> Any:
    cores, given = takes + gives, operands + outs
    places = [_core_axes(cores[i], i, axes, axis) for i in range(len(cores))]
    known = [i for i in range(len(cores)) if given[i] is not None]
    arrays = [
        np.moveaxis(np.asarray(given[i], dtypes[i]), places[i], _last(cores[i])) for i in known
    ]
    loop, lengths, spread = with_cores(tuple(arrays), tuple([cores[i] for i in known]))
    results: Any = ()
    for i in tuple(range(len(takes), len(cores))):
        if given[i] is None:
            results += (np.empty(shape_for(loop, cores[i], lengths), dtypes[i]),)
        else:  # It may overlap an operand.
            results += (spread[known.index(i)].copy(),)
    for_each(loop, partial(kernel, spread[: len(takes)] + results))
    made: Any = ()
    for i in tuple(range(len(takes), len(cores))):
        result = np.moveaxis(results[i - len(takes)], _last(cores[i]), places[i])
        made += (result[()] if given[i] is None and not result.ndim else stored(result, given[i]),)
    return made[0] if len(made) == 1 else made


def _last(names: Any) -> Any:
    return tuple(range(-len(names), 0))


def _core_axes(names: Any, number: int, axes: Any, axis: Any) -> Any:
    if axes is not None and number < len(axes):
        return fixed(tuple(axes[number]) if np.ndim(axes[number]) else (axes[number],))
    return _last(names) if axis is None else (fixed(axis),) * len(names)
