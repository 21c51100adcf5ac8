"""A version's native entry: generated code that checks a call, runs it and makes its result.

Note [The native entry]
An entry is only a short cut. `entry(function, args, kwargs)` does exactly what `Version.accept`
and `Version.run` would, or else returns MISS before it has changed anything, and the call goes
their way. So it may leave out whatever is rare: a packed list, arrays that might overlap, a
workspace that another call holds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...backends import Executable
from ...backends.cpu import executable as cpu
from ...frontend import Key, Leaves, Traced
from .code import MISS, Code, NotCovered, Value
from .matching import Matched, Matcher
from .running import Run, extent
from .scalars import Scalars

Entry = Callable[[Any, tuple, dict[str, Any]], Any]


def entry_for(
    traced: Traced, executable: Executable, written: Sequence[int], key: Key, samples: Leaves
) -> Entry | None:
    """`key` and `samples` are of a call that the version has accepted."""
    if not isinstance(executable, cpu.Executable):
        return None
    results = executable.binary.results
    if any(results[result].position != param for result, param in traced.program.writes.items()):
        return None  # a 0-d array, which is not written in place
    code = Code()
    try:
        matcher = Matcher(code, samples)
        matcher.call(key, *code.arguments(3))
        for read in traced.reads:
            matcher.read(read)
        _require_apart(matcher, written)
    except NotCovered:
        return None
    scalars = Scalars(matcher, traced, samples)
    scalars.check_shapes()
    for guard in traced.guards:
        scalars.check(guard)
    arguments = [
        _contiguous(matcher, place)
        if isinstance(place, int) and param.type.shape
        else scalars.word(param)
        for param, place in traced.params.items()
    ]
    run = Run(code, executable)
    scalars.rename(executable.binary.params)
    run.start(arguments, scalars)
    return code.finish(run.result(traced.make_result, matcher.leaves))


def _contiguous(matcher: Matcher, leaf: int) -> Value:
    array = matcher.leaves[leaf]
    if matcher.samples[leaf].flags.c_contiguous:
        return array
    return matcher.code.new("PyArray_NewCopy", array, "i32 0")


def _require_apart(matcher: Matcher, written: Sequence[int]) -> None:
    if not written:
        return
    code = matcher.code

    def bounds(array: Matched) -> tuple[Value, Value]:
        sample = matcher.samples[array.leaf]
        if not sample.flags.c_contiguous:
            raise NotCovered
        start, size = extent(code, matcher.leaves[array.leaf], sample.dtype, array.lengths)
        return start, code.let("ptr", f"getelementptr i8, {start}, {size}")

    spans = {array.leaf: bounds(array) for array in matcher.arrays}
    for leaf in written:
        start, stop = spans.pop(leaf)
        for first, last in spans.values():
            before, after = code.apply("icmp ule", stop, first), code.apply("icmp ule", last, start)
            code.require(code.apply("or", before, after))
