"""Runs a real solver on the user's functions, compiled. See Note [Subprograms]."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from .. import ops, passes
from ..dispatch.subprograms import Subprogram
from ..frontend import containers, host
from ..frontend.arrays import arenas, memory
from ..frontend.containers import trees
from ..frontend.containers.trees import Tree
from ..frontend.host import fallback
from ..frontend.host.fallback.lending import Lender
from ..frontend.host.fallback.natures import is_inert
from ..frontend.host.forms import Promised
from ..frontend.host.materialising import Materialiser
from ..frontend.outputs.results import changed_places
from ..frontend.registry import helper, is_users
from ..frontend.state import Behaviour, Raised, Trace, behaviour_of, setting
from ..frontend.state.context import Calls
from ..frontend.state.recipes import Applied, Converted, Recipe, RecipeWriter, Tupled
from ..frontend.state.retrying import rewinding
from ..frontend.state.strategy import Restart
from ..frontend.values import (
    PYTHON_DTYPES,
    Array,
    Closure,
    Container,
    Dict,
    External,
    Iterator_,
    Opaque,
    Partial,
    Set,
    Staged,
    Transformed,
    Value,
)
from ..ir import TRUE, Atom, Block, CompileError, Fault, Program, Var
from ..transforms.calls import link


@dataclass(frozen=True)
class _Callback(Staged):
    function: Value
    subprogram: Subprogram
    closed: tuple[Atom, ...]
    has_effects: bool
    python_class = FunctionType


@behaviour_of(_Callback)
class _Callbacks(Behaviour[_Callback]):
    def recipe(self, writer: RecipeWriter) -> Recipe:
        if isinstance(writer, Lender):  # Another function may change what this one closes over.
            return writer.recipe(self.value.function)
        slots: list[Recipe] = [Converted(_itself, writer.slot(x)) for x in self.value.closed]
        return Applied(self.value.subprogram.bind, Tupled(tuple, slots))


def _itself(x: Any) -> Any:
    return x


@helper
def compiled(cx: Trace, f: Value, *like: Value) -> Value:
    """`f` for `run_solver`, taking numbers and arrays of the dtypes and shapes of `like`.

    If it changes anything outside itself, or does not compile, Python runs it.
    """
    rewind = rewinding(cx)
    try:
        if callback := _staged(cx, f, like):
            return callback
    except Fault:
        raise
    except Raised:
        pass
    except CompileError as error:
        rewind()
        message = f"A solver's function is not compiled: Python runs it. {error.problem}"
        cx.log.host_calls.setdefault(message, error.location or cx.b.location)
        return f
    rewind()
    return f


def _staged(cx: Trace, f: Value, like: tuple) -> _Callback | None:
    memory.resolve_all(cx)
    form, atoms = trees.flatten(cx, like)
    params, before = [Var(x.type) for x in atoms], cx.heap
    with (
        setting(cx, heap=dict(before)),
        setting(cx.enclosing, is_staged=True, calls=Calls(), derivative_depth=0),
        setting(cx.enclosing, in_linear_rule=False),
        setting(cx.handlers, caught=()),
        arenas.own_arrays_only(cx, None),
        cx.b.inside() as scope,
    ):
        args = cx.unpack(form.build(cx, [x.atom for x in params]))
        given = {x.cell: cx.load(x.cell) for x in args if isinstance(x, Array)}
        writer = Materialiser(cx, copies=False)
        make_result = writer.callable_for(cx.call(f, *args))
        if changed_places(cx.inputs, cx.heap, before | given):
            return None
    block = link(scope.finish(writer.atoms, params), set())
    hosted = [op.param for op in block.walk() if op.primitive is ops.HOST]
    if any(x.is_guess for x in hosted) or ops.named_axes(block):
        return None
    for op in block.walk():  # The whole program must know for which rare cases it may start again.
        if op.primitive is ops.CHECK and op.param.kind is Restart:
            cx.b.append(ops.CHECK, (TRUE,), (), op.param)
    block = passes.remove_dead_code(block)
    closed = sorted(block.free, key=lambda var: var.serial)
    body = passes.detach(Block((*closed, *params), block.ops, block.results))
    subprogram = Subprogram(Program("callback", body), cx.backend, len(params), make_result)
    return _Callback(f, subprogram, tuple(x.atom for x in closed), bool(hosted))


@helper
def is_pure(cx: Trace, *functions: Value) -> bool:
    """Whether what `compiled` gave may be called more often, or less, than SciPy would call it."""
    return not any(not isinstance(x, _Callback) or x.has_effects for x in _code_in(cx, functions))


@helper
def some(cx: Trace, kind: Any, rank: int = 0) -> Value:
    """For the results of `run_solver`: a float array of any shape, or an object like `kind()`."""
    if kind is np.ndarray:
        return Promised(host.returning(kind, PYTHON_DTYPES[float], (None,) * rank))
    return Promised(host.opaque(kind()))


@helper
def run_solver(
    cx: Trace, solver: Value, results_like: Value, *args: Value, name: str, prints: bool = False
) -> Value:
    """`solver(*args)`, run by Python, where `args` may hold what `compiled` gives.

    Its results have no derivative. `name` is for messages. It may raise and warn.
    """
    form, given = host.form_of(cx, results_like), list(_code_in(cx, args))
    callbacks = [x for x in given if isinstance(x, _Callback)]
    if len(callbacks) < len(given):
        return _shaped(cx, form, fallback.call_on_host(cx, solver, args, {}, name=name))
    has_effects = prints or bool(cx.handlers.caught) or any(x.has_effects for x in callbacks)
    solver, args = (solver, args) if has_effects else containers.settings.around(cx, solver, args)
    return host.call(cx, solver, args, {}, form, name=name, is_routine=not has_effects, copies=True)


def _code_in(cx: Trace, value: Value) -> Iterator[Value]:
    """Whatever may run the user's code."""
    if isinstance(value, External | Opaque):
        yield from () if _is_data(value.sample) else (value,)
    elif isinstance(value, _Callback | Closure | Partial | Transformed | Iterator_) or (
        isinstance(value, Container) and is_users(value.kind)
    ):
        yield value
    elif isinstance(value, Set | Dict) and trees.holds_tables(cx, value):
        return
    elif not trees.is_packed(cx, value) and (node := trees.split(cx, value)):
        for item in node[1]:
            yield from _code_in(cx, item)


def _is_data(x: Any) -> bool:
    parts = (x, *getattr(x, "__dict__", {}).values())
    return all(map(is_inert, parts)) and not type(x).__module__.startswith("numpy.random")


def _shaped(cx: Trace, form: Tree, found: Value) -> Value:
    """With the lengths that were promised, in place of those that a run would measure."""

    def leaf(promised: Any, x: Value) -> Value:
        shape = promised.promise[1]
        if not isinstance(x, Array) or None in shape:
            return x
        return memory.new_array(cx, ops.relabel(cx.b, memory.read(cx, x), shape))

    parts = trees.flatten_like(cx, form, found) or []
    return form.unflatten(cx, map(leaf, form.leaves, parts))
