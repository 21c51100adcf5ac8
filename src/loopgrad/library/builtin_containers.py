"""Python's built-ins for containers, iteration and types."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from .. import ops
from ..frontend import containers, iteration, python_numbers
from ..frontend.conversion import as_index, list_items
from ..frontend.indexing import steps_between
from ..frontend.registry import intrinsic, is_builtin_to_us, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import (
    Array,
    Closure,
    Container,
    External,
    Items,
    Iterator_,
    Partial,
    Range,
    Transformed,
    Value,
    is_number,
    is_static,
    kind_of,
    scalar,
)
from ..ir import ONE, ZERO, Size, as_size


@intrinsic(len)
def len_(cx: Trace, x: Value, /) -> Value:
    if (
        isinstance(x, Iterator_)
        or is_number(x)
        or x is None
        or (isinstance(x, Array) and not x.shape)
    ):
        cx.fail(TypeError, f"object of type '{kind_of(x).__name__}' has no len()")
    return scalar(
        ops.size(cx.b, "maximum", iteration.items_of(cx, x).length, 0)
        if isinstance(x, Range)
        else iteration.items_of(cx, x).length,
        True,
    )


@intrinsic(range)
def range_(cx: Trace, *ends: Value) -> Value:
    if is_static(ends) or not 1 <= len(ends) <= 3:
        return cx.run_now(range, *ends)
    b, sizes = cx.b, [as_index(cx, end) for end in ends]
    start, stop, step = (ZERO, *sizes, ONE) if len(sizes) == 1 else (*sizes, ONE)[:3]
    cx.require(ops.apply(b, "not_equal", step, 0), ValueError, "range() arg 3 must not be zero")
    gap, forward = python_numbers.exact(cx, "subtract", stop, start), ops.Term(b, ZERO).less(step)
    distance, pace = (as_size(forward.select(x, -x).atom) for x in (gap, step))
    if pace != 1:
        distance = ops.size(b, "maximum", distance, 0)
    return Range(start, steps_between(cx, distance, pace), step)


@intrinsic(enumerate)
def enumerate_(cx: Trace, iterable: Value, start: Value = 0) -> Value:
    items, first = iteration.items_of(cx, iterable), as_index(cx, start)

    def at(position: Size) -> Value:
        return scalar(python_numbers.exact(cx, "add", first, position), True), items.at(position)

    return iteration.new_iterator(cx, Items(items.length, at, items.can_roll))


@intrinsic(zip)
def zip_(cx: Trace, *iterables: Value, strict: Value = False) -> Value:
    columns = [iteration.items_of(cx, iterable) for iterable in iterables]
    lengths = [column.length for column in columns] or [ZERO]
    length = functools.reduce(lambda x, y: ops.size(cx.b, "minimum", x, y), lengths)
    if cx.constant(strict, "`strict`"):
        for other in lengths:
            same = ops.apply(
                cx.b, "equal", *(ops.size(cx.b, "maximum", n, 0) for n in (length, other))
            )
            cx.require(same, ValueError, "zip() arguments have different lengths")

    def at(position: Size) -> Value:
        return tuple(column.at(position) for column in columns)

    return iteration.new_iterator(cx, Items(length, at, all(c.can_roll for c in columns)))


@intrinsic(reversed)
def reversed_(cx: Trace, sequence: Value, /) -> Value:
    if isinstance(sequence, Iterator_):
        cx.fail(TypeError, "an iterator is not reversible")
    items = iteration.items_of(cx, sequence)
    backward = dataclasses.replace(items, at=lambda position: items.at(items.length - 1 - position))
    return iteration.new_iterator(cx, backward)


@intrinsic(tuple)
def tuple_(cx: Trace, iterable: Value = (), /) -> Value:
    return tuple(cx.unpack(iterable))


@intrinsic(list, (list, "copy"))
def list_(cx: Trace, iterable: Value = (), /) -> Value:
    is_list = kind_of(iterable) is list
    return containers.new(cx, list, cx.load(iterable) if is_list else tuple(cx.unpack(iterable)))


@intrinsic(dict, (dict, "copy"))
def dict_(cx: Trace, source: Value = (), /, **more: Value) -> Value:
    if kind_of(source) is dict:
        return containers.new(cx, dict, containers.fields(cx, source) | more)
    pairs = (iteration.unpack(cx, pair, 2) for pair in cx.unpack(source))
    return containers.new(cx, dict, {containers.key(cx, k): v for k, v in pairs} | more)


@intrinsic(slice)
def slice_(cx: Trace, *ends: Value) -> Value:
    return cx.run_now(slice, *ends)


def _list_method(name: str, *positions: int) -> None:
    """One that only moves items about. The arguments at `positions` must be constants."""

    @intrinsic((list, name))
    def change(cx: Trace, target: Container, *args: Value) -> Value:
        items = list(list_items(cx, target))
        given = [
            cx.constant(x, "A position in a list") if i in positions else x
            for i, x in enumerate(args)
        ]
        result = cx.run_now(getattr(items, name), *given)
        containers.store(cx, target, tuple(items))
        return result


intrinsic((list, "append"))(containers.append)


@intrinsic((list, "extend"))
def extend(cx: Trace, target: Container, iterable: Value, /) -> None:
    for item in cx.unpack(iterable):
        containers.append(cx, target, item)


for _name in ("reverse", "clear"):
    _list_method(_name)
for _name in ("insert", "pop"):
    _list_method(_name, 0)


def _dict_view(name: str) -> None:
    @intrinsic((dict, name))
    def view(cx: Trace, target: Container) -> Value:
        keys = list(containers.fields(cx, target))
        cx.iterated.append(target)

        def at(position: Size) -> Value:
            key = keys[position.offset]
            value = containers.get_item(cx, target, key)
            return {"keys": key, "values": value, "items": (key, value)}[name]

        return iteration.new_iterator(cx, Items(Size(len(keys)), at, can_roll=False))


for _name in ("keys", "values", "items"):
    _dict_view(_name)


@written_in_numpy((dict, "get"))
def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return mapping[key] if key in mapping else default  # noqa: SIM401


@written_in_numpy((dict, "update"))
def update(mapping: Any, source: Any = (), /, **more: Any) -> None:
    for key, value in dict(source, **more).items():
        mapping[key] = value


@intrinsic(setattr)
def setattr_(cx: Trace, target: Value, name: str, value: Value, /) -> None:
    kind = kind_of(target)
    is_record = isinstance(target, Container) and dataclasses.is_dataclass(kind)
    if is_record and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        cx.fail(dataclasses.FrozenInstanceError, f"cannot assign to field '{name}'")
    if (
        not is_record
        or kind.__setattr__ is not object.__setattr__
        or isinstance(getattr(kind, name, None), property)
    ):
        cx.refuse(
            f"Setting `{name}` on a {kind.__name__} is not supported yet.",
            "Keep what changes in a dataclass, a dict or an array.",
        )
    containers.store(cx, target, containers.fields(cx, target) | {name: value})


@intrinsic(getattr)
def getattr_(cx: Trace, target: Value, name: str, /) -> Value:
    return cx.attribute(target, name)


def _class(cx: Trace, value: Value) -> Any:
    if isinstance(value, tuple):
        return tuple(_class(cx, item) for item in value)
    return value.sample if isinstance(value, External) else value


@intrinsic(isinstance)
def isinstance_(cx: Trace, value: Value, kinds: Value, /) -> Value:
    return cx.run_now(issubclass, kind_of(value), _class(cx, kinds))


@intrinsic(type)
def type_(cx: Trace, value: Value, /) -> Value:
    kind = kind_of(value)
    return kind if is_builtin_to_us(kind) else cx.inputs.constant(kind)


@intrinsic(callable)
def callable_(cx: Trace, value: Value, /) -> Value:
    return isinstance(value, Closure | Partial | Transformed) or callable(_class(cx, value))


@intrinsic(functools.partial)
def partial(cx: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return Partial(function, args, tuple(kwargs.items()))


@intrinsic((tuple, "_replace"), dataclasses.replace)
def replace(cx: Trace, record: Value, /, **changes: Value) -> Value:
    kind = kind_of(record)
    names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    return cx.call(
        type_(cx, record), **{name: cx.attribute(record, name) for name in names} | changes
    )
