"""Calls a Python function while the program runs, and takes its results back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import ops
from ..ir import BOOL, FLOAT, INT, ONE, Atom, CompileError
from . import containers, memory, trees
from .array_likes import is_subclassed
from .conversion import as_atom, dtype_of
from .parcels import Parcel, Recipe, kept, raising
from .trace import Trace
from .values import PYTHON_DTYPES, Array, Opaque, Value, is_number, is_supported, kind_of, scalar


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


def call(
    cx: Trace,
    function: Value,
    args: Sequence[Value],
    kwargs: dict[str, Value],
    form: Form,
    *,
    name: str = "",
    is_routine: bool = False,
    is_guess: bool = False,
    may_keep: bool = False,
) -> Value:
    """`function(*args, **kwargs)`, called when the program gets here.

    A routine has no effect, and leaves its arguments alone. A form that `is_guess` was found by
    trying the function, so a result that does not fit it is no fault of the user's.
    """
    parcel = Parcel(cx, copies=not is_routine)
    callee, given, named = map(parcel.add, (function, tuple(args), tuple(kwargs.items())))
    promises = [leaf.promise for leaf in form.leaves() if leaf.promise]
    shapes = [[None if n is None else parcel.slot(n) for n in shape] for _, shape in promises]
    name = name or getattr(getattr(function, "sample", function), "__name__", "a function")

    def run(values: Sequence[Any]) -> list[Any]:
        result = callee(values)(*given(values), **dict(named(values)))
        found = form.take(result, is_guess)
        if found is None:
            raise _misfit(name, f"{form_of_sample(result)}, not {form}", is_guess)
        for x, slots in zip(found, shapes, strict=True):
            wanted = tuple(
                n if i is None else int(values[i]) for n, i in zip(x.shape, slots, strict=True)
            )
            if x.shape != wanted:
                raise _misfit(name, f"an array of shape {x.shape}, not {wanted}", is_guess)
        return found

    emit = functools.partial(
        ops.call_host, cx.b, ops.ROUTINE if is_routine else ops.HOST, name, may_keep=may_keep
    )
    if cx.caught and not is_routine:
        return form.build(cx, iter(_call_catching(cx, emit, run, parcel.atoms, promises)))
    return form.build(cx, iter(emit(run, parcel.atoms, promises)))


def _call_catching(
    cx: Trace,
    emit: Callable[..., list[Atom]],
    run: Recipe,
    atoms: Sequence[Atom],
    promises: Sequence[ops.Promise],
) -> list[Atom]:
    """Inside `try`, an exception comes back as a value, for a check to raise."""
    kinds, parcel = cx.caught, list(atoms)
    slots = [[None if n is None else parcel.index(n) for n in shape] for _, shape in promises]
    dtypes = [dtype for dtype, _ in promises]

    def attempt(values: Sequence[Any]) -> list[Any]:
        try:
            return [*run(values), np.int64(-1), np.float64(0)]
        except kinds as error:
            if isinstance(error, CompileError):
                raise
            shapes = [[0 if slot is None else values[slot] for slot in own] for own in slots]
            blanks = [np.zeros(*pair)[()] for pair in zip(shapes, dtypes, strict=True)]
            return [*blanks, np.int64(kinds.index(_narrowest(kinds, error))), kept(error)]

    both = [*promises, (INT, ()), (FLOAT, ())]
    *results, number, handle = emit(attempt, atoms, both)
    for position, kind in enumerate(kinds):
        cx.check(ops.apply(cx.b, "not_equal", number, position), raising(kind), handle)
    return results


def _narrowest(kinds: Sequence[type], error: BaseException) -> type:
    """What to take the exception for, so that an outer handler knows it if it is raised again."""
    found, *others = (kind for kind in kinds if isinstance(error, kind))
    for kind in others:
        found = kind if issubclass(kind, found) else found
    return found


def _misfit(name: str, what: str, is_guess: bool) -> Exception:
    if not is_guess:
        return TypeError(f"`{name}` returned {what}")
    return CompileError(
        f"`{name}` returned {what} as it did when it was tried on made-up values.",
        "Call it through `lg.callback`, which is told the type of the result.",
    )
