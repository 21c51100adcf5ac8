"""The collective operations, with JAX's names and arguments.

`axis_name` is a name that an enclosing transformation binds, or a tuple of them, slowest first.
Each takes a tree of arrays and numbers, and treats every one alike.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..api.axes import Binding, unbound
from ..frontend.arrays import memory
from ..frontend.arrays.conversion import as_atom
from ..frontend.containers import trees
from ..frontend.registry import intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value, scalar
from ..ir import BOOL, INT, ZERO, Atom, Builder, Location, Size
from ..library.arguments import axis_argument
from ..ops import Over


def psum(x: Any, axis_name: Any) -> Any:
    """The sum of all members' `x`. `psum(1, name)` is the number of members."""
    _outside(axis_name)


def pmean(x: Any, axis_name: Any) -> Any:
    """The mean of all members' `x`."""
    _outside(axis_name)


def pmax(x: Any, axis_name: Any) -> Any:
    """The largest of all members' `x`. Tied members share its derivative."""
    _outside(axis_name)


def pmin(x: Any, axis_name: Any) -> Any:
    """The smallest of all members' `x`. Tied members share its derivative."""
    _outside(axis_name)


def all_gather(x: Any, axis_name: Any, *, axis: int = 0, tiled: bool = False) -> Any:
    """All members' `x`, stacked on a new `axis`, or if `tiled`, joined along it."""
    _outside(axis_name)


def psum_scatter(x: Any, axis_name: Any, *, scatter_dimension: int = 0, tiled: bool = False) -> Any:
    """This member's element of the `psum` along that axis, or if `tiled`, its block."""
    _outside(axis_name)


def all_to_all(
    x: Any, axis_name: Any, split_axis: int, concat_axis: int, *, tiled: bool = False
) -> Any:
    """Each member gets its element along `split_axis` from all, stacked on `concat_axis`.

    If `tiled`, it gets blocks, which are joined.
    """
    _outside(axis_name)


def ppermute(x: Any, axis_name: Any, perm: Sequence[tuple[int, int]]) -> Any:
    """Sends `x` along each `(source, target)` pair. A member that is no target gets zeros."""
    _outside(axis_name)


def axis_index(axis_name: Any) -> Any:
    """This member's position, from 0."""
    _outside(axis_name)


def _outside(axis_name: Any) -> NoReturn:
    caller = inspect.stack(0)[2]
    raise unbound(axis_name, (), Location(caller.filename, caller.lineno, caller.function))


class _Axes:
    """What a name, or a tuple of names, stands for."""

    def __init__(self, cx: Trace, axis_name: Value, what: str) -> None:
        self.cx, self.what = cx, what
        given = cx.constant(axis_name, "An axis's name")
        names = (
            (given,) if given in cx.enclosing.named_axes or not isinstance(given, tuple) else given
        )
        for name in names:
            if name not in cx.enclosing.named_axes:
                raise unbound(name, cx.enclosing.named_axes, cx.b.location)
        self.bindings: list[Binding] = [x for name in names for x in cx.enclosing.named_axes[name]]
        if len({x.axis for x in self.bindings}) < len(self.bindings):
            cx.fail(ValueError, f"{what} is given the same axis twice")
        self.sizes = tuple(binding.size for binding in self.bindings)
        self.count = ops.times(cx.b, *self.sizes)

    @property
    def index(self) -> Size:
        total = ZERO
        for binding in self.bindings:
            total = ops.times(self.cx.b, total, binding.size) + binding.position
        return total

    def emit(self, primitive: ops.Collective, binding: Binding, *operands: Atom) -> Atom:
        return self.cx.b.emit(primitive, operands, Over(binding.axis, self.what))

    def each(self, x: Value, change: Callable[[Atom], Atom]) -> Value:
        tree, atoms = trees.flatten_numbers(self.cx, x, f"`{self.what}`")
        if any(other is not None for other in tree.statics):
            self.cx.fail(TypeError, f"{self.what} takes arrays and numbers")
        return tree.unflatten(self.cx, [memory.result(self.cx, change(atom)) for atom in atoms])

    def reduce(self, primitive: ops.Collective, x: Atom) -> Atom:
        if primitive is not ops.PSUM and x.type.dtype.kind == "c":
            self.cx.fail(TypeError, f"{self.what} cannot order complex numbers")
        x = _summable(self.cx.b, x) if primitive is ops.PSUM else x
        for binding in reversed(self.bindings):
            x = self.emit(primitive, binding, x)
        return x

    def gather(self, x: Atom) -> Atom:
        shape = x.type.shape
        for binding in reversed(self.bindings):
            x = self.emit(ops.ALL_GATHER, binding, x, binding.size)
        return ops.reshape(self.cx.b, x, (self.count, *shape))

    def split(self, x: Atom, axis: Value, tiled: Value) -> Atom:
        """With one part for each member, along a first axis for each of the bindings."""
        cx, shape = self.cx, x.type.shape
        along = axis_argument(cx, axis, len(shape))
        before, length, after = shape[:along], shape[along], shape[along + 1 :]
        if cx.constant(tiled, "`tiled`"):
            after = (ops.size(cx.b, "floor_divide", length, self.count), *after)
            fits = ops.apply(cx.b, "equal", ops.size(cx.b, "remainder", length, self.count), 0)
            message = f"{self.what} cannot divide a length of {{}} among {{}} members"
        else:
            fits = ops.apply(cx.b, "equal", length, self.count)
            message = f"{self.what} needs one element for each member, but has {{}} for {{}}"
        cx.require(fits, ValueError, message, length, self.count)
        x = ops.reshape(cx.b, x, (*before, self.count, *after))
        return ops.reshape(cx.b, ops.move_axis(cx.b, x, along, 0), (*self.sizes, *before, *after))

    def join(self, stack: Atom, axis: Value, tiled: Value) -> Atom:
        """The members' first axis, put at `axis`."""
        cx, is_tiled = self.cx, self.cx.constant(tiled, "`tiled`")
        along = axis_argument(cx, axis, stack.type.rank - bool(is_tiled))
        x = ops.move_axis(cx.b, stack, 0, along)
        if not is_tiled:
            return x
        shape = x.type.shape
        joined = ops.times(cx.b, *shape[along : along + 2])
        return ops.reshape(cx.b, x, (*shape[:along], joined, *shape[along + 2 :]))


