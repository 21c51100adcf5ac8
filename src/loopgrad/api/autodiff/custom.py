"""Functions whose derivatives the user gives: `custom_jvp` and `custom_vjp`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ... import ops
from ...dispatch import Transparent
from ...frontend import Transformation, Transformed
from ...frontend.arrays import arenas, memory
from ...frontend.containers import trees
from ...frontend.interp.inlining import positional
from ...frontend.registry import intrinsic
from ...frontend.state import Trace, setting
from ...frontend.values import Cell, Partial, Value, retuple
from ...ir import Atom, Block, Builder, Type, Var
from ...transforms.autodiff import floating, is_floating
from ..options import function, positions
from ..staging import as_pair, copies_of, leaving_copies_alone, matching, stage
from .modes import LinearMap


class _Call:
    """One call of a function with a rule. The block's parameters are its floating arguments.

    Rules are traced at once, for one derivative fewer than the call itself. So a rule may call its
    own function, and the recursion ends.
    """

    def __init__(self, cx: Trace, f: Value, args: Sequence[Value], fixed: Sequence[int]) -> None:
        self.cx, self.f = cx, f
        if not all(-len(args) <= i < len(args) for i in fixed):
            problem = f"`nondiff_argnums={fixed}` does not fit the {len(args)} arguments."
            cx.reject(problem, "Count them from 0.")
        self.fixed = {i: args[i] for i in sorted(i % len(args) for i in fixed)}
        self.varying = tuple(x for i, x in enumerate(args) if i not in self.fixed)
        self.inputs, self.operands = trees.flatten(cx, self.varying, is_floating)
        # For each array that the function returns, the caller's cells that it may be a view of.
        self._viewed: list[list[Cell]] = []
        body = stage(cx, self._run_function, self.operands)
        if not cx.enclosing.derivative_depth and floating(var.atom for var in body.block.free):
            # Only under a derivative does the block show which of those a slope could come from.
            self._viewed.clear()
            with setting(cx.enclosing, derivative_depth=1):
                body = stage(cx, self._run_function, self.operands)
        self.body, self.outputs = body.block, body.result
        self.types = [x.type for x in self.body.results]
        if ops.inner_lengths(self.body, self.body.results):
            problem = "A function with a custom rule returns a length that depends on data."
            cx.reject(problem, "Return a fixed size.")

    def _run_function(self, atoms: Sequence[Atom]) -> Value:
        """The function gets copies, but must do to its caller just what it does without a rule."""
        cx, outside = self.cx, dict(self.cx.heap)
        varying = tuple(cx.unpack(self.inputs.build(cx, atoms)))
        sources = copies_of(cx, self.varying, varying)
        problem = "A function with a custom rule changes a list, dict or object that it is given."
        with leaving_copies_alone(cx, outside, problem):
            result = self.run(self.f, *self.with_fixed(varying))
        for array in trees.arrays(cx, result):
            cells = (
                sources.get(cell, cell) for cell in (array.cell, *arenas.sharers(cx, array.cell))
            )
            self._viewed.append([x for x in cells if x in outside or x in cx.inputs.initial])
        return result

    def primals(self, atoms: Sequence[Atom]) -> tuple[Value, ...]:
        varying = tuple(self.cx.unpack(self.inputs.build(self.cx, atoms)))
        copies_of(self.cx, self.varying, varying)
        return varying

    def with_fixed(self, varying: Sequence[Value]) -> list[Value]:
        rest, count = iter(varying), len(self.fixed) + len(varying)
        return [self.fixed[i] if i in self.fixed else next(rest) for i in range(count)]

    def run(self, code: Value, *args: Value) -> Value:
        cx, before = self.cx, dict(self.cx.heap)
        problem = "A function with a custom rule writes to an array that it did not make."
        rewrite = "Write to a copy, and return that."
        with arenas.own_arrays_only(cx, f"{problem} {rewrite}"):
            result = cx.call(code, *args)
        for place, held in cx.heap.items():
            old = cx.load(place, before)
            is_changed = isinstance(place, Cell) and isinstance(old, Atom) and held is not old
            if is_changed and not arenas.has_only_moved(place, held):
                cx.reject(problem, rewrite)
        return result

    def run_linear(self, rule: Value, *args: Value) -> Value:
        with setting(self.cx.enclosing, in_linear_rule=True):
            return self.run(rule, *self.fixed.values(), *args)

    def pair(self, value: Value, what: str) -> tuple[list[Atom], Value]:
        """What a rule returned: the function's result as atoms, and the rest."""
        cx, rewrite = self.cx, f"Return `(result, {what})`."
        result, rest = as_pair(cx, value, "This rule must return a pair.", rewrite)
        atoms = matching(cx, result, self.outputs, self.types, "rule's result", exact=True)
        return atoms, rest

    def emit(self, primitive: ops.Call, *rules: Block) -> Value:
        cx = self.cx
        result = self.outputs.build(cx, ops.call(cx.b, primitive, self.operands, self.body, *rules))
        if any(self._viewed):
            for array, cells in zip(trees.arrays(cx, result), self._viewed, strict=True):
                for cell in cells:
                    memory.overlap(array.cell, cell)
        return result


