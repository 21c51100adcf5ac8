"""A flat function as a JAX primitive."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..dispatch import Function
from ..ir import CompileError
from ..mapping import vmap
from .flat import Pull, Push, outlines

TENSOR = jax.Array

_call = Primitive("loopgrad")
_call.multiple_results = True


def stand_in(x: Any) -> np.ndarray:
    return np.empty(x.shape, x.dtype)


def apply(flat: Function, *inputs: Any) -> Sequence[Any]:
    return _call.bind(*inputs, flat=flat)


def _on_host(flat: Function, *inputs: Any) -> list[np.ndarray]:
    """Unless the user has turned on 64 bits, JAX has none."""
    results = flat(*map(np.asarray, inputs))
    return [np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype)) for x in results]


@_call.def_impl
def _run(*inputs: Any, flat: Function) -> list[Any]:
    return list(map(jax.numpy.asarray, _on_host(flat, *inputs)))


@_call.def_abstract_eval
def _types(*inputs: Any, flat: Function) -> list[Any]:
    found = outlines(flat, list(map(stand_in, inputs)))
    if any(None in outline.shape for outline in found):
        problem = "A result's length depends on data, and JAX must know it in advance."
        raise CompileError(problem, "Pad it to a fixed size.")
    return [jax.core.ShapedArray(x.shape, jax.dtypes.canonicalize_dtype(x.dtype)) for x in found]


def _as_callback(*inputs: Any, flat: Function) -> Sequence[Any]:
    types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _types(*inputs, flat=flat)]
    return jax.pure_callback(partial(_on_host, flat), types, *inputs)


def _has_slope(x: Any) -> bool:
    return np.issubdtype(x.dtype, np.inexact)


def _jvp(inputs: Sequence[Any], tangents: Sequence[Any], flat: Function) -> tuple[Any, Any]:
    given = {i: t for i, t in enumerate(tangents) if type(t) is not ad.Zero and _has_slope(t)}
    results = apply(flat, *inputs)
    found = iter(
        apply(Function(Push(len(inputs), tuple(given)), (flat,)), *inputs, *given.values())
    )
    zeros = (ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results)
    return results, [
        next(found) if _has_slope(x) else z for x, z in zip(results, zeros, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *inputs: Any, flat: Function) -> list[Any]:
    """It is linear in the inputs that are undefined, so its pullback at zero is its transpose."""
    linear = tuple(i for i, x in enumerate(inputs) if ad.is_undefined_primal(x))
    known = [ad.zeros_like_aval(x.aval) if i in linear else x for i, x in enumerate(inputs)]
    given = list(filter(_has_slope, map(ad.instantiate_zeros, cotangents)))
    found = apply(Function(Pull(len(inputs), linear), (flat,)), *known, *given)
    return [found[linear.index(i)] if i in linear else None for i in range(len(inputs))]


def _batch(inputs: Sequence[Any], axes: Sequence[int | None], flat: Function) -> tuple[Any, Any]:
    results = apply(vmap(flat, tuple(axes)), *inputs)
    return results, [0] * len(results)


mlir.register_lowering(_call, mlir.lower_fun(_as_callback, multiple_results=True))
ad.primitive_jvps[_call] = _jvp
ad.primitive_transposes[_call] = _transpose
batching.primitive_batchers[_call] = _batch
