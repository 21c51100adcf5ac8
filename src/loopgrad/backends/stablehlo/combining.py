"""Reductions, products, sorts and Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ... import ops
from ...ir import INT
from . import moves
from .barriers import guarded
from .scalars import Elements, apply
from .text import Kind, Tensor, Writer, integers

# Without it, GPUs and TPUs round the factors of float32 products to fewer bits.
_EXACT = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"


def reduce(w: Writer, x: Tensor, combine: str, axes: Sequence[int]) -> Tensor:
    region = w.region([Kind(x.dtype)] * 2, lambda p, q: [apply(w, combine, p, q)])
    kind = Kind(x.dtype, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))
    start = w.constant(ops.identity(combine, x.dtype))
    return w.op("reduce", guarded(w, "reduce", [x, start]), kind, region, dimensions=integers(axes))


def dot(w: Writer, left: Tensor, right: Tensor, form: ops.Contraction) -> Tensor:
    shared = [letter for letter in form.out if letter in form.left and letter in form.right]
    fields = ", ".join(
        f"{side}_{role}_dimensions = {[own.index(letter) for letter in letters]}"
        for role, letters in (("batching", shared), ("contracting", form.summed))
        for side, own in (("lhs", form.left), ("rhs", form.right))
    )
    both = form.left + form.right
    made = [*shared, *(letter for letter in both if both.count(letter) == 1)]
    lengths = dict(zip(both, left.shape + right.shape, strict=True))
    product = w.op(
        "dot_general",
        [left, right],
        Kind(left.dtype, tuple(lengths[letter] for letter in made)),
        dot_dimension_numbers=f"#stablehlo.dot<{fields}>",
        precision_config=_EXACT,
    )
    return moves.transpose(w, product, [made.index(letter) for letter in form.out])


def argsort(w: Writer, x: Tensor, axis: int) -> Tensor:
    def precedes(first: Tensor, second: Tensor, *_: Tensor) -> list[Tensor]:
        p, q = Elements(w, first), Elements(w, second)
        return [(p.less(q) | (q.not_equal(q) & p.equal(p))).tensor]

    positions = moves.iota(w, x.shape, axis)
    region = w.region([Kind(x.dtype)] * 2 + [Kind(INT)] * 2, precedes)
    kinds, along = [x.kind, positions.kind], f"{axis} : i64"
    return w.several("sort", [x, positions], kinds, region, dimension=along, is_stable="true")[1]


def _real_at_its_ends(w: Writer, half: Tensor, axis: int, length: int) -> Tensor:
    """NumPy ignores the imaginary part of a term that is its own mirror image. cuFFT may not."""
    k = Elements(w, moves.iota(w, half.shape, axis))
    imaginary = (k.equal(0) | (k + k).equal(length)).select(0, Elements(w, apply(w, "imag", half)))
    return apply(w, "complex", apply(w, "real", half), imaginary.tensor)


def fourier(w: Writer, x: Tensor, result: Kind, axis: int, name: str) -> Tensor:
    order = [*(other for other in range(len(x.shape)) if other != axis), axis]
    length = (x.shape if name == "rfft" else result.shape)[axis]
    if name == "fft" or name == "ifft":
        x = w.op("convert", [x], Kind(result.dtype, x.shape))
    elif name == "irfft":
        x = _real_at_its_ends(w, x, axis, length)
    found = w.op(
        "fft",
        [moves.transpose(w, x, order)],
        Kind(result.dtype, tuple(result.shape[i] for i in order)),
        fft_type=f"#stablehlo<fft_type {name.upper()}>",
        fft_length=integers([length]),
    )
    if name == "irfft":  # StableHLO's inverses divide by the length, and ours do not.
        found = apply(w, "multiply", found, length)
    elif name == "ifft":
        parts = (apply(w, "multiply", apply(w, part, found), length) for part in ("real", "imag"))
        found = apply(w, "complex", *parts)
    return moves.transpose(w, found, np.argsort(order).tolist())
