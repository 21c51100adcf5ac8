"""The form that a host call's result is promised to have: a Tree of `Returned`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...ir import BOOL, FLOAT, INT, ONE, Atom, Size
from .. import containers
from ..arrays import memory
from ..arrays.conversion import as_atom, dtype_of
from ..containers import trees
from ..containers.columns import Numbers, Texts
from ..containers.trees import Tree
from ..encoded.parts import coded
from ..inputs.array_likes import is_subclassed
from ..inputs.codes import code_dtype, encoded, is_coded
from ..inputs.reads import Missing
from ..state import Trace
from ..values import (
    PYTHON_DTYPES,
    Array,
    Coded,
    Opaque,
    Staged,
    Structured,
    Value,
    is_number,
    is_supported,
    kind_of,
    scalar,
)
from .handles import kept

# A longer tuple, list or dict of unlike things stays opaque.
_MOST_PARTS = 64
# Any of these fits its promise, as an int may not.
_NUMBERS = (float, bool, np.float64)
_RECORDS = (np.ndarray, np.recarray, np.void, np.record)


@dataclass(frozen=True)
class Lent:
    """In a result, it stands for the very object that Python was lent under this number."""

    number: int


@dataclass(frozen=True)
class Promised(Staged):
    """Stands for a part of a result, of which there is no likeness to hand."""

    form: Tree


class Returned(NamedTuple):
    """A leaf: a number, an array, a list, or with a `sample` an object that stays opaque."""

    kind: type
    promise: ops.Promise
    sample: Any = None
    # The dtype that the promised codes stand for.
    coded: np.dtype | None = None
    # The class of a list's items.
    items: type | None = None

    def value(self, cx: Trace, atom: Atom) -> Value:
        if self.sample is not None:
            return Opaque(atom, self.sample)
        if self.items:
            is_text, is_python = self.items is str, self.items in PYTHON_DTYPES
            return containers.new(cx, list, Texts(atom) if is_text else Numbers(atom, is_python))
        is_array = self.kind is np.ndarray
        plain = memory.new_array(cx, atom) if is_array else scalar(atom, self.kind in PYTHON_DTYPES)
        return plain if self.coded is None else coded(self.coded, plain)

    def take(self, result: Any, is_exact: bool) -> list[Any] | None:
        if type(result) is self.kind and self.kind in _NUMBERS and not self.promise[1]:
            return [self.promise[0].type(result)]
        if self.sample is not None:
            fits = _is_of(result, self.kind) if is_exact else isinstance(result, self.kind)
            return [kept(result)] if fits else None
        if is_subclassed(result) or (is_exact and type(result) is not self.kind):
            return None
        if self.items:
            if not {self.items}.issuperset(map(type, result)):
                return None
            if self.items is str:
                kept(result := list(map(sys.intern, result)))
                result = list(map(id, result))
            result = np.array(result, None if result else self.promise[0])
        (dtype, shape), x = self.promise, np.asarray(result)
        if self.coded is not None:
            if x.dtype != self.coded:
                return None
            kept(x := encoded(x))  # for the strings that it may hold
        fits = x.dtype == dtype or (not is_exact and np.can_cast(x.dtype, dtype, "same_kind"))
        fits &= x.ndim == len(shape)
        if is_exact and ONE in shape:
            fits &= all(n == 1 for n, size in zip(x.shape, shape, strict=False) if size == ONE)
        return [np.asarray(x, dtype, "C")[()]] if fits else None


def returning(kind: type, dtype: np.dtype, shape: Sequence[Size | None] = ()) -> Tree:
    own = dtype if is_coded(dtype) else None
    return Tree("leaf", detail=Returned(kind, (code_dtype(dtype), shape), None, own))


def opaque(sample: Any, kind: type | None = None) -> Tree:
    return Tree("leaf", detail=Returned(kind or type(sample), (FLOAT, ()), sample))


NOTHING, TRUTH, TEXT = trees.static(None), returning(bool, BOOL), opaque("text")
SOME_ERROR = Exception("an error")


def form_of(cx: Trace, like: Value) -> Tree:
    """That of a value, with its shapes."""
    like = cx.usable(like)
    if isinstance(like, Promised):
        return like.form
    if isinstance(like, Array) or is_number(like):
        return returning(kind_of(like), dtype_of(cx, like), as_atom(cx, like).type.shape)
    if isinstance(like, Coded):
        return returning(kind_of(like), like.dtype, as_atom(cx, like.codes).type.shape)
    if like is None:
        return NOTHING
    if not (node := trees.split(cx, like)):
        cx.refuse(
            f"A host call cannot return a {kind_of(like).__name__}.",
            "Give arrays and numbers, in tuples, lists or dicts.",
        )
    return replace(node[0], children=tuple(form_of(cx, item) for item in node[1]))


def form_of_sample(x: Any, is_field: bool = False) -> Tree:
    """That of a real object, with lengths that are left open.

    Strings stay opaque outside of records, since their values may decide their dtype.
    """
    kind = type(x)
    if kind in (np.ndarray, *PYTHON_DTYPES) or isinstance(x, np.generic):
        dtype = np.asarray(x).dtype
        if is_supported(dtype) or dtype.char in ("emMUS" if is_field else "emM"):
            return returning(kind, dtype, (None,) * np.ndim(x))
    if kind in _RECORDS and (names := x.dtype.names):
        fields = tuple(form_of_sample(np.asarray(x)[name], True) for name in names)
        records = Tree(Structured, fields, names, (x.dtype, kind))
        return records if all(leaf.sample is None for leaf in records.leaves) else opaque(x)
    if x is Missing:
        return Tree("static", keys=("missing",), detail=x)
    if kind is Lent:
        return Tree("static", keys=(x.number,), detail=x)
    if kind is list and (items := _dtype_of(x)) is not None:
        return Tree("leaf", detail=Returned(list, (items, (None,)), items=type(x[0])))
    if _is_opened(x):
        parts = x.values() if kind is dict else x
        return Tree(kind, tuple(map(form_of_sample, parts)), tuple(x) if kind is dict else ())
    return NOTHING if x is None else opaque(x)


def _is_of(x: Any, kind: type) -> bool:
    """A function may define the class of its result anew at each call."""
    names = ("__module__", "__qualname__", "__bases__", "_fields")
    own = type(x)
    return own is kind or all(getattr(own, n, None) == getattr(kind, n, None) for n in names)


def _is_opened(x: Any) -> bool:
    """Whether it is a container whose items each get a form."""
    kind = type(x)
    is_record = isinstance(x, tuple) and not (hasattr(x, "__dict__") or hasattr(kind, "n_fields"))
    is_keyed = kind is dict and {str, int}.issuperset(map(type, x))
    return (is_record or is_keyed or kind is list) and len(x) <= _MOST_PARTS


def snapshot(x: Any) -> Any:
    """With copies of what the program will take from it, which a later call may change."""
    kind = type(x)
    if kind is np.ndarray:
        return x if x.dtype.kind in "OUS" else x.copy("K")
    if not _is_opened(x):
        return x[:] if kind is list and _dtype_of(x) is not None else x
    if kind is dict:
        return {key: snapshot(item) for key, item in x.items()}
    return list(map(snapshot, x)) if kind is list else tuple.__new__(kind, map(snapshot, x))


def _dtype_of(items: list) -> np.dtype | None:
    """That of the vector which holds these, if they are strings or numbers of one class."""
    kinds = set(map(type, items))
    kind = kinds.pop() if len(kinds) == 1 else object
    if kind is str:
        return INT
    is_numeric = kind in PYTHON_DTYPES or issubclass(kind, np.number | np.bool_)
    return dtype if is_numeric and is_supported(dtype := np.array(items).dtype) else None


def take(form: Tree, result: Any, is_exact: bool) -> list[Any] | None:
    """The value of each leaf, or None if the result has another form.

    Unless `is_exact`, numbers are converted to the promised dtype if it is of their kind.
    """
    if form.kind == "leaf":
        return form.detail.take(result, is_exact)
    if form.kind == "static":
        fits = result is form.detail or (type(result) is Lent and result == form.detail)
        return [] if fits or not is_exact else None
    if is_subclassed(result) and type(result) not in _RECORDS:
        return None
    if is_exact and form.kind is not Structured and not _is_of(result, form.kind):
        return None
    if form.kind is Structured:
        is_alike = type(result) in _RECORDS and result.dtype == form.detail[0]
        result = [np.asarray(result)[name] for name in form.keys] if is_alike else None
    elif not issubclass(form.kind, tuple | list):
        fields = result if isinstance(result, dict) else getattr(result, "__dict__", {})
        fits = tuple(fields) == form.keys if is_exact else set(fields) == set(form.keys)
        result = [fields[key] for key in form.keys] if fits else None
    if not isinstance(result, tuple | list) or len(result) != len(form.children):
        return None
    found = [take(part, x, is_exact) for part, x in zip(form.children, result, strict=True)]
    return None if any(x is None for x in found) else [y for x in found for y in x or ()]


def described(form: Tree) -> str:
    leaf = form.detail if form.kind == "leaf" else None
    if form.kind == "static":
        return f"its argument {form.keys[0]}" if type(form.detail) is Lent else repr(form.detail)
    if leaf and leaf.items:
        return f"a list of {leaf.items.__name__}"
    if leaf and leaf.sample is None and leaf.kind not in PYTHON_DTYPES:
        rank = "NumPy" if issubclass(leaf.kind, np.generic) else f"{len(leaf.promise[1])}-d"
        return f"a {rank} {leaf.promise[0] if leaf.coded is None else leaf.coded}"
    names = [f"{key}: " for key in form.keys] or [""] * len(form.children)
    inside = ", ".join(x + described(y) for x, y in zip(names, form.children, strict=True))
    return f"a {(leaf or form).kind.__name__}{f' of ({inside})' if inside else ''}"