def _or_zeros(b: Builder, slopes: Sequence[Atom], types: Sequence[Type]) -> list[Atom]:
    """These for the floating types, and zeros for the others."""
    given = iter(slopes)
    return [next(given) if x.dtype.kind in "fc" else ops.zeros(b, x) for x in types]


def _values(cx: Trace, atoms: Sequence[Atom]) -> Value:
    return trees.flat_tuple(len(atoms)).build(cx, atoms)


@dataclass(frozen=True)
class _Custom(Transformation):
    nondiff_argnums: Sequence[int]

    def __post_init__(self) -> None:
        chosen = positions(self.nondiff_argnums, "nondiff_argnums")
        object.__setattr__(self, "nondiff_argnums", chosen)

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, *rules = parts
        if not cx.enclosing.derivative_depth:
            return cx.call(f, *args, **kwargs)
        if not rules:
            problem = "This function's derivative rule has not been defined."
            cx.reject(problem, "Call its `defjvp` or `defvjp`.")
        with setting(cx.enclosing, derivative_depth=cx.enclosing.derivative_depth - 1):
            call = _Call(cx, f, positional(cx, f, args, kwargs), self.nondiff_argnums)
            return self.with_rules(call, *rules)

    def with_rules(self, call: _Call, *rules: Value) -> Value:
        raise NotImplementedError


class CustomJvp(_Custom):
    def with_rules(self, call: _Call, *rules: Value) -> Value:
        cx, count = call.cx, len(call.operands)
        everything, leaves = trees.flatten(cx, call.varying)

        def run(atoms: list[Atom]) -> Value:
            slopes = _or_zeros(cx.b, atoms[count:], [x.type for x in leaves])
            primals = call.primals(atoms[:count])
            tangents = everything.build(cx, slopes, as_numpy=True)
            results, slope = call.pair(call.run_linear(rules[0], primals, tangents), "tangent")
            slopes = matching(cx, slope, call.outputs, call.types, "rule's tangent")
            return _values(cx, results + floating(slopes))

        return call.emit(ops.CUSTOM_JVP, stage(cx, run, call.operands * 2).block)


class CustomVjp(_Custom):
    def with_rules(self, call: _Call, *rules: Value) -> Value:
        cx, (forward, backward), count = call.cx, rules, len(call.types)

        def run_forward(atoms: list[Atom]) -> Value:
            found = call.run(forward, *call.with_fixed(call.primals(atoms)))
            results, residuals = call.pair(found, "residuals")
            return _values(cx, results), _opened(residuals)

        staged = stage(cx, run_forward, call.operands)
        residuals, first = staged.result.children[1], staged.block
        kept = first.results[count:]
        lengths, params = ops.seen_from_outside(first, kept)
        cotangents = [Var(type) for type in call.types if type.dtype.kind in "fc"]

        def run_backward(atoms: list[Atom]) -> Value:
            seeds = _or_zeros(cx.b, atoms[len(params) :], call.types)
            saved = _closed(residuals.build(cx, atoms[len(lengths) : len(params)]))
            seed = call.outputs.build(cx, seeds, as_numpy=True)
            # A pullback may be differentiated after the derivative that made it has ended.
            depth = cx.enclosing.derivative_depth or int(not cx.enclosing.in_linear_rule)
            with setting(cx.enclosing, derivative_depth=depth):
                found = call.run_linear(backward, saved, seed)
            types = [x.type for x in call.operands]
            gradients = matching(cx, found, call.inputs, types, "backward rule's result")
            return _values(cx, gradients)

        first = Block(first.params, first.ops, (*first.results[:count], *lengths, *kept))
        second = stage(cx, run_backward, (), params + cotangents).block
        return call.emit(ops.CUSTOM_VJP, first, second)


