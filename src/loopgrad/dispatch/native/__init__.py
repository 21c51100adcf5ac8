"""A version's native entry: generated code that checks a call, runs it and makes its result.

Note [The native entry]
An entry is only a short cut. `entry(function, args, kwargs)` does exactly what `Version.accept`
and `Version.run` would, or else returns MISS before it has changed anything, and the call goes
their way. So it may leave out whatever is rare: a packed list, arrays that might overlap, a
workspace that another call holds.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ...backends import Executable
from ...backends.complex_pairs import OnPairs
from ...backends.cpu.runtime import executable as cpu
from ...backends.llvm.builder import POINTER, Value
from ...frontend import Key, Leaves, Traced
from ...frontend.inputs.codes import encoded, is_coded, is_time
from ...ir import Var
from .code import MISS, Code, NotCovered
from .locking import is_self_contained, take_locks
from .matching import Matched, Matcher
from .running import C_ORDER, Run, extent
from .scalars import Scalars

Entry = Callable[[Any, tuple, dict[str, Any]], Any]


def entry_for(
    traced: Traced,
    executable: Executable,
    written: Sequence[int],
    in_place: Collection[int],
    key: Key,
    samples: Leaves,
    before: Callable[[list[Any]], None] | None = None,
) -> Entry | None:
    """`key` and `samples` are of a call that the version has accepted.

    `before` is given the leaves of each call that fits, before it runs.
    """
    paired: Sequence[bool] = ()
    if isinstance(executable, OnPairs):
        paired, executable = executable.given, executable.real
    if not isinstance(executable, cpu.Executable):
        return None
    if not all(samples.values[leaf].ndim for leaf in written):
        return None  # machine code returns a 0-d array's new value, and does not write it
    arrays = {
        leaf: samples.values[leaf] for leaf in traced.params.values() if isinstance(leaf, int)
    }
    if any(_needs_encoding(x) and (leaf in written or not x.ndim) for leaf, x in arrays.items()):
        return None
    code = Code()
    try:
        matcher = Matcher(code, samples)
        matcher.generators = [] if is_self_contained(executable) and not before else None
        matcher.call(key, *code.arguments(3))
        for read in traced.reads:
            matcher.read(read)
        _require_apart(matcher, written, in_place)
        scalars = Scalars(matcher, traced, samples)
        scalars.check_shapes()
        for guard in traced.guards:
            scalars.check(guard)
    except NotCovered:
        return None
    if before:
        code.invoke(before, code.sequence(list, matcher.leaves))
    if matcher.generators is not None:
        take_locks(code, matcher.generators, executable)
    scalars.rename(executable.interface.params)
    run = Run(code, executable, paired)
    arguments = [_argument(scalars, *pair, in_place) for pair in traced.params.items()]
    run.start(arguments, scalars.value, matcher.leaves)
    return code.finish(run.result(traced.make_result, matcher.leaves))


def _needs_encoding(x: Any) -> bool:
    """The bytes of times are their codes already."""
    return isinstance(x, np.ndarray) and is_coded(x.dtype) and not is_time(x.dtype)


def _argument(
    scalars: Scalars, param: Var, place: int | tuple[int, int], in_place: Collection[int]
) -> Value:
    """A word, or an array as the machine code takes it."""
    code, matcher = scalars.code, scalars.matcher
    if isinstance(place, tuple) or not (param.type.shape or param.type.dtype.kind == "c"):
        return scalars.word(param)
    if not param.type.shape:
        return code.invoke(np.array, matcher.leaves[place])
    if _needs_encoding(matcher.samples[place]):
        return code.invoke(encoded, matcher.leaves[place])
    if not (place in in_place or matcher.samples[place].flags.c_contiguous):
        return code.new("PyArray_NewCopy", matcher.leaves[place], C_ORDER)
    return matcher.leaves[place]


def _require_apart(matcher: Matcher, written: Sequence[int], in_place: Collection[int]) -> None:
    if not written:
        return
    code = matcher.code

    def bounds(array: Matched) -> tuple[Value, Value]:
        if array.strides and array.leaf in written:
            if array.leaf not in in_place:
                raise NotCovered
            _require_no_repeats(code, array, matcher.samples[array.leaf])
        dense = [] if array.strides else array.lengths
        start, size = extent(
            code, matcher.leaves[array.leaf], matcher.samples[array.leaf].dtype, dense
        )
        for length, stride in zip(array.lengths, array.strides, strict=False):
            reach = (length - 1) * stride
            back = (reach < 0).select(reach, 0)
            start, size = code.value(code.field(start, back, POINTER)), size + reach - 2 * back
        return start, code.value(code.field(start, size, POINTER))

    spans = {array.leaf: bounds(array) for array in matcher.arrays}
    for leaf in written:
        start, stop = spans.pop(leaf)
        for first, last in spans.values():
            code.require((stop <= first) | (last <= start))


def _require_no_repeats(code: Code, array: Matched, sample: np.ndarray) -> None:
    """As `overlaps_itself` tells, if the axes are in the sample's order."""
    reach = code.value(1)
    for axis in np.argsort(np.abs(sample.strides)):
        length, step = array.lengths[axis], array.lengths[sample.ndim + axis]
        code.require((step >= reach) | length.equal(1))
        reach += step * (length - 1)
