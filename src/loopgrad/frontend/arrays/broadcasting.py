"""Fits arrays to shapes, by NumPy's rules and with its errors."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import FALSE, ONE, ZERO, Atom, Builder, Shape, Size, as_size
from ..inputs.parameters import LENGTH_OF_ONE
from ..state import Trace


def spell_shapes(*shapes: Shape) -> tuple[list[str], list[Size]]:
    """A template for each shape, and the values for all of them."""
    texts = [f"({','.join('{}' for _ in shape)}{',' * (len(shape) == 1)})" for shape in shapes]
    return texts, [size for shape in shapes for size in shape]


def conform(cx: Trace, x: Atom, shape: Shape, message: str, *values: Atom) -> Atom:
    """`x` under these sizes, or a ValueError if its own differ from them."""
    if x.type.rank != len(shape):
        cx.require(FALSE, ValueError, message, *values)
    for own, wanted in zip(x.type.shape, shape, strict=True):
        cx.require(ops.apply(cx.b, "equal", own, wanted), ValueError, message, *values)
    return ops.relabel(cx.b, x, shape) if shape else x


def is_one(cx: Trace, length: Size) -> bool:
    return bool(cx.settle(ops.apply(cx.b, "equal", length, ONE)))


def broadcast_shape(cx: Trace, shapes: Sequence[Shape]) -> Shape:
    lengths = []
    for axis in range(-max(map(len, shapes)), 0):
        found = list({shape[axis]: None for shape in shapes if len(shape) >= -axis})
        if len(found) > 1:
            found = [length for length in found if not is_one(cx, length)] or [ONE]
        first, *others = sorted(found, key=lambda n: (_may_be_one(cx, n), len(n.terms)))
        for other in others:
            if may_stretch(cx, first, other):
                first = as_size(ops.Term(cx.b, first).equal(1).select(other, first).atom)
        lengths.append(first)
    return tuple(lengths)


def _may_be_one(cx: Trace, length: Size) -> bool:
    """Whether it may turn out to be 1 as the program runs."""
    return cx.evaluate(length) is None and not cx.b.proves(length - 2)


def may_stretch(cx: Trace, length: Size, wanted: Size) -> bool:
    """Whether to provide for its turning out to be 1, and other than the wanted one."""
    if length == wanted or not _may_be_one(cx, length):
        return False
    fits = ops.Term(cx.b, length).equal(wanted)
    stays = fits | ops.Term(cx.b, length).not_equal(1)
    return fits.atom == FALSE or cx.provides_for(LENGTH_OF_ONE, stays.atom)


def _repeated_if_one(b: Builder, x: Atom, axis: int, wanted: Size) -> Atom:
    own = x.type.shape
    shape = (*own[:axis], wanted, *own[axis + 1 :])
    with b.inside() as fitting:
        same = ops.relabel(b, x, shape)
    with b.inside() as repeating:
        only = ops.read(b, x, (*ops.whole(own[:axis]), ZERO, *ops.whole(own[axis + 1 :])))
        repeated = ops.broadcast(b, only, shape, [i for i in range(len(own)) if i != axis])
    fits = ops.apply(b, "equal", own[axis], wanted)
    return ops.branch(b, fits, fitting.finish([same]), repeating.finish([repeated]))[0]


def stretch(
    cx: Trace,
    x: Atom,
    shape: Shape,
    message: str,
    *values: Atom,
    kind: type[Exception] = ValueError,
) -> Atom:
    """`x` broadcast to `shape`. Leading axes of length 1 beyond that are dropped."""
    b, own, extra = cx.b, x.type.shape, x.type.rank - len(shape)
    index: list[Atom | ops.Span] = []
    axes = []
    for axis, length in enumerate(own):
        wanted = shape[axis - extra] if axis >= extra else ONE
        if length != wanted and not is_one(cx, length):
            fits = ops.Term(b, length).equal(wanted)
            if axis >= extra and may_stretch(cx, length, wanted):
                cx.require((fits | ops.Term(b, length).equal(1)).atom, kind, message, *values)
                x, length = _repeated_if_one(b, x, axis, wanted), wanted
            else:
                cx.require(fits.atom, kind, message, *values)
        if axis < extra or (length != wanted and is_one(cx, length)):
            index.append(ZERO)
        else:
            index.append(ops.Span(ZERO, length))
            axes.append(axis - extra)
    x = ops.read(b, x, tuple(index))
    if axes:
        x = ops.relabel(b, x, tuple(shape[axis] for axis in axes))
    return ops.broadcast(b, x, shape, axes)


def broadcast_together(cx: Trace, atoms: Sequence[Atom]) -> list[Atom]:
    """The arrays in one shape. Scalars stay as they are."""
    shapes = [atom.type.shape for atom in atoms]
    if len(set(shapes) - {()}) <= 1:
        return list(atoms)
    texts, sizes = spell_shapes(*shapes)
    message = f"operands could not be broadcast together with shapes {' '.join(texts)}"
    shape = broadcast_shape(cx, shapes)
    return [
        stretch(cx, atom, shape, message, *sizes) if atom.type.shape else atom for atom in atoms
    ]


def broadcast_into(cx: Trace, x: Atom, shape: Shape) -> Atom:
    (given, wanted), sizes = spell_shapes(x.type.shape, shape)
    message = f"could not broadcast input array from shape {given} into shape {wanted}"
    return stretch(cx, x, shape, message, *sizes)
