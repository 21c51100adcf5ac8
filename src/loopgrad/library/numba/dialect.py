"""Reads a function's source as Numba does.

Note [Numba's dialect]
Calling a Numba function gives Numba's answer, which is not always that of its source under Python.
Every number is a machine number, so an int wraps round and a float32 widens beside a literal.
`math` never raises, globals are constants, and draws come from Numba's own generators. So its
frames get an evaluator of their own, in which each number is a NumPy scalar.
"""

from __future__ import annotations

import ast
import dis
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import dtype_of
from ...frontend.control.branches import each_case
from ...frontend.interp.expressions import Evaluator
from ...frontend.interp.inlining import inline, source_of_function
from ...frontend.objects.subscripts import get_item
from ...frontend.operators.operators import OPERATORS
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import (
    Array,
    Cell,
    External,
    Frame,
    Maybe,
    Structured,
    Value,
    is_number,
    is_static,
    kind_of,
    sample_of,
)
from ...ir import Location
from ...transforms.independent import Licence, free_trips
from ..broadcast_loops import for_each, may_rewrite_loops
from . import arithmetic, builtins, containers, draws, overloads
from .types import Spec, as_dtype, as_value, boxed, cast, is_numbas, machine_number, named_by

_OPERATOR_KINDS: dict[Any, Any] = {function: kind for kind, (function, _) in OPERATORS.items()}
_OPERATOR_KINDS[pow] = ast.Pow


