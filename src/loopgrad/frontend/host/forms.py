"""The form that a host call's result is promised to have."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import ops
from ...ir import BOOL, FLOAT, ONE, Atom
from .. import containers
from ..arrays import memory
from ..arrays.conversion import as_atom, dtype_of
from ..containers import trees
from ..inputs.array_likes import is_subclassed
from ..state import Trace
from ..values import PYTHON_DTYPES, Array, Opaque, Value, is_number, is_supported, kind_of, scalar
from .handles import kept


@dataclass(frozen=True)
class Form:
    """What a host call returns: an object of class `kind`, with these items or this type."""

    kind: type
    items: tuple[Form, ...] = ()
    keys: tuple[Any, ...] = ()
    promise: ops.Promise | None = None
    # For an object that stays opaque.
    sample: Any = None

    def leaves(self) -> list[Form]:
        return [self] if self.promise else [leaf for item in self.items for leaf in item.leaves()]

    def build(self, cx: Trace, atoms: Iterator[Atom]) -> Value:
        if self.sample is not None:
            return Opaque(next(atoms), self.sample)
        if self.kind is np.ndarray:
            return memory.new_array(cx, next(atoms))
        if self.promise:
            return scalar(next(atoms), self.kind in PYTHON_DTYPES)
        items = [item.build(cx, atoms) for item in self.items]
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, items)
        if self.kind is list:
            return containers.new_list(cx, items)
        if self.kind is type(None):
            return None
        return containers.new(cx, self.kind, dict(zip(self.keys, items, strict=True)))

    def with_ones(self, first: Any, second: Any) -> Form:
        """Lengths that are 1 in two trials are taken to be so always, so that they broadcast."""
        is_array = self.kind is np.ndarray and self.sample is None
        if is_array and self.promise and np.ndim(second) == first.ndim:
            ones = [
                ONE if m == n == 1 else None for m, n in zip(first.shape, second.shape, strict=True)
            ]
            return replace(self, promise=(self.promise[0], ones))
        if isinstance(first, tuple) and self.items and len(first) == len(second):
            return replace(self, items=tuple(map(Form.with_ones, self.items, first, second)))
        return self

    def take(self, result: Any, is_exact: bool) -> list[Any] | None:
        """The value of each leaf, or None if the result has another form.

        Unless `is_exact`, numbers are converted to the promised dtype if it is of their kind.
        """
        if self.sample is not None:
            return [kept(result)] if isinstance(result, self.kind) else None
        if is_subclassed(result):
            return None
        if self.promise:
            (dtype, shape), x = self.promise, np.asarray(result)
            fits = x.dtype == dtype or (not is_exact and np.can_cast(x.dtype, dtype, "same_kind"))
            return [np.asarray(x, dtype, "C")[()]] if fits and x.ndim == len(shape) else None
        if self.kind is type(None):
            return None if is_exact and result is not None else []
        if not issubclass(self.kind, tuple | list):
            fields = result if isinstance(result, dict) else getattr(result, "__dict__", {})
            result = [fields[key] for key in self.keys] if set(fields) == set(self.keys) else None
        if not isinstance(result, tuple | list) or len(result) != len(self.items):
            return None
        found = [form.take(x, is_exact) for form, x in zip(self.items, result, strict=True)]
        return None if any(x is None for x in found) else [y for x in found for y in x or ()]

    def __str__(self) -> str:
        if self.promise and self.sample is None:
            return f"a {len(self.promise[1])}-d {self.promise[0]}"
        inside = f" of ({', '.join(map(str, self.items))})" if self.items else ""
        return f"a {self.kind.__name__}{inside}"


NOTHING = Form(type(None))
ANY_ERROR = Form(BaseException, promise=(FLOAT, ()), sample=Exception("an error"))
TRUTH = Form(bool, promise=(BOOL, ()))
TEXT = Form(str, promise=(FLOAT, ()), sample="text")


def form_of(cx: Trace, like: Value) -> Form:
    """That of a value, with its shapes."""
    like = cx.usable(like)
    if isinstance(like, Array) or is_number(like):
        return Form(kind_of(like), promise=(dtype_of(cx, like), as_atom(cx, like).type.shape))
    if like is None:
        return NOTHING
    node = trees.split(cx, like)
    if node is None:
        cx.refuse(
            f"A host call cannot return a {kind_of(like).__name__}.",
            "Give arrays and numbers, in tuples, lists or dicts.",
        )
    tree, items = node
    return Form(tree.kind, tuple(form_of(cx, item) for item in items), tree.keys)


def form_of_sample(x: Any) -> Form:
    """That of a real object, with lengths that are left open."""
    kind = type(x)
    is_numeric = kind in (np.ndarray, *PYTHON_DTYPES) or isinstance(x, np.generic)
    if is_numeric and is_supported(dtype := np.asarray(x).dtype):
        return Form(kind, promise=(dtype, (None,) * np.ndim(x)))
    if kind in (tuple, list) or (isinstance(x, tuple) and not hasattr(x, "__dict__")):
        return Form(kind, tuple(map(form_of_sample, x)))
    if kind is dict:
        return Form(kind, tuple(map(form_of_sample, x.values())), tuple(x))
    return NOTHING if x is None else Form(kind, promise=(FLOAT, ()), sample=x)
