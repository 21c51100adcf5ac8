"""A flat function as a JAX primitive."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..ir import CompileError
from .operation import Operation

TENSOR = jax.Array

_call = Primitive("loopgrad")
_call.multiple_results = True


def stand_in(x: Any) -> np.ndarray:
    return np.empty(x.shape, x.dtype)


def may_run_later() -> bool:
    return True


def apply(operation: Operation, *inputs: Any) -> Sequence[Any]:
    return _call.bind(*inputs, operation=operation)


def _on_host(operation: Operation, *inputs: Any) -> list[np.ndarray]:
    return list(map(_narrowed, operation.flat(*map(np.asarray, inputs))))


def _narrowed(x: np.ndarray) -> np.ndarray:
    """Unless the user has turned on 64 bits, JAX has none."""
    narrow = np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype))
    if x.dtype.kind in "iu" and narrow is not x and not np.array_equal(narrow, x):
        raise OverflowError("a result does not fit in 32 bits: turn on `jax_enable_x64`")
    return narrow


@_call.def_impl
def _run(*inputs: Any, operation: Operation) -> list[Any]:
    return list(map(jax.numpy.asarray, _on_host(operation, *inputs)))


@_call.def_abstract_eval
def _types(*inputs: Any, operation: Operation) -> list[Any]:
    found = operation.outlines(list(map(stand_in, inputs)))
    if any(None in outline.shape for outline in found):
        problem = "A result's length depends on data, and JAX must know it in advance."
        raise CompileError(problem, "Pad it to a fixed size.")
    return [jax.core.ShapedArray(x.shape, jax.dtypes.canonicalize_dtype(x.dtype)) for x in found]


def _as_callback(*inputs: Any, operation: Operation) -> Sequence[Any]:
    operation.require_current()  # Tracing is over: each call in it will see what is there now.
    types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _types(*inputs, operation=operation)]
    return jax.pure_callback(partial(_on_host, operation), types, *inputs)


def _has_slope(x: Any) -> bool:
    return np.issubdtype(x.dtype, np.inexact)


def _jvp(inputs: Sequence[Any], tangents: Sequence[Any], operation: Operation) -> tuple[Any, Any]:
    given = {i: t for i, t in enumerate(tangents) if type(t) is not ad.Zero and _has_slope(t)}
    results = apply(operation, *inputs)
    found = iter(apply(operation.pushed(len(inputs), list(given)), *inputs, *given.values()))
    zeros = (ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results)
    return results, [
        next(found) if _has_slope(x) else z for x, z in zip(results, zeros, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *inputs: Any, operation: Operation) -> list[Any]:
    """It is linear in the inputs that are undefined, so its pullback at zero is its transpose."""
    linear = tuple(i for i, x in enumerate(inputs) if ad.is_undefined_primal(x))
    known = [ad.zeros_like_aval(x.aval) if i in linear else x for i, x in enumerate(inputs)]
    given = list(filter(_has_slope, map(ad.instantiate_zeros, cotangents)))
    found = apply(operation.pulled(len(inputs), linear), *known, *given)
    return [found[linear.index(i)] if i in linear else None for i in range(len(inputs))]


def _batch(
    inputs: Sequence[Any], axes: Sequence[int | None], operation: Operation
) -> tuple[Any, Any]:
    results = apply(operation.batched(axes), *inputs)
    return results, [0] * len(results)


mlir.register_lowering(_call, mlir.lower_fun(_as_callback, multiple_results=True))
ad.primitive_jvps[_call] = _jvp
ad.primitive_transposes[_call] = _transpose
batching.primitive_batchers[_call] = _batch
