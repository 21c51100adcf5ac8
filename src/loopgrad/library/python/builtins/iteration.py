"""Python's built-ins for iteration."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .... import ops
from ....frontend import objects
from ....frontend.arrays.conversion import as_index
from ....frontend.arrays.indexing import steps_between
from ....frontend.control.branches import branch
from ....frontend.functions.reaching import reached_from
from ....frontend.interp.generators import Generator
from ....frontend.kinds.ranges import Range
from ....frontend.objects import iteration
from ....frontend.operators import python_numbers
from ....frontend.outputs.results import changed_places
from ....frontend.registry import helper, intrinsic, intrinsic_property, is_users, written_in_numpy
from ....frontend.state import Raised, Trace
from ....frontend.values import (
    Closure,
    Items,
    Iterator_,
    Value,
    is_object,
    is_static,
    kind_of,
    scalar,
)
from ....ir import ONE, TRUE, ZERO, CompileError, Pure, Size, as_size

_LONGER_MAP = "A `map` in this `zip` is longer than what follows it. Make it a list first."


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
    return Range(start, steps_between(cx.b, distance, pace), step, stop)


def _end_of_range(name: str) -> None:
    @intrinsic_property((range, name))
    def end(cx: Trace, whole: Range | range) -> Value:
        if (found := getattr(whole, name)) is None:
            cx.refuse("`stop` of a slice of a range is not supported.", "Use its last item.")
        return found if isinstance(whole, range) else scalar(found, True)


for _name in ("start", "stop", "step"):
    _end_of_range(_name)


@intrinsic(enumerate)
def enumerate_(cx: Trace, iterable: Value, start: Value = 0) -> Value:
    items, first = iteration.source_of(cx, iterable), as_index(cx, start)
    if not isinstance(items, Items):
        return cx.call(_numbered, iteration.new_iterator(cx, items), start)

    def at(position: Size) -> Value:
        return scalar(python_numbers.exact(cx, "add", first, position), True), items.at(position)

    return iteration.new_iterator(cx, dataclasses.replace(items, at=at))


def _numbered(generator: Any, number: Any) -> Iterator[Any]:
    for item in generator:
        yield number, item
        number += 1


@intrinsic(zip)
def zip_(cx: Trace, *iterables: Value, strict: Value = False) -> Iterator_:
    sources = [iteration.source_of(cx, iterable) for iterable in iterables]
    sources = _with_lazy_maps(cx, sources)
    columns = [source for source in sources if isinstance(source, Items)]
    if len(columns) < len(sources):
        place = next(i for i, source in enumerate(sources) if not isinstance(source, Items))
        if len(columns) < len(sources) - 1:
            return iteration.new_iterator(cx, functools.partial(_zip_ahead, cx, sources, strict))
        iterators = [iteration.new_iterator(cx, source) for source in sources]
        generator = iterators.pop(place)
        rows = zip_(cx, *iterators, strict=strict) if columns else None
        return _generator(cx, _zipped, generator, place, rows, strict)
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

    can_roll, runs_code = all(c.can_roll for c in columns), any(c.runs_code for c in columns)
    return iteration.new_iterator(cx, Items(length, at, can_roll, runs_code))


def _zip_ahead(cx: Trace, sources: list[Any], strict: Value, trip: Any) -> Value:
    """Generators after the first are run to their ends now, if nothing could tell."""
    later = [x for x in sources if not isinstance(x, Items)][1:]
    before, start = dict(cx.heap), len(cx.b.scope.ops)
    columns: list[Any] = [iteration.new_iterator(cx, x) for x in sources]
    with suppress(Raised):  # which leaves its check
        columns = [cx.call(list, x) if x.source in later else x for x in columns]
    is_plain = all(isinstance(op.primitive, Pure) for op in cx.b.scope.ops[start:])
    if is_plain and all(isinstance(x, Generator) for x in later):
        read = [reached_from(cx, x.flow.frame, tuple(x.arguments.values())) for x in later]
        if not changed_places(cx.inputs, cx.heap, before):
            stopped = zip_(cx, *columns, strict=strict).source(trip)  # type: ignore[operator]
            changed = changed_places(cx.inputs, cx.heap, before)
            if not any(x in cx.inputs.initial or x in own for x in changed for own in read):
                return stopped
    cx.refuse(
        "`zip` can take only one generator that loops, has effects or reads what the loop changes.",
        "Make the others lists, with `list(...)`.",
    )


def _with_lazy_maps(cx: Trace, sources: list[Any]) -> list[Any]:
    """A `map` is asked for one more item before a shorter iterable after it is found to be spent.

    So it becomes a generator. `zip` takes only one of those, and any other must not be longer.
    """
    for place, own in enumerate(sources):
        if not (isinstance(own, Items) and own.runs_code):
            continue
        fits = ops.Term(cx.b, TRUE)
        for later in sources[place + 1 :]:
            fits &= ops.Term(cx.b, own.length).less_equal(getattr(later, "length", own.length))
        if fits.atom != TRUE and all(isinstance(source, Items) for source in sources):
            sources[place] = _generator(cx, _each, iteration.new_iterator(cx, own)).source
        else:
            cx.require(fits.atom, CompileError, _LONGER_MAP)
    return sources


def _generator(cx: Trace, function: Value, *args: Value) -> Iterator_:
    made = cx.call(function, *args)
    assert isinstance(made, Iterator_)
    return made


def _each(items: Any) -> Iterator[Any]:
    yield from items


def _zipped(generator: Any, place: int, rows: Any, strict: Any) -> Iterator[Any]:
    """The generator is asked for no item that Python would not ask it for."""
    if rows is not None and place > 0 and not strict and _is_spent(rows):
        return
    for item in generator:
        if rows is not None and _is_spent(rows):
            if strict:
                raise ValueError("zip() arguments have different lengths")
            return
        row = () if rows is None else next(rows)
        yield (*row[:place], item, *row[place:])
        if place > 0 and not strict and _is_spent(rows):
            return
    if strict and rows is not None and not _is_spent(rows):
        raise ValueError("zip() arguments have different lengths")


@helper
def _is_spent(cx: Trace, rows: Iterator_) -> Value:
    assert isinstance(rows.source, Items)
    return scalar(
        ops.apply(cx.b, "less_equal", rows.source.length, iteration.taken_from(cx, rows)), True
    )


@intrinsic(reversed)
def reversed_(cx: Trace, sequence: Value, /) -> Value:
    kind = kind_of(sequence)
    if is_object(sequence) and is_users(kind):
        if method := objects.special(cx, sequence, "__reversed__"):
            return cx.call(method)
        if hasattr(kind, "__len__") and hasattr(kind, "__getitem__"):
            return cx.call(_backward, sequence)
        cx.fail(TypeError, f"'{kind.__name__}' object is not reversible")
    if isinstance(sequence, Iterator_) and not sequence.view:
        cx.fail(TypeError, "an iterator is not reversible")
    items = iteration.items_of(cx, sequence)
    backward = dataclasses.replace(items, at=lambda position: items.at(items.length - 1 - position))
    return iteration.new_iterator(cx, backward)


def _backward(sequence: Any) -> Any:
    return (sequence[position] for position in range(len(sequence) - 1, -1, -1))


@intrinsic(map)
def map_(cx: Trace, function: Value, /, *iterables: Value) -> Value:
    rows = zip_(cx, *iterables)
    if not isinstance(items := rows.source, Items):
        return cx.call(_mapped, function, rows)
    home = function.frame.function if isinstance(function, Closure) else function
    runs_code = items.runs_code or not is_static(home)

    def at(position: Size) -> Value:
        row = items.at(position)
        assert isinstance(row, tuple)
        return cx.call(function, *row)

    return iteration.new_iterator(cx, Items(items.length, at, items.can_roll, runs_code))


def _mapped(function: Any, rows: Any) -> Iterator[Any]:
    for row in rows:
        yield function(*row)


@written_in_numpy(filter)
def filter_(function: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if item if function is None else function(item):
            yield item


@intrinsic(iter)
def iter_(cx: Trace, iterable: Value, /) -> Value:
    if isinstance(iterable, Iterator_) and not iterable.view:
        return iterable
    if not is_object(iterable) or isinstance(iterable, tuple):
        return iteration.new_iterator(cx, iteration.source_of(cx, iterable))
    if method := objects.special(cx, iterable, "__iter__"):
        found = cx.call(method)
        return found if isinstance(found, Iterator_) else cx.call(_stepped, found)
    if not objects.special(cx, iterable, "__getitem__"):
        cx.fail(TypeError, f"'{kind_of(iterable).__name__}' object is not iterable")
    return cx.call(_indexed, iterable)


def _stepped(iterator: Any) -> Iterator[Any]:
    while True:
        try:
            item = iterator.__next__()
        except StopIteration:
            return
        yield item


def _indexed(sequence: Any) -> Iterator[Any]:
    position = 0
    while True:
        try:
            item = sequence[position]
        except IndexError:
            return
        yield item
        position += 1


@intrinsic(next)
def next_(cx: Trace, iterator: Value, /, *default: Value) -> Value:
    if not isinstance(iterator, Iterator_) or iterator.view:
        if not hasattr(kind_of(iterator), "__next__"):
            cx.fail(TypeError, f"'{kind_of(iterator).__name__}' object is not an iterator")
        step = cx.attribute(iterator, "__next__")
        return cx.call(_step_or, step, *default) if default else cx.call(step)
    if not isinstance(items := iterator.source, Items):
        return cx.call(_first, iterator, *default)
    taken = iteration.taken_from(cx, iterator)

    def take() -> Value:
        cx.heap[iterator] = scalar(taken + 1, True)
        return items.at(taken if items.can_roll else Size(cx.constant(taken, "This position")))

    return branch(
        cx,
        ops.apply(cx.b, "less", taken, items.length),
        take,
        lambda: cx.call(_first, (), *default),
    )


def _step_or(step: Any, default: Any) -> Any:
    try:
        return step()
    except StopIteration:
        return default


def _first(iterable: Any, *default: Any) -> Any:
    for item in iterable:
        return item
    if not default:
        raise StopIteration
    return default[0]
