"""The StableHLO operations that rearrange a tensor. Each is left out where it would do nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...ir import INT
from .text import Kind, Tensor, Writer, integers


def broadcast(w: Writer, x: Tensor, shape: Sequence[int], axes: Iterable[int] = ()) -> Tensor:
    """Axis `i` of `x` becomes axis `axes[i]`."""
    axes = list(axes)
    if axes != sorted(axes):
        x, axes = transpose(w, x, np.argsort(axes).tolist()), sorted(axes)
    if x.shape == tuple(shape):
        return x
    kind = Kind(x.dtype, tuple(shape))
    return w.op("broadcast_in_dim", [x], kind, broadcast_dimensions=integers(axes))


def full(w: Writer, kind: Kind, value: Any) -> Tensor:
    return broadcast(w, w.constant(value, kind.dtype), kind.shape)


def iota(w: Writer, shape: Sequence[int], axis: int = 0) -> Tensor:
    return w.op("iota", [], Kind(INT, tuple(shape)), iota_dimension=f"{axis} : i64")


def transpose(w: Writer, x: Tensor, order: Sequence[int]) -> Tensor:
    if list(order) == sorted(order):
        return x
    kind = Kind(x.dtype, tuple(x.shape[axis] for axis in order))
    return w.op("transpose", [x], kind, permutation=integers(order))


def reshape(w: Writer, x: Tensor, shape: Sequence[int]) -> Tensor:
    return x if x.shape == tuple(shape) else w.op("reshape", [x], Kind(x.dtype, tuple(shape)))


def reverse(w: Writer, x: Tensor, axes: Sequence[int]) -> Tensor:
    return w.op("reverse", [x], x.kind, dimensions=integers(axes)) if axes else x


def stack(w: Writer, tensors: Sequence[Tensor]) -> Tensor:
    """Along a new last axis."""
    dtype, shape = tensors[0].kind
    parts = [reshape(w, x, (*shape, 1)) for x in tensors]
    if len(parts) == 1:
        return parts[0]
    kind = Kind(dtype, (*shape, len(parts)))
    return w.op("concatenate", parts, kind, dimension=f"{len(shape)} : i64")


def sliced(w: Writer, x: Tensor, ranges: Sequence[range]) -> Tensor:
    """One rising range for each axis."""
    shape = tuple(map(len, ranges))
    if shape == x.shape:
        return x
    return w.op(
        "slice",
        [x],
        Kind(x.dtype, shape),
        start_indices=integers(r.start for r in ranges),
        limit_indices=integers(r.stop for r in ranges),
        strides=integers(r.step for r in ranges),
    )


def spaced(w: Writer, x: Tensor, steps: Sequence[int], filler: Any) -> Tensor:
    """With its elements these steps apart."""
    shape = tuple((n - 1) * step + 1 for n, step in zip(x.shape, steps, strict=True))
    if shape == x.shape:
        return x
    return w.op(
        "pad",
        [x, w.constant(filler, x.dtype)],
        Kind(x.dtype, shape),
        edge_padding_low=integers(0 for _ in steps),
        edge_padding_high=integers(0 for _ in steps),
        interior_padding=integers(step - 1 for step in steps),
    )