class _Opened(NamedTuple):
    """A pullback among the residuals, as a tree whose leaves are the values that it keeps."""

    without_parts: Transformed
    parts: tuple


def _opened(value: Value) -> Value:
    if isinstance(value, Transformed) and isinstance(value.transformation, LinearMap):
        return _Opened(Transformed(value.transformation, ()), value.parts)
    return retuple(value, map(_opened, value)) if isinstance(value, tuple) else value


def _closed(value: Value) -> Value:
    if isinstance(value, _Opened):
        return Transformed(value.without_parts.transformation, value.parts)
    return retuple(value, map(_closed, value)) if isinstance(value, tuple) else value


class WithJvp(Transparent):
    def defjvp(self, jvp: Callable[..., Any]) -> Callable[..., Any]:
        """`jvp(*nondiff, primals, tangents)` returns the result and its tangent."""
        self.parts = (self.parts[0], jvp)
        return jvp

    def defjvps(self, *jvps: Callable[..., Any] | None) -> None:
        """One rule for each argument: `jvp(tangent, result, *primals)`, or None for no slope."""
        self.parts = (self.parts[0], partial(_summed_jvps, self.parts[0], jvps))


def _summed_jvps(f: Any, jvps: Any, primals: Any, tangents: Any) -> Any:
    result = f(*primals)
    total = result * 0.0 if all([jvp is None for jvp in jvps]) else 0.0
    for jvp, tangent in zip(jvps, tangents, strict=True):
        if jvp is not None:
            total = total + jvp(tangent, result, *primals)
    return result, total


class WithVjp(Transparent):
    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """`fwd(*args)` returns the result and residuals. `bwd(*nondiff, residuals, cotangent)`
        returns a tuple with a cotangent, or None, for each other argument.
        """
        self.parts = (self.parts[0], fwd, bwd)


def custom_jvp(fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> WithJvp:
    """`fun`, differentiated in every mode by the rule given to the result's `defjvp`."""
    return WithJvp(CustomJvp(nondiff_argnums), (function(fun),))


def custom_vjp(fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> WithVjp:
    """`fun`, differentiated in every mode by the rules given to the result's `defvjp`."""
    return WithVjp(CustomVjp(nondiff_argnums), (function(fun),))


def _defining(cx: Trace, f: Any, method: str) -> Any:
    """A definition in compiled code takes effect as it is traced, so it may be under no branch."""
    if cx.enclosing.made_in.get(f) is not cx.b.scope:
        problem = "A rule must be defined right where its function is."
        cx.refuse(problem, f"Move the call of `{method}` there.")
    return f


@intrinsic((WithJvp, "defjvp"))
def _defjvp(cx: Trace, f: Value, jvp: Value) -> Value:
    return _defining(cx, f, "defjvp").defjvp(jvp)


@intrinsic((WithJvp, "defjvps"))
def _defjvps(cx: Trace, f: WithJvp, *jvps: Value) -> None:
    _defining(cx, f, "defjvps").defjvp(Partial(_summed_jvps, (f.parts[0], jvps)))


@intrinsic((WithVjp, "defvjp"))
def _defvjp(cx: Trace, f: Value, fwd: Value, bwd: Value) -> None:
    _defining(cx, f, "defvjp").defvjp(fwd, bwd)