@dataclass(frozen=True)
class Dialect:
    """The options of one of Numba's functions."""

    # Whether a division of numbers by zero raises.
    raises: bool = True
    is_parallel: bool = False
    # Whether `fastmath` lets any loop's sums be done in another order.
    reassociates: bool = False
    # The declared types of variables.
    declared: tuple[tuple[str, Any], ...] = ()
    # What Numba took each global for, in each of its own compilations so far.
    frozen: Callable[[str], list[Any]] = field(default=lambda name: [], compare=False)

    def __call__(self, cx: Trace, frame: Frame, caller: Location | None) -> Evaluator:
        return _NumbaEvaluator(cx, frame, caller)

    def run(self, cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
        source = source_of_function(cx.b, cx.inputs, function)
        if source is None:
            return cx.call(function, *args, **kwargs)
        source.frame.dialect = self
        named = {name: machine_number(x) for name, x in kwargs.items()}
        return inline(cx, source, tuple(map(machine_number, args)), named)


def dialect_of(cx: Trace, options: dict[str, Any], **settings: Any) -> Dialect:
    """A function that does not choose an error model or `fastmath` has that of its caller."""
    caller = around(cx)
    model = options.get("error_model", "numpy" if caller and not caller.raises else "python")
    fast = options.get("fastmath", bool(caller and caller.reassociates))
    reassociates = fast is True or (
        isinstance(fast, set | frozenset) and bool(fast & {"reassoc", "fast"})
    )
    return Dialect(model != "numpy", bool(options.get("parallel")), reassociates, **settings)


def around(cx: Trace) -> Dialect | None:
    """That of the innermost of the user's functions, if it is Numba's."""
    frame = next((x for x in reversed(cx.frames) if isinstance(x.function, External)), None)
    return frame.dialect if frame and isinstance(frame.dialect, Dialect) else None


class _NumbaEvaluator(Evaluator):
    def __init__(self, cx: Trace, frame: Frame, caller: Location | None) -> None:
        super().__init__(cx, frame, caller)
        self.dialect: Any = frame.dialect
        is_inner = frame.parent and frame.parent.dialect is frame.dialect
        self._declared = {} if is_inner else dict(self.dialect.declared)
        self._node: Any = frame.definition.node
        # For each temporary array of narrow ints, its elements before they wrapped round.
        self._unwrapped: dict[Cell, Value] = {}

    # Where we are.

    def mark(self, node: Any) -> None:
        super().mark(node)
        self._node = node

    def _inside(self, is_wanted: Callable[[Any], bool]) -> set[ast.AST]:
        blocks = filter(is_wanted, ast.walk(self.frame.definition.node))
        return {x for block in blocks for line in block.body for x in ast.walk(line)}  # type: ignore[attr-defined]

    @cached_property
    def _in_object_mode(self) -> set[ast.AST]:
        return self._inside(
            lambda x: isinstance(x, ast.With) and "objmode" in ast.unparse(x.items[0])
        )

    @cached_property
    def _in_parallel(self) -> set[ast.AST]:
        return self._inside(_is_prange)

    @property
    def _is_python(self) -> bool:
        return self._node in self._in_object_mode

    @property
    def _raises(self) -> bool:
        is_shared = self.dialect.is_parallel and self._node in self._in_parallel
        return self.dialect.raises and not is_shared

    def end_loop(self, node: ast.For, start: int) -> None:
        is_shared = self.dialect.is_parallel and _is_prange(node) and node not in self._in_parallel
        if (is_shared or self.dialect.reassociates) and may_rewrite_loops(self.cx):
            free_trips(self.cx.b, start, Licence.THREADS if is_shared else Licence.SUMS)

    # Names.

    def value(self, node: ast.expr) -> Value:
        folded = isinstance(node, ast.BinOp | ast.UnaryOp) and _folded(node)
        value = folded[0] if folded else super().value(node)
        if self._is_python:
            return boxed(self.cx, value) if self._is_from_numba(node, value) else value
        if isinstance(value, Structured) and value.kind is np.void:
            return replace(value, kind=np.record)  # whose fields are attributes too
        if isinstance(value, External) and is_numbas(value.sample, "Type"):
            return as_value(named_by(self.cx, value))
        return machine_number(value)

    def _is_from_numba(self, node: ast.expr, value: Value) -> bool:
        """Whether it is a number in a variable, which `objmode` gets as one of Python's."""
        return isinstance(node, ast.Name) and is_number(value) and bool(self.variable(node.id))

    def _outer_name(self, name: str) -> Value:
        value = super()._outer_name(name)
        if self._is_python or not (is_number(value) or isinstance(value, tuple | str | None)):
            return value
        now = self.cx.constant(value, "A global")
        if is_static(now) and any(repr(x) != repr(now) for x in self.dialect.frozen(name)):
            self.cx.refuse(
                f"`{name}` has changed since Numba compiled this function, which keeps the old"
                " value.",
                "Pass it as an argument, or call the function's `recompile()`.",
            )
        return now

    def assign(self, target: ast.expr, value: Value) -> None:
        self._unwrapped.clear()
        if isinstance(target, ast.Name):
            value = cast(self.cx, machine_number(value), self._declared.get(target.id))
        super().assign(target, value)

    def _Subscript(self, node: ast.Subscript) -> Value:
        cx, owner, index = self.cx, self.value(node.value), self.value(node.slice)
        self.mark(node)
        if isinstance(owner, type | Spec):
            index = tuple(map(_plain_slice, index if isinstance(index, tuple) else (index,)))
            return Spec(cx.run_now(operator.getitem, named_by(cx, owner), index))
        item = get_item(cx, owner, containers.as_key(cx, owner, index))
        return containers.as_item(cx, owner, item) if not isinstance(index, slice) else item

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        # The copy of an instance's list or dict has lost its declared type.
        fields = getattr(getattr(kind_of(owner), "_numba_type_", None), "struct", {})
        return cast(self.cx, self.cx.attribute(owner, node.attr), fields.get(node.attr))

    def set_item(self, owner: Value, index: Value, item: Value) -> None:
        cx = self.cx
        if isinstance(owner, Array) and is_number(item) and not self._is_python:
            item = as_dtype(cx, item, owner.dtype)
        super().set_item(
            owner, containers.as_key(cx, owner, index), containers.as_item(cx, owner, item)
        )

    # Operators.

    def operate(self, kind: type[ast.AST], *operands: Value) -> Value:
        if kind not in OPERATORS or self._is_python or kind is ast.MatMult:
            return super().operate(kind, *operands)
        if any(isinstance(x, Maybe) for x in operands):
            return each_case(self.cx, partial(self.operate, kind), *operands)
        operands = tuple(map(machine_number, operands))
        result: Value = NotImplemented
        if all(map(is_number, operands)):
            result = arithmetic.on_numbers(self.cx, kind, operands, self._raises)
        elif arithmetic.are_numeric(operands):
            result = self._on_arrays(OPERATORS[kind][1], operands, kind)
        return super().operate(kind, *operands) if result is NotImplemented else result

    def _on_arrays(self, ufunc: np.ufunc, operands: tuple, kind: Any = None) -> Value:
        """Numba runs a whole expression on scalars, which widen, and casts only its result."""
        cx, dtypes = self.cx, [dtype_of(self.cx, x) for x in operands]
        wide = [self._unwrapped.get(x.cell, x) if _is_whole(x) else x for x in operands]
        is_narrow = any(x.kind in "biu" and x.itemsize < 8 for x in dtypes)
        loop = (is_narrow or np.uint64 in dtypes) and arithmetic.loop_for(ufunc, *dtypes)
        if not loop or ufunc.nout > 1:
            return arithmetic.by_ufunc(cx, ufunc, operands)
        exact = arithmetic.on_numbers(cx, kind, wide, False) if kind else NotImplemented
        exact = arithmetic.by_ufunc(cx, ufunc, wide) if exact is NotImplemented else exact
        result = as_dtype(cx, exact, loop[-1])
        if isinstance(result, Array) and result is not exact:
            self._unwrapped[result.cell] = exact
        return result

    def operate_in_place(self, kind: type[ast.AST], target: Value, operand: Value) -> Value:
        cx = self.cx
        self._unwrapped.clear()
        if self._is_python or not arithmetic.are_numeric((target, operand)) or kind is ast.MatMult:
            if isinstance(target, Maybe) or isinstance(operand, Maybe):
                return each_case(cx, partial(self.operate_in_place, kind), target, operand)
            return super().operate_in_place(kind, target, operand)
        if not isinstance(target, Array):
            return self.operate(kind, target, operand)
        return self.apply(OPERATORS[kind][1], (target, operand, target), {})

    # Calls.

    def apply(self, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
        result = NotImplemented if self._is_python else self._own_call(function, args, kwargs)
        return super().apply(function, args, kwargs) if result is NotImplemented else result

    def _own_call(self, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
        cx, sample = self.cx, sample_of(function)
        if isinstance(function, np.ufunc) and not function.signature:
            return self._ufunc(function, (*args, *kwargs.values()), set(kwargs))
        if is_static(function) and not kwargs and (kind := _OPERATOR_KINDS.get(function)):
            return self.operate(kind, *args) if len(args) < 3 else NotImplemented
        if is_static(function) and (own := builtins.IN_DIALECT.get(function)):
            return Dialect(self._raises).run(cx, own, args, kwargs)
        if function is divmod and all(map(is_number, args)):
            args = builtins.unified(cx, args)
            return self.operate(ast.FloorDiv, *args), self.operate(ast.Mod, *args)
        if is_numbas(sample, "_Intrinsic"):
            cx.refuse(
                f"`{sample.__name__}` is one of Numba's intrinsics, which have no Python source.",
                "Write it with NumPy's functions.",
            )
        if is_numbas(sample, "_ObjModeContextType"):
            self._declared |= {name: named_by(cx, x) for name, x in kwargs.items()}
            return cx.call(np.errstate)
        for version in (builtins.call, draws.call, containers.call_method):
            if (result := version(cx, function, args, kwargs)) is not NotImplemented:
                return result
        if isinstance(function, External) and (
            found := overloads.chosen(cx, function, args, kwargs)
        ):
            return dialect_of(cx, found.options).run(cx, found.function, args, kwargs)
        return NotImplemented

    def _ufunc(self, ufunc: np.ufunc, given: tuple, keywords: set[str]) -> Value:
        operands, outs = given[: ufunc.nin], given[ufunc.nin :]
        if keywords - {"out"} or len(outs) > 1 or not arithmetic.are_numeric(given):
            return NotImplemented
        if outs and any(_shares_memory(outs[0], x) for x in operands):
            element = helper(lambda cx, *scalars: arithmetic.by_ufunc(cx, ufunc, scalars))
            self.cx.call(_in_order, element, outs[0], *operands)
            return outs[0]
        if not outs:
            is_fused = any(isinstance(x, Array) for x in operands)
            return (
                self._on_arrays(ufunc, operands)
                if is_fused
                else arithmetic.by_ufunc(self.cx, ufunc, operands)
            )
        super().set_item(outs[0], ..., arithmetic.by_ufunc(self.cx, ufunc, operands))
        return outs[0]


@lru_cache(maxsize=4096)
def _folded(node: ast.expr) -> list[Any]:
    """The constant, if any, that Python has made of literals before Numba sees them: `2**63`."""
    if any(isinstance(x, ast.Name) for x in ast.walk(node)):
        return []
    code = compile(ast.fix_missing_locations(ast.Expression(node)), "", "eval")
    steps = (step.opname for step in dis.get_instructions(code))
    return [eval(code)] if all(x.startswith(("RESUME", "LOAD", "RETURN")) for x in steps) else []


def _is_prange(node: ast.AST) -> bool:
    return isinstance(node, ast.For) and "prange" in ast.unparse(node.iter)


def _shares_memory(out: Value, x: Value) -> bool:
    return isinstance(out, Array) and isinstance(x, Array) and x.cell is out.cell and x != out


def _in_order(function: Any, out: Any, *operands: Any) -> None:
    """Numba copies no operand first, so in `x[1:] += x[:-1]` each element sees those before it."""
    spread = [np.broadcast_to(x, out.shape) for x in operands]

    def visit(index: Any) -> None:
        out[index] = function(*[x[index] for x in spread]).astype(out.dtype)

    for_each(out.shape, visit)


def _is_whole(x: Value) -> bool:
    return isinstance(x, Array) and not x.view


def _plain_slice(part: Any) -> slice:
    return slice(None, None, part.step and int(part.step))
