"""Functions from arrays to a tuple of arrays, which is what frameworks' operations are.

Their derivatives and batches are such functions too, so one operation serves to any order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import ops
from ..api.autodiff.limits import applied
from ..api.autodiff.primal import Primal
from ..api.staging import split_arguments, stage
from ..frontend import Transformation, containers
from ..frontend.arrays import memory
from ..frontend.arrays.broadcasting import conform
from ..frontend.arrays.conversion import as_atom
from ..frontend.containers import trees
from ..frontend.state import Trace
from ..frontend.values import Array, ByValue, Value, scalar
from ..ir import ZERO, Atom, Var
from ..transforms.autodiff import floating


@dataclass(frozen=True)
class Hole(ByValue):
    """Where an array was taken out of the arguments."""

    number: int


@dataclass(frozen=True)
class Outline:
    """Of a result. None is a length that only the run knows."""

    number: int
    dtype: np.dtype
    shape: tuple[int | None, ...]


def _as_arrays(cx: Trace, atoms: Sequence[Atom]) -> tuple[Array, ...]:
    return tuple(memory.new_array(cx, atom) for atom in atoms)


@dataclass(frozen=True)
class Filled(Transformation):
    """The function, with the arrays that it is given in the holes of its arguments."""

    is_flat: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, holed = parts

        def fill(hole: Value) -> Value:
            assert isinstance(hole, Hole)
            return memory.result(cx, as_atom(cx, args[hole.number]))

        filled = trees.map_leaves(cx, lambda x: isinstance(x, Hole), fill, holed)
        positional, named = split_arguments(cx, filled)
        result = cx.call(f, *positional, **named)
        if not self.is_flat:
            return result
        return _as_arrays(cx, trees.flatten_numbers(cx, result, "Another framework")[1])


@dataclass(frozen=True)
class Outlined(Transformation):
    """The function's result with an Outline for each array. The function is not run."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        marker = Var(ZERO.type)
        staged = stage(cx, lambda _: cx.call(parts[0], *args), (), keeps_records=True)

        def outline(number: int, x: Atom) -> Value:
            lengths = (scalar(n, True) if cx.predates(marker, n) else None for n in x.type.shape)
            fields = {"number": number, "dtype": x.type.dtype, "shape": tuple(lengths)}
            return containers.new(cx, Outline, fields)

        return staged.result.unflatten(
            cx, [outline(*pair) for pair in enumerate(staged.block.results)]
        )


@dataclass(frozen=True)
class _Derivative(Transformation):
    """By the inputs at these `positions`. It takes all `count` inputs, and then some slopes."""

    count: int
    positions: tuple[int, ...]

    def primal(self, cx: Trace, flat: Value, args: tuple) -> tuple[Primal, list[Atom]]:
        primal = Primal(cx, flat, args[: self.count], {}, self.positions, False)
        again = "A bridged function is run again for its derivative, but this one"
        if not ops.is_repeatable(primal.block):
            rewrite = "Print or draw outside it, and pass the numbers in."
            cx.reject(f"{again} calls the host.", rewrite)
        if primal.staged.changes or primal.staged.wrote_arrays:
            rewrite = "Make its scratch arrays inside, and return the rest."
            cx.reject(f"{again} changes something outside itself.", rewrite)
        return primal, [as_atom(cx, x) for x in args[self.count :]]

    @staticmethod
    def fitted(cx: Trace, slopes: Sequence[Atom], values: Sequence[Atom]) -> list[Atom]:
        """A framework may hold them in less precision, and lengths may go by other symbols."""
        problem = "a slope has another shape"
        return [
            conform(cx, ops.cast(cx.b, slope, x.type.dtype), x.type.shape, problem)
            for slope, x in zip(slopes, values, strict=True)
        ]


@dataclass(frozen=True)
class Push(_Derivative):
    """From those inputs' tangents to those of the floating results."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        primal, tangents = self.primal(cx, parts[0], args)
        slopes = primal.push(self.fitted(cx, tangents, primal.arguments))[1]
        return _as_arrays(cx, floating(slopes))


@dataclass(frozen=True)
class Pull(_Derivative):
    """From the floating results' cotangents to those of those inputs."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        primal, cotangents = self.primal(cx, parts[0], args)
        pullback = primal.derive(primal.reverse)[1]
        given = self.fitted(cx, cotangents, pullback.params)
        return _as_arrays(cx, applied(cx, pullback, given))
