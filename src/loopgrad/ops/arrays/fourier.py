"""The Fourier transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import Atom, Builder, Op, Size, Type, as_size, constant
from ..rules import Backward, Linear
from ..scalars.elementwise import Term, apply, join, part_dtype, split
from . import movement


class Fourier(Linear):
    """`x, length`: the unscaled transform, which has this length along its axis.

    `param` is the axis, and NumPy's name for it: "fft", "ifft", "rfft" or "irfft". `x` has just
    the length that the transform reads.
    """

    name = "fourier"

    def infer(self, operands: Sequence[Atom], param: tuple[int, str]) -> Type:
        (axis, kind), (dtype, shape) = param, (operands[0].type.dtype, operands[0].type.shape)
        dtype = part_dtype(dtype) if kind == "irfft" else np.result_type(dtype, np.complex64)
        return Type(dtype, (*shape[:axis], as_size(operands[1]), *shape[axis + 1 :]))

    def evaluate(self, values: Sequence[Any], param: tuple[int, str]) -> Any:
        (axis, kind), (x, length) = param, values
        norm = "forward" if kind[0] == "i" else None
        return getattr(np.fft, kind)(x, int(length) if kind == "irfft" else None, axis, norm)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, (axis, kind), x = backward.b, op.param, op.operands[0]
        length = backward.shape(x)[axis]
        if kind == "rfft":
            halved = _mirrored(b, cotangent, axis, length, 0.5)
            found = b.emit(self, (halved, length), (axis, "irfft"))
        elif kind == "irfft":
            spectrum = b.emit(self, (cotangent, length), (axis, "rfft"))
            found = _mirrored(b, spectrum, axis, cotangent.type.shape[axis], 2.0)
        else:
            found = b.emit(self, (cotangent, length), op.param)
        backward.add(x, found)


def _mirrored(b: Builder, half: Atom, axis: int, length: Size, factor: float) -> Atom:
    """The conjugate of half a spectrum, with a factor on the terms that stand for two."""
    shape, dtype = half.type.shape, part_dtype(half.type.dtype)
    k = Term(b, movement.iota(b, shape[axis]))
    is_single = k.equal(0) | (k + k).equal(length)
    weights = apply(b, "select", is_single.atom, constant(1, dtype), constant(factor, dtype))
    weights = movement.broadcast(b, weights, shape, [axis])
    x, y = (apply(b, "multiply", part, weights) for part in split(b, half))
    return join(b, x, apply(b, "negative", y))


FOURIER = Fourier()
