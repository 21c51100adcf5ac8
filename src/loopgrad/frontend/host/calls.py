"""Calls a Python function while the program runs, and takes its results back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import FLOAT, INT, Atom, CompileError
from ..containers import settings
from ..containers.trees import Tree
from ..state import Trace
from ..values import Value, sample_of
from . import journal
from .forms import described, form_of_sample, snapshot, take
from .handles import kept, raising
from .materialising import Materialiser


def call(
    cx: Trace,
    function: Value,
    args: Sequence[Value],
    kwargs: dict[str, Value],
    form: Tree,
    *,
    name: str = "",
    is_routine: bool = False,
    copies: bool = False,
) -> Value:
    """`function(*args, **kwargs)`, called when the program gets here.

    A routine has no effect, and leaves its arguments alone unless it is to get `copies`.
    """
    passed = Materialiser(cx, copies=copies or not is_routine)
    make = passed.callable_for((function, tuple(args), tuple(kwargs.items())))
    promises = [leaf.promise for leaf in form.leaves]
    shapes = [[None if n is None else passed.slot(n) for n in shape] for _, shape in promises]
    name = name or getattr(sample_of(function), "__name__", "a function")

    def run(values: Sequence[Any]) -> list[Any]:
        def called() -> Any:
            callee, given, named = make(values)
            return callee(*given, **dict(named))

        result = called() if is_routine else journal.once(name, called, snapshot)
        found = take(form, result, is_exact=False)
        if found is None:
            what = f"{described(form_of_sample(result))}, not {described(form)}"
            raise TypeError(f"`{name}` returned {what}")
        for x, slots in zip(found, shapes, strict=True):
            wanted = tuple(
                n if i is None else int(values[i]) for n, i in zip(x.shape, slots, strict=True)
            )
            if x.shape != wanted:
                raise TypeError(f"`{name}` returned an array of shape {x.shape}, not {wanted}")
        return found

    cx.log.has_host_effects |= not is_routine
    atoms = emit(cx, name, run, passed.atoms, promises, is_routine)
    return form.unflatten(cx, [x.value(cx, y) for x, y in zip(form.leaves, atoms, strict=True)])


def emit(
    cx: Trace,
    name: str,
    run: Callable[[Sequence[Any]], list[Any]],
    atoms: Sequence[Atom],
    promises: Sequence[ops.Promise],
    is_routine: bool = False,
    **traits: Any,
) -> list[Atom]:
    primitive = ops.ROUTINE if is_routine else ops.HOST
    if not is_routine or traits.get("is_guess"):  # Our own routines give no warnings.
        run, atoms = _under_settings(cx, run, atoms)
    add: Callable[..., list[Atom]] = functools.partial(
        ops.call_host, cx.b, primitive, name, **traits
    )
    if cx.handlers.caught and not is_routine:
        return _call_catching(cx, add, run, atoms, promises)
    return add(run, atoms, promises)


def _under_settings(cx: Trace, run: Any, atoms: Sequence[Atom]) -> tuple[Any, Sequence[Atom]]:
    if (wrapped := settings.around(cx, run, ()))[0] is run:
        return run, atoms
    passed, count = Materialiser(cx), len(atoms)
    make = passed.callable_for(wrapped)

    def under(values: Sequence[Any]) -> list[Any]:
        function, args = make(values[count:])
        return function(*args, values[:count])

    return under, [*atoms, *passed.atoms]


def _call_catching(
    cx: Trace,
    emit: Callable[..., list[Atom]],
    run: Callable[[Sequence[Any]], list[Any]],
    atoms: Sequence[Atom],
    promises: Sequence[ops.Promise],
) -> list[Atom]:
    """Inside `try`, an exception comes back as a value, for a check to raise."""
    kinds = cx.handlers.caught
    atoms = [*atoms, *(n for _, shape in promises for n in shape if n is not None)]
    slots = [[None if n is None else atoms.index(n) for n in shape] for _, shape in promises]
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
