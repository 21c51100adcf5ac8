"""Python's operators and truth test, on any values."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..ir import FALSE, TRUE, ZERO, Atom, constant
from . import containers, memory, python_numbers
from .branches import branch, each_case
from .conversion import as_atom, as_bool, is_sequence, list_items
from .text import text
from .trace import Trace
from .ufuncs import apply_ufunc
from .values import (
    Array,
    Closure,
    Container,
    External,
    Maybe,
    Partial,
    Range,
    Scalar,
    Transformed,
    Value,
    is_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)

OPERATORS: dict[type[ast.AST], tuple[Callable[..., Any], np.ufunc]] = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.remainder),
    ast.Pow: (operator.pow, np.power),
    ast.MatMult: (operator.matmul, np.matmul),
    ast.LShift: (operator.lshift, np.left_shift),
    ast.RShift: (operator.rshift, np.right_shift),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
    ast.USub: (operator.neg, np.negative),
    ast.UAdd: (operator.pos, np.positive),
    ast.Invert: (operator.invert, np.invert),
    ast.Lt: (operator.lt, np.less),
    ast.LtE: (operator.le, np.less_equal),
    ast.Gt: (operator.gt, np.greater),
    ast.GtE: (operator.ge, np.greater_equal),
    ast.Eq: (operator.eq, np.equal),
    ast.NotEq: (operator.ne, np.not_equal),
    ast.Call: (abs, np.absolute),
}


def operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    return each_case(cx, partial(_operate, cx, kind), *operands)


def _operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    function, ufunc = OPERATORS[kind]
    has_array = any(isinstance(x, Array) for x in operands)
    has_sequence = any(map(is_sequence, operands))
    has_numpy = any(is_number(x) and not is_python_number(x) for x in operands)
    if kind is ast.BitOr and any(isinstance(getattr(x, "sample", x), type) for x in operands):
        return tuple(operands)  # as `isinstance` takes it
    if all(map(is_static, operands)) and not (has_sequence and has_numpy):
        return cx.run_now(function, *operands)
    kinds = [kind_of(x) for x in operands]
    if kinds[0] is str and (kind in (ast.Mod, ast.Mult) or (kind is ast.Add and kinds[1] is str)):
        return text(cx, function, *operands)
    if any(x is None or isinstance(x, str) for x in operands):
        if kind in (ast.Eq, ast.NotEq) and all(is_number(x) or is_static(x) for x in operands):
            return kind is ast.NotEq
        if kind not in (ast.Eq, ast.NotEq) and any(x is None for x in operands):
            names = " and ".join(repr(kind_of(x).__name__) for x in operands)
            cx.fail(TypeError, f"unsupported operand type(s): {names}")
    elif kind is ast.MatMult:
        return cx.call(np.matmul, *operands)
    elif all(map(is_python_number, operands)):
        return python_numbers.operate(cx, ufunc, *operands)
    elif has_array or all(map(is_number, operands)) or (has_numpy and kind is not ast.Mult):
        # `a ** 2` is `np.square(a)`, whose type differs for bools.
        if (
            kind is ast.Pow
            and isinstance(operands[0], Array)
            and type(operands[1]) is int
            and operands[1] == 2
        ):
            return apply_ufunc(cx, np.square, operands[:1])
        return apply_ufunc(cx, ufunc, operands)
    elif has_sequence and len(operands) == 2:
        return _on_sequences(cx, kind, *operands)
    _refuse(cx, operands)


def _refuse(cx: Trace, operands: tuple[Value, ...]) -> NoReturn:
    names = " and ".join(kind_of(x).__name__ for x in operands)
    cx.refuse(f"This operator is not supported for {names}.", "Use it on arrays or numbers.")


def _on_sequences(cx: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    kinds = [
        next((k for k in (tuple, list) if issubclass(kind_of(x), k)), None) for x in (left, right)
    ]
    if kind is ast.Mult and not kinds[0]:
        left, right, kinds = right, left, kinds[::-1]
    if kind is ast.Mult and kinds[0] and is_number(right):
        items = cx.run_now(
            operator.mul, list_items(cx, left), cx.constant(right, "A list's length")
        )
    elif kind is ast.Add and kinds[0] and kinds[0] is kinds[1]:
        items = (*list_items(cx, left), *list_items(cx, right))
    elif kind in (ast.Eq, ast.NotEq) and all(kinds):
        ours, theirs = list_items(cx, left), list_items(cx, right)
        alike = kinds[0] is kinds[1] and len(ours) == len(theirs)
        same = _all_equal(cx, list(zip(ours, theirs, strict=True))) if alike else FALSE
        return scalar(same if kind is ast.Eq else ops.apply(cx.b, "invert", same), True)
    elif is_number(left) or is_number(right):
        if kind in (ast.Eq, ast.NotEq):
            return kind is ast.NotEq
        cx.fail(TypeError, "unsupported operand type(s): a number and a list or tuple")
    else:
        _refuse(cx, (left, right))
    return tuple(items) if kinds[0] is tuple else containers.new_list(cx, items)


def _all_equal(cx: Trace, pairs: list[tuple[Value, Value]]) -> Atom:
    same: Atom = TRUE
    for x, y in pairs:
        if isinstance(x, Array) or isinstance(y, Array):
            cx.refuse(
                "Lists or tuples that hold arrays cannot be compared.", "Use `np.array_equal`."
            )
        same = ops.apply(cx.b, "bitwise_and", same, truth(cx, operate(cx, ast.Eq, x, y)))
    return same


def operate_in_place(cx: Trace, kind: type[ast.AST], target: Value, operand: Value) -> Value:
    def apply(target: Value, operand: Value) -> Value:
        if isinstance(target, Array) and kind is ast.MatMult:
            cx.refuse("`@=` is not supported.", "Write `a[...] = a @ b`.")
        if isinstance(target, Array):
            return apply_ufunc(cx, OPERATORS[kind][1], (target, operand), out=target)
        if kind_of(target) is list:
            if kind is ast.Add:
                cx.call(cx.attribute(target, "extend"), operand)
            else:
                containers.store(cx, target, list_items(cx, _operate(cx, kind, target, operand)))
            return target
        return _operate(cx, kind, target, operand)

    return each_case(cx, apply, target, operand)


def compare(cx: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    if kind in OPERATORS:
        return operate(cx, kind, left, right)
    holds = _is(cx, left, right) if kind in (ast.Is, ast.IsNot) else _is_in(cx, left, right)
    return scalar(holds if kind in (ast.Is, ast.In) else ops.apply(cx.b, "invert", holds), True)


def _is(cx: Trace, left: Value, right: Value) -> Atom:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Maybe) and other is None:
            return ops.apply(cx.b, "invert", one.is_present)
        if isinstance(one, Scalar) and kind_of(one) is bool and isinstance(other, bool):
            return ops.apply(cx.b, "equal", one.atom, other)
    left, right = cx.usable(left), cx.usable(right)
    if isinstance(left, Array) and isinstance(right, Array) and not (left.view or right.view):
        if left.cell.aliases.get(right.cell, True):
            return ops.apply(cx.b, "equal", left.cell.identity, right.cell.identity)
    elif isinstance(left, Container) and isinstance(right, Container):
        return ops.apply(cx.b, "equal", left.identity, right.identity)
    elif isinstance(left, External) and isinstance(right, External):
        return TRUE if left == right else FALSE
    elif not any(isinstance(x, Maybe) for x in (left, right)):
        is_singular = isinstance(left, bool | Container) or not (
            is_number(left) or is_sequence(left)
        )
        if kind_of(left) is not kind_of(right) or (is_singular and not isinstance(left, Array)):
            return TRUE if left is right else FALSE
    cx.refuse("`is` is not supported for these values.", "Compare with `==`, or with `is None`.")


def _is_in(cx: Trace, item: Value, group: Value) -> Atom:
    if is_static(item) and is_static(group):
        return constant(cx.run_now(operator.contains, group, item), TRUE.type.dtype)
    if kind_of(group) is dict:
        return TRUE if containers.key(cx, item) in containers.fields(cx, group) else FALSE
    if isinstance(group, Array | Range | range):
        return truth(cx, cx.call(np.any, apply_ufunc(cx, np.equal, (group, item))))
    if not is_sequence(group):
        _refuse(cx, (item, group))
    found: Atom = FALSE
    for other in list_items(cx, group):
        found = ops.apply(cx.b, "bitwise_or", found, _all_equal(cx, [(item, other)]))
    return found


def truth(cx: Trace, value: Value) -> Atom:
    b, value = cx.b, cx.usable(value)
    if isinstance(value, Scalar):
        return as_bool(b, value.atom)
    if isinstance(value, Maybe):
        present = branch(
            cx, value.is_present, lambda: scalar(truth(cx, value.value)), lambda: np.False_
        )
        return as_atom(cx, present)
    if isinstance(value, Array):
        only = ops.apply(b, "equal", ops.times(b, *value.shape), 1)
        message = "The truth value of an array without exactly one element is ambiguous."
        cx.require(only, ValueError, f"{message} Use a.any() or a.all()")
        return as_bool(b, ops.read(b, memory.read(cx, value), (ZERO,) * len(value.shape)))
    if isinstance(value, Range):
        return ops.apply(b, "less", ZERO, value.length)
    if kind_of(value) in (list, dict):
        return ops.apply(b, "less", ZERO, containers.count(cx, value))
    if is_static(value) or isinstance(value, tuple | Closure | Partial | Transformed):
        return TRUE if value else FALSE
    has_own_truth = any(hasattr(kind_of(value), name) for name in ("__bool__", "__len__"))
    if isinstance(value, External | Container) and not has_own_truth:
        return TRUE
    _refuse(cx, (value,))
