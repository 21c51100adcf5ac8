"""Calls the inner loop of one of SciPy's ufuncs, once for all the lanes of a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...ir import FLOAT, INT
from ...ops.special import differences
from ...ops.special.loops import Loop, parts_of
from .builder import POINTER, Function, Operand, Place, Value
from .vectors import by_lane, lane_of, shuffled, widened, with_lane

# From a loop's symbol, the name by which the module knows its function and that function's data.
Linker = Callable[[str], str]

_PURE = "noinline nounwind willreturn memory(none)"


def call_loop(
    f: Function, link: Linker, loop: Loop, args: Sequence[Value], count: Operand
) -> Value:
    """Its result in the first `count` lanes.

    A routine gives all the results, so that LLVM makes one call of those for each.
    """
    width, first = args[0].width, 0 if loop.by else loop.result * args[0].width
    lanes = width * (1 if loop.by else len(parts_of(loop.gives)))
    name = ".".join(map(str, (*loop[:3], width, *((loop.result, *loop.by) if loop.by else ()))))
    if name not in f.symbols:
        g = Function(f.symbols)
        params = [Value(g, f"%x{i}", FLOAT, width) for i in range(len(args))]
        active = Value(g, "%count", INT)
        result = (_differences if loop.by else _inner_loop)(g, link, loop, params, active)
        g.ret(result)
        g.define(f"internal {result.type} @{name}({', '.join(map(str, params))}, {active}) {_PURE}")
    results = f.call(FLOAT, name, *args, count, width=lanes)
    return results if lanes == width else shuffled(results, range(first, first + width))


def _inner_loop(
    f: Function, link: Linker, loop: Loop, args: Sequence[Value], count: Value
) -> Value:
    """Each lane has a record of words, for its arguments and then its results."""
    codes, width = loop.takes + loop.gives, args[0].width
    parts = parts_of(codes)
    records = f.alloca(FLOAT, count=width * len(parts), alignment=16)
    for word, x in enumerate(args):
        x = x.cast(INT) if codes[parts[word][0]] == "l" else x
        for lane in range(width):
            f.store(f.word(records, lane * len(parts) + word), lane_of(x, lane))
    starts = [f.word(records, word) for word, (_, part) in enumerate(parts) if not part]
    strides = f.on_stack([8 * len(parts)] * len(codes))
    symbol = link(".".join(loop[:3]))
    entry = Place(f"@{symbol}", symbols={symbol: f"@{symbol} = external global [2 x ptr]"})
    function, data = (f.load(f.word(entry, i, POINTER)) for i in (0, 1))
    f.do(function, f.on_stack(starts), f.variable(count), strides, data)

    def result(i: int) -> Value:
        return f.load(f.word(records, i % width * len(parts) + len(args) + i // width, FLOAT))

    return by_lane(f, result, FLOAT, width * (len(parts) - len(args)))


def _differences(
    f: Function, link: Linker, loop: Loop, args: Sequence[Value], count: Value
) -> Value:
    """The points of one lane's differences are the lanes of the inner call."""
    offsets, width = differences.OFFSETS, args[0].width
    slopes = f.variable(args[0])
    with f.counting(0, count) as lane:
        own = [lane_of(x, lane) for x in args]
        a = own[loop.moved]
        places = list(map(f.variable, differences.start(a)))
        with f.counting(0, differences.MOST_ROUNDS):
            search = differences.Search(*map(f.load, places))
            f.break_unless(search.step > 0)
            points = [widened(x, len(offsets)) for x in own]
            points[loop.moved] = by_lane(
                f, lambda i: a + search.step * offsets[i], FLOAT, len(offsets)
            )
            found = call_loop(f, link, loop.inner, points, len(offsets))
            values = [lane_of(found, i) for i in range(len(offsets))]
            search = differences.advance(search, a, values, len(loop.by))
            for place, value in zip(places, search, strict=True):
                f.store(place, value)
        slope = differences.Search(*map(f.load, places)).slope
        f.store(slopes, with_lane(f.load(slopes), lane, slope) if width > 1 else slope)
    return f.load(slopes)
