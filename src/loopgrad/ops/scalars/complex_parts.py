"""The primitives that make complex numbers and take them apart, and the Fourier transform.

Note [Complex numbers]
Arithmetic on complex values is expanded into real arithmetic as it is built, so these and the
primitives that only move elements are all that ever see one. As under JAX, the cotangent of
`x + iy` is `dx - i dy`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import Atom, Builder, Op, Size, Type, as_size, constant, made_by
from ..arrays import movement
from ..rules import Backward, Forward, Linear
from .elementwise import Elementwise, Term, apply
from .table import ScalarRule


def part_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"f{dtype.itemsize // 2}")


class _Structural(Elementwise):
    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        return self.fold(b, operands, param)

    def passes_derivative(self, position: int) -> bool:
        return True


class Complex(_Structural):
    """`x, y`: the complex number with these parts."""

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        part = super().infer(operands, param)
        return Type(np.dtype(f"c{2 * part.dtype.itemsize}"), part.shape)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        x, y = made_by(operands[0], REAL), made_by(operands[1], IMAG)
        is_whole = x and y and x.operands == y.operands
        return x.operands[0] if x and is_whole else super().simplify(b, operands, param)

    def push(self, forward: Forward, op: Op) -> Atom:
        zero = constant(0, op.operands[0].type.dtype)
        tangent = join(forward.b, *(forward.tangent(x) or zero for x in op.operands))
        return movement.fill(forward.b, tangent, forward.shape(op.result))

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        x, y = split(backward.b, cotangent)
        backward.add(op.operands[0], x)
        backward.add(op.operands[1], apply(backward.b, "negative", y))


class Part(_Structural):
    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return Type(part_dtype(operands[0].type.dtype), operands[0].type.shape)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        if whole := made_by(operands[0], COMPLEX):
            return movement.fill(b, whole.operands[self is IMAG], operands[0].type.shape)
        return super().simplify(b, operands, param)

    def push(self, forward: Forward, op: Op) -> Atom:
        tangent = forward.tangent(op.operands[0])
        assert tangent is not None
        return forward.b.emit(self, (tangent,))

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, zero = backward.b, constant(0, cotangent.type.dtype)
        parts = (cotangent, zero) if self is REAL else (zero, apply(b, "negative", cotangent))
        backward.add(op.operands[0], join(b, *parts))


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


def _from_parts(x: Any, y: Any) -> Any:
    z = np.empty(np.broadcast(x, y).shape, np.result_type(x, np.complex64))
    z.real, z.imag = x, y
    return z


COMPLEX = Complex("complex", ScalarRule(_from_parts))
REAL, IMAG = Part("real", ScalarRule(np.real)), Part("imag", ScalarRule(np.imag))
FOURIER = Fourier()


def join(b: Builder, x: Atom, y: Atom) -> Atom:
    return b.emit(COMPLEX, (x, y))


def split(b: Builder, z: Atom) -> tuple[Atom, Atom]:
    return b.emit(REAL, (z,)), b.emit(IMAG, (z,))


def real_parts(b: Builder, x: Atom) -> Sequence[Atom]:
    """Two for a complex value, and else itself."""
    return split(b, x) if x.type.dtype.kind == "c" else (x,)