def _summable(b: Builder, x: Atom) -> Atom:
    return ops.cast(b, x, INT) if x.type.dtype == BOOL else x


@intrinsic(psum)
def _psum(cx: Trace, x: Value, axis_name: Value) -> Value:
    axes = _Axes(cx, axis_name, "psum")
    if type(x) in (int, float):
        return cx.call(operator.mul, x, scalar(axes.count, True))
    return axes.each(x, lambda atom: axes.reduce(ops.PSUM, atom))


@intrinsic(pmean)
def _pmean(cx: Trace, x: Value, axis_name: Value) -> Value:
    axes = _Axes(cx, axis_name, "pmean")

    def mean(atom: Atom) -> Atom:
        dtype = atom.type.dtype if atom.type.dtype.kind in "fc" else np.dtype(float)
        total = axes.reduce(ops.PSUM, ops.cast(cx.b, atom, dtype))
        return ops.apply(cx.b, "divide", total, ops.cast(cx.b, axes.count, dtype))

    return axes.each(x, mean)


@intrinsic(pmax)
def _pmax(cx: Trace, x: Value, axis_name: Value) -> Value:
    axes = _Axes(cx, axis_name, "pmax")
    return axes.each(x, lambda atom: axes.reduce(ops.PMAX, atom))


@intrinsic(pmin)
def _pmin(cx: Trace, x: Value, axis_name: Value) -> Value:
    axes = _Axes(cx, axis_name, "pmin")
    return axes.each(x, lambda atom: axes.reduce(ops.PMIN, atom))


@intrinsic(all_gather)
def _all_gather(
    cx: Trace, x: Value, axis_name: Value, *, axis: Value = 0, tiled: Value = False
) -> Value:
    axes = _Axes(cx, axis_name, "all_gather")
    return axes.each(x, lambda atom: axes.join(axes.gather(atom), axis, tiled))


@intrinsic(psum_scatter)
def _psum_scatter(
    cx: Trace, x: Value, axis_name: Value, *, scatter_dimension: Value = 0, tiled: Value = False
) -> Value:
    axes = _Axes(cx, axis_name, "psum_scatter")

    def scatter(atom: Atom) -> Atom:
        parts = axes.split(_summable(cx.b, atom), scatter_dimension, tiled)
        for binding in axes.bindings:
            parts = axes.emit(ops.SCATTER_SUM, binding, parts)
        return parts

    return axes.each(x, scatter)


@intrinsic(all_to_all)
def _all_to_all(
    cx: Trace,
    x: Value,
    axis_name: Value,
    split_axis: Value,
    concat_axis: Value,
    *,
    tiled: Value = False,
) -> Value:
    axes = _Axes(cx, axis_name, "all_to_all")

    def exchange(atom: Atom) -> Atom:
        parts, levels = axes.split(atom, split_axis, tiled), len(axes.bindings)
        for binding in axes.bindings:
            parts = ops.move_axis(cx.b, axes.emit(ops.ALL_TO_ALL, binding, parts), 0, levels - 1)
        stack = ops.reshape(cx.b, parts, (axes.count, *parts.type.shape[levels:]))
        return axes.join(stack, concat_axis, tiled)

    return axes.each(x, exchange)


@intrinsic(ppermute)
def _ppermute(cx: Trace, x: Value, axis_name: Value, perm: Value) -> Value:
    axes = _Axes(cx, axis_name, "ppermute")
    found = cx.call(_partners, perm, scalar(axes.index, True), scalar(axes.count, True))
    source, target, pairs = (as_atom(cx, value) for value in cx.unpack(found))

    def send(atom: Atom) -> Atom:
        if len(axes.bindings) == 1:
            return axes.emit(ops.PERMUTE, axes.bindings[0], atom, source, target, pairs)
        index = (ops.apply(cx.b, "maximum", source, 0), *ops.whole(atom.type.shape))
        taken = ops.read(cx.b, axes.gather(atom), index)
        return ops.apply(cx.b, "select", ops.apply(cx.b, "less", source, 0), 0, taken)

    return axes.each(x, send)


def _partners(perm: Any, own: int, count: int) -> Any:
    pairs = np.array(perm, np.int64).reshape(-1, 2)
    if np.any((pairs < 0) | (pairs >= count)):
        raise ValueError(f"ppermute's members must be from 0 to {count - 1}")
    uses = np.zeros((count, 2), np.int64)
    np.add.at(uses, (pairs, np.arange(2)), 1)
    if np.any(uses > 1):
        raise ValueError("in ppermute, no member may be a source twice, or a target twice")
    sources, targets = pairs[:, 0], pairs[:, 1]
    source = np.max(np.where(targets == own, sources, -1), initial=-1)
    return source, np.max(np.where(sources == own, targets, -1), initial=-1), pairs


@intrinsic(axis_index)
def _axis_index(cx: Trace, axis_name: Value) -> Value:
    return scalar(_Axes(cx, axis_name, "axis_index").index, True)
