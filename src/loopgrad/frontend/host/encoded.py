"""Plans how real arrays of times, float16, strings and records are made of their parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import memory
from ..encoded import parts
from ..inputs.codes import decoded, is_label
from ..state import Trace
from ..state.recipes import Recipe, RecipeWriter, Run
from ..values import Coded, Structured, Value, kind_of


def new_array(cx: Trace, writer: RecipeWriter, x: Value) -> Recipe:
    """For a plain ndarray with the contents of `x`."""
    array = parts.outline(cx, x)
    if not isinstance(x, Structured):
        dtype = x.dtype if isinstance(x, Coded) else None
        slot = writer.text_slot if dtype is not None and is_label(dtype) else writer.slot
        own = slot(memory.read(cx, array))
        return lambda run: run.values[own] if dtype is None else decoded(run.values[own], dtype)
    fields = {name: new_array(cx, writer, parts.field(cx, x, name)) for name in x.names}
    lengths, record = list(map(writer.slot, array.shape)), x.dtype

    def make(run: Run) -> np.ndarray:
        records = np.zeros([int(run.values[length]) for length in lengths], record)
        for name, field in fields.items():
            records[name] = field(run)
        return records

    return make


def each_decoded(items: Recipe, dtype: np.dtype) -> Recipe:
    """For a list of codes, in which the caller's own arrays, and any that repeats, stay so."""

    def decode(x: Any) -> Any:
        made = x if x.dtype == dtype else decoded(x, dtype)
        return made if isinstance(x, np.ndarray) else made[()]

    def make(run: Run) -> list[Any]:
        codes = items(run)
        made = {id(x): decode(x) for x in codes}
        return [made[id(x)] for x in codes]

    return make


def of_class(x: Value, array: Recipe) -> Recipe:
    """For that array as a recarray, or its one element, if that is what `x` is."""
    kind = kind_of(x)
    holder = np.recarray if kind in (np.recarray, np.record) else np.ndarray

    def make(run: Run) -> Any:
        made = array(run)
        made = (
            made
            if type(made) in (holder, kind) or isinstance(made, np.memmap)
            else made.view(holder)
        )
        return made if kind is holder else made[()]

    return make
