"""`scipy.linalg`'s special matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import refuse


@written_in_numpy("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(a) for a in arrs] if arrs else [np.zeros((1, 0))]
    leading = np.broadcast_shapes(*[a.shape[:-2] for a in blocks])
    height, width = sum([a.shape[-2] for a in blocks]), sum([a.shape[-1] for a in blocks])
    whole, i, j = np.zeros((*leading, height, width), np.result_type(*blocks)), 0, 0
    for a in blocks:
        whole[..., i : i + a.shape[-2], j : j + a.shape[-1]] = a
        i, j = i + a.shape[-2], j + a.shape[-1]
    return whole


@written_in_numpy("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    c = np.atleast_1d(c)
    r = c.conj() if r is None else np.atleast_1d(r)
    if c.ndim > 1 or r.ndim > 1:
        refuse("`scipy.linalg.toeplitz` of a stack is not supported.", "Use `lg.vmap`.")
    diagonals = np.concatenate((c[::-1], r[1:]))
    return diagonals[len(c) - 1 - np.arange(len(c))[:, None] + np.arange(len(r))]


@written_in_numpy("scipy.linalg.circulant")
def circulant(c: Any) -> Any:
    c = np.atleast_1d(c)
    places = np.arange(c.shape[-1])
    return c[..., places[:, None] - places]


@written_in_numpy("scipy.linalg.hankel")
def hankel(c: Any, r: Any = None) -> Any:
    c = np.atleast_1d(c)
    r = np.zeros_like(c) if r is None else np.atleast_1d(r)
    if c.ndim > 1 or r.ndim > 1:
        refuse("`scipy.linalg.hankel` of a stack is not supported.", "Use `lg.vmap`.")
    return np.concatenate((c, r[1:]))[np.arange(len(c))[:, None] + np.arange(len(r))]
