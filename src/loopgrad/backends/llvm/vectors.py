"""Moves values between scalars and the lanes of vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .builder import Function, Operand, Value


def lane_of(x: Value, lane: Operand) -> Value:
    """A scalar is the same in every lane."""
    return x if x.width == 1 else x.f.let(f"extractelement {x}, {x.f.value(lane)}", x.dtype)


def with_lane(vector: Value, lane: Operand, x: Value) -> Value:
    return x.f.let(f"insertelement {vector}, {x}, {x.f.value(lane)}", x.dtype, vector.width)


def by_lane(f: Function, compute: Callable[[int], Value], dtype: np.dtype, width: int) -> Value:
    if width == 1:
        return compute(0)
    vector = Value(f, "poison", dtype, width)
    for lane in range(width):
        vector = with_lane(vector, lane, compute(lane))
    return vector


def shuffled(x: Value, lanes: Sequence[int], more: str = "poison") -> Value:
    """The lanes past those of `x` are those of `more`."""
    if len(lanes) == 1:
        return lane_of(x, lanes[0])
    order = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
    return x.f.let(f"shufflevector {x}, {x.type} {more}, {order}", x.dtype, len(lanes))


def widened(x: Value, width: int) -> Value:
    """A scalar in every lane."""
    if x.width == width:
        return x
    if not x.name.startswith("%"):
        return Value(x.f, f"splat ({x})", x.dtype, width)
    return shuffled(with_lane(Value(x.f, "poison", x.dtype, width), 0, x), [0] * width)


def resized(x: Value, width: int, padding: float) -> Value:
    """Its first lanes, or all of them and then padding."""
    if width == x.width:
        return x
    if x.width == 1:
        return with_lane(widened(x.like(padding), width), 0, x)
    return shuffled(x, [min(lane, x.width) for lane in range(width)], x.like(padding).name)
