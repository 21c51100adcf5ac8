"""Gives the caller the arrays that were placed in an arena, and the writes to its own among them.

See Note [Arenas] in arrays/arenas.py.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ...ir import CompileError
from ..state.recipes import Recipe, Run


@dataclass
class Argument:
    leaf: int
    # Makes the Strided that says where it was placed.
    where: Recipe
    # If it is the copy of a long list's arrays, the leaf that has those.
    originals: int | None


def located(elements: Recipe, arguments: list[Argument], where: Any, run: Run) -> np.ndarray:
    """An argument, a view of the one that was placed there, or else a view of the arena."""
    placed = [(argument, argument.where(run)) for argument in arguments]
    for argument, own in placed:
        if own == where and argument.originals is None:
            return np.asarray(run.leaves[argument.leaf])
    for argument, own in placed:
        array, start = np.asarray(run.leaves[argument.leaf]), where.start - own.start
        if own.strides is not None or not 0 <= start < array.size:
            continue
        if argument.originals is not None:
            starts = _starts(argument.originals, run)
            position = bisect_right(starts, start) - 1
            array, start = run.leaves[argument.originals].items[position], start - starts[position]
        is_whole = where.strides is None and where.shape == array.shape
        return array if is_whole else replace(where, start=start).on_numpy(array)
    arena = elements(run)
    return run.made.setdefault((id(arena), where), where.on_numpy(arena))


def _starts(originals: int, run: Run) -> list[int]:
    """Of a long list's arrays, in their copy."""
    if (key := ("starts", originals)) not in run.made:
        run.made[key] = list(accumulate((x.size for x in run.leaves[originals].items), initial=0))
    return run.made[key]


def copy_back(written: dict[int, int], lists: list[int], run: Run) -> None:
    """`written` has the leaf of each copy that may have changed, by that of its originals."""
    _require_apart(written, lists, run)
    for originals, copy in written.items():
        starts = zip(run.leaves[originals].items, _starts(originals, run), strict=False)
        # An array that is there twice was written in its first place.
        for x, start in {id(x): (x, start) for x, start in reversed(list(starts))}.values():
            part = run.leaves[copy][start : start + x.size].reshape(x.shape)
            if x.flags.writeable or part.tobytes() != x.tobytes():
                x[...] = part


def _require_apart(written: Container[int], lists: list[int], run: Run) -> None:
    """The program saw a copy of each array for each list that holds it, and the call's others."""
    spans = [(*byte_bounds(x), False) for x in run.leaves if isinstance(x, np.ndarray)]
    for leaf in lists:
        items = {id(x): x for x in run.leaves[leaf].items if isinstance(x, np.ndarray)}
        spans += ((*byte_bounds(x), leaf in written and x.flags.writeable) for x in items.values())
    end = end_of_written = 0
    for low, high, is_written in sorted(spans):
        if low < min(high, end if is_written else end_of_written):
            raise CompileError(
                "An array may be written to, and is both in a long list and outside it.",
                "Reach it only through the list, or put a copy there.",
            )
        end, end_of_written = max(end, high), max(end_of_written, high * is_written)
