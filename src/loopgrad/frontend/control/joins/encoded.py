"""Merges times, float16s and records, by the plain values that they are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...arrays.conversion import as_atom
from ...arrays.memory import result
from ...containers.columns import Unlike
from ...encoded import parts
from ...encoded.halves import rounded
from ...encoded.units import in_unit
from ...inputs.codes import HALF, NOT_A_TIME, is_generic, is_time
from ...values import Absent, Coded, Structured, Value, is_number, is_python_number, kind_of, scalar
from .atoms import AtomMerger, describe

Merge = Callable[[Sequence[Any]], Any]


def merged(atoms: AtomMerger, merge: Merge, values: Sequence[Value]) -> Value:
    """`merge` takes plain values."""
    values = list(map(parts.lifted, values))
    present = [x for x in values if x is not Absent.IRRELEVANT]
    if all(isinstance(x, Structured) for x in present) and len(set(map(kind_of, present))) == 1:
        return _records(atoms, merge, values, present[0])
    dtype = _meeting_dtype([x for x in present if isinstance(x, Coded)], atoms.fork.is_branch)
    if dtype is not None and all(_can_meet(x, dtype) for x in present):
        atoms.outline.append(dtype)
        return Coded(dtype, merge(atoms.each(values, partial(_codes, atoms, dtype))))
    if all(is_number(x) or (isinstance(x, Coded) and kind_of(x) is np.float16) for x in present):
        return merge([x.codes if isinstance(x, Coded) else x for x in values])
    first, *others = dict.fromkeys(map(describe, present))
    raise Unlike(" or ".join([first, *(others or ["another"])]))


def _meeting_dtype(coded: Sequence[Coded], is_branch: bool) -> np.dtype | None:
    """After a branch, times take the finer unit. A loop has its first trip peeled instead."""
    dtypes = {x.dtype for x in [x for x in coded if not _is_unitless(x)] or coded}
    are_times = {x.kind for x in dtypes} in ({"m"}, {"M"})
    if are_times and is_branch and all(is_number(x.codes) for x in coded):
        with suppress(TypeError, OverflowError):
            return np.result_type(*dtypes)
    return dtypes.pop() if len(dtypes) == 1 else None


def _is_unitless(x: Coded) -> bool:
    """Whether it has the same codes in every unit, as what a total or a search starts from has."""
    if not is_time(x.dtype):
        return False
    is_fixed = isinstance(x.codes, np.generic) and x.codes in (0, NOT_A_TIME)
    return is_fixed or (is_number(x.codes) and is_generic(x.dtype))


def _can_meet(x: Value, dtype: np.dtype) -> bool:
    if isinstance(x, Coded):
        return x.dtype == dtype or (x.dtype.kind == dtype.kind and is_time(dtype))
    return kind_of(x) in ((int, float) if dtype == HALF else (int,) if dtype.kind == "m" else ())


def _codes(atoms: AtomMerger, dtype: np.dtype, x: Any) -> Value:
    if not is_python_number(x):
        if x.dtype == dtype or _is_unitless(x):
            return x.codes
        return result(atoms.cx, as_atom(atoms.cx, in_unit(atoms.cx, x.codes, x.dtype, dtype)))
    atom = as_atom(atoms.cx, x)
    return scalar(rounded(atoms.cx.b, atom) if dtype == HALF else atom)


def _records(atoms: AtomMerger, merge: Merge, values: Sequence[Any], first: Any) -> Structured:
    atoms.outline.append((first.dtype, first.kind))
    frame = merge([getattr(x, "frame", x) for x in values])
    if frame.cell is first.frame.cell:
        return replace(first, frame=frame)
    columns = (atoms.each(values, partial(parts.field, atoms.cx, name=n)) for n in first.names)
    return Structured(frame, tuple(map(merge, columns)), first.kind)
