"""Python's operators and truth test, on any values."""

from __future__ import annotations

import abc
import ast
import dataclasses
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..ir import BOOL, FALSE, TRUE, ZERO, Atom, CompileError
from . import containers, memory, objects, python_numbers
from .branches import branch, each_case
from .conversion import as_atom, as_bool, conform, dtype_of, is_sequence, list_items
from .identity import is_same
from .text import text
from .trace import Trace
from .ufuncs import apply_ufunc
from .values import (
    Array,
    Choice,
    Closure,
    Column,
    Container,
    External,
    Iterator_,
    Maybe,
    Opaque,
    Partial,
    Range,
    Scalar,
    Transformed,
    Value,
    is_list_or_tuple,
    is_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)
from .wide_ints import is_large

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


TWO_NANS = (
    "A NaN is compared with a NaN in a list, tuple, set or dict, and Python takes them for equal"
    " only if they are one object. Test for it with `np.isnan`."
)


def operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    return each_case(cx, partial(_operate, cx, kind), *operands)


def _operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    function, ufunc = OPERATORS[kind]
    if (
        any(map(objects.is_object, operands))
        and (result := _on_objects(cx, kind, operands)) is not NotImplemented
    ):
        return result
    has_array = any(isinstance(x, Array) for x in operands)
    has_sequence = any(map(is_sequence, operands))
    has_numpy = any(is_number(x) and not is_python_number(x) for x in operands)
    if kind is ast.BitOr and any(map(_is_class, operands)):
        return tuple(type(None) if x is None else x for x in operands)  # as `isinstance` takes it
    if kind in (ast.Eq, ast.NotEq) and all(kind_of(x) in (type, abc.ABCMeta) for x in operands):
        same = is_same(cx, *operands)
        return scalar(same if kind is ast.Eq else ops.apply(cx.b, "invert", same), True)
    if all(map(is_static, operands)) and not (has_sequence and has_numpy):
        return cx.run_now(function, *operands)
    kinds = [kind_of(x) for x in operands]
    if kind is ast.BitOr and kinds == [dict, dict]:
        return containers.new(
            cx, dict, containers.fields(cx, operands[0]) | containers.fields(cx, operands[1])
        )
    if kind in (ast.Eq, ast.NotEq) and kinds == [dict, dict]:
        same = truth(cx, cx.call(_have_equal_entries, *operands))
        return scalar(same if kind is ast.Eq else ops.apply(cx.b, "invert", same), True)
    if kinds[0] is str and (kind in (ast.Mod, ast.Mult) or (kind is ast.Add and kinds[1] is str)):
        return text(cx, function, *operands)
    if any(x is None or isinstance(x, str) for x in operands):
        are_text = all(issubclass(own, str) for own in kinds)
        if kind in (ast.Eq, ast.NotEq) and not (has_array or are_text):
            return kind is ast.NotEq
        if kind not in (ast.Eq, ast.NotEq) and any(x is None for x in operands):
            names = " and ".join(repr(kind_of(x).__name__) for x in operands)
            cx.fail(TypeError, f"unsupported operand type(s): {names}")
    elif kind is ast.MatMult:
        if not has_array:
            cx.fail(TypeError, "unsupported operand type(s) for @")
        return cx.call(np.matmul, *operands)
    elif all(map(is_python_number, operands)):
        return python_numbers.operate(cx, function, ufunc, *operands)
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
    refuse_operands(cx, operands)


def _is_class(value: Value) -> bool:
    """Or a union of classes."""
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_class, value))
    return isinstance(getattr(value, "sample", value), type)


_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def method_name(kind: type[ast.AST]) -> str:
    return OPERATORS[kind][0].__name__.strip("_")


def _on_objects(cx: Trace, kind: type[ast.AST], operands: tuple[Value, ...]) -> Value:
    """By Python's protocol. NotImplemented leaves it to the built-in types among the operands."""
    name, left, right = method_name(kind), operands[0], operands[-1]
    attempts = [(left, name, operands[1:]), (right, _MIRRORED.get(name, f"r{name}"), (left,))]
    yields = hasattr(kind_of(right), "__array_priority__") or hasattr(
        kind_of(right), "__array_ufunc__"
    )
    if isinstance(left, Array) and not yields and not isinstance(right, tuple):
        refuse_operands(cx, operands)
    ours, theirs = kind_of(left), kind_of(right)
    if theirs is not ours and issubclass(theirs, ours):
        reflected = [getattr(x, f"__{attempts[1][1]}__", None) for x in (ours, theirs)]
        if name in _MIRRORED or reflected[0] is not reflected[1]:  # a subclass is asked first
            attempts.reverse()
    for owner, own_name, rest in attempts[: len(operands)]:
        special_name = f"__{own_name}__"
        holder: Any = objects.holder_of(kind_of(owner).__mro__, special_name)
        if holder and objects.is_generated(vars(holder)[special_name], special_name):
            if ours is not theirs:
                continue
            names = [field.name for field in dataclasses.fields(holder) if field.compare]
            return operate(cx, kind, *(tuple(cx.attribute(x, n) for n in names) for x in operands))
        method = objects.is_object(owner) and objects.special(cx, owner, special_name)
        if method and (result := cx.call(method, *rest)) is not NotImplemented:
            return result
    if any(isinstance(x, tuple) for x in operands):
        return NotImplemented
    if not all(objects.is_users(kind_of(x)) for x in operands if objects.is_object(x)):
        refuse_operands(cx, operands)  # its class may have a method that our stand-in lacks
    if kind is ast.NotEq:
        return scalar(ops.apply(cx.b, "invert", truth(cx, _operate(cx, ast.Eq, *operands))), True)
    if kind is ast.Eq:
        return scalar(is_same(cx, left, right), True)
    names = [repr(kind_of(x).__name__) for x in operands]
    cx.fail(TypeError, f"unsupported operand type(s): {' and '.join(names)}")


def refuse_operands(cx: Trace, operands: tuple[Value, ...]) -> NoReturn:
    names = " and ".join(kind_of(x).__name__ for x in operands)
    cx.refuse(f"This operator is not supported for {names}.", "Use it on arrays or numbers.")


def _sequence_kind(x: Value) -> type | None:
    return (list if kind_of(x) is list else tuple) if is_list_or_tuple(x) else None


def _on_sequences(cx: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    kinds = [_sequence_kind(left), _sequence_kind(right)]
    if kind is ast.Mult and not kinds[0]:
        left, right, kinds = right, left, kinds[::-1]
    if kind is ast.Mult and kinds[0] and is_number(right):
        if not isinstance(left, tuple):
            items = containers.repeated(cx, cx.contents(left), right)
            return containers.new_sequence(cx, kinds[0], items)
        return cx.run_now(operator.mul, tuple(left), cx.constant(right, "A tuple's length"))
    elif kind is ast.Add and kinds[0] and kinds[0] is kinds[1]:
        both = containers.joined(cx, containers.held_by(cx, left), containers.held_by(cx, right))
        return containers.new_sequence(cx, kinds[0], both)
    elif kind in (ast.Eq, ast.NotEq) and all(kinds):
        ours, theirs = containers.held_by(cx, left), containers.held_by(cx, right)
        if kinds[0] is not kinds[1]:
            same: Atom = FALSE
        elif isinstance(ours, Column) or isinstance(theirs, Column):
            pair = (left, right) if isinstance(theirs, Column) else (right, left)
            same = truth(cx, cx.call(_have_equal_items, *pair))
        else:
            pairs = list(zip(ours, theirs, strict=False))
            same = all_equal(cx, pairs) if len(ours) == len(theirs) else FALSE
        return scalar(same if kind is ast.Eq else ops.apply(cx.b, "invert", same), True)
    elif kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) and kinds[0] and kinds[0] is kinds[1]:
        return _ordered(cx, kind, list_items(cx, left), list_items(cx, right))
    elif is_number(left) or is_number(right):
        if kind in (ast.Eq, ast.NotEq):
            return kind is ast.NotEq
        cx.fail(TypeError, "unsupported operand type(s): a number and a list or tuple")
    else:
        refuse_operands(cx, (left, right))


def _have_equal_items(items: Any, packed: Any) -> Any:
    return len(items) == len(packed) and all((x,) == (packed[i],) for i, x in enumerate(items))


def _have_equal_entries(ours: Any, theirs: Any) -> Any:
    if len(ours) != len(theirs):
        return False
    return all(key in theirs and (x,) == (theirs[key],) for key, x in ours.items())


def _ordered(cx: Trace, kind: type[ast.AST], ours: tuple, theirs: tuple) -> Value:
    """The first items that differ decide."""
    if not (ours and theirs):
        return OPERATORS[kind][0](len(ours), len(theirs))
    return branch(
        cx,
        all_equal(cx, [(ours[0], theirs[0])]),
        lambda: _ordered(cx, kind, ours[1:], theirs[1:]),
        lambda: operate(cx, kind, ours[0], theirs[0]),
    )


def all_equal(cx: Trace, pairs: list[tuple[Value, Value]]) -> Atom:
    """As Python compares the items of containers, where each equals itself."""
    same: Atom = TRUE
    for x, y in pairs:
        if x is y and (is_static(x) or isinstance(x, Container | External)):
            continue
        if isinstance(x, Maybe) or isinstance(y, Maybe):
            equal = each_case(cx, lambda *pair: scalar(all_equal(cx, [pair]), True), x, y)
            same = ops.apply(cx.b, "bitwise_and", same, as_atom(cx, equal))
            continue
        if is_number(x) and is_number(y) and all(dtype_of(cx, z).kind in "fc" for z in (x, y)):
            ours, theirs = (ops.Term(cx.b, as_atom(cx, z)) for z in (x, y))
            is_told = ~ops.Term(cx.b, same) | ours.equal(ours) | theirs.equal(theirs)
            cx.require(is_told.atom, CompileError, TWO_NANS)
        if isinstance(x, Array) or isinstance(y, Array):
            cx.refuse(
                "Lists or tuples that hold arrays cannot be compared.", "Use `np.array_equal`."
            )
        same = ops.apply(cx.b, "bitwise_and", same, truth(cx, operate(cx, ast.Eq, x, y)))
    return same


def operate_in_place(cx: Trace, kind: type[ast.AST], target: Value, operand: Value) -> Value:
    def apply(target: Value, operand: Value) -> Value:
        if isinstance(target, Array) and kind is ast.MatMult:
            product = as_atom(cx, cx.call(np.matmul, target, operand))
            product = conform(cx, product, target.shape, "`@=` would change the array's shape")
            return apply_ufunc(cx, np.positive, [memory.new_array(cx, product)], out=target)
        if isinstance(target, Array):
            return apply_ufunc(cx, OPERATORS[kind][1], (target, operand), out=target)
        if objects.is_object(target) and (
            method := objects.special(cx, target, f"__i{method_name(kind)}__")
        ):
            result = cx.call(method, operand)
            return _operate(cx, kind, target, operand) if result is NotImplemented else result
        if kind_of(target) is dict and kind is ast.BitOr:
            cx.call(cx.attribute(target, "update"), operand)
            return target
        if kind_of(target) is list and not _takes_over(kind, operand):
            if kind is ast.Add:
                cx.call(cx.attribute(target, "extend"), operand)
            else:
                containers.store(cx, target, cx.load(_operate(cx, kind, target, operand)))
            return target
        return _operate(cx, kind, target, operand)

    return each_case(cx, apply, target, operand)


def _takes_over(kind: type[ast.AST], operand: Value) -> bool:
    """Python asks for `operand.__radd__` before a list's own `+=`, so an array makes an array."""
    if is_number(operand):
        return kind is ast.Add and not is_python_number(operand)
    return isinstance(operand, Array) or (
        objects.is_object(operand)
        and hasattr(kind_of(operand), f"__r{method_name(kind)}__")
        and not isinstance(operand, tuple)
    )


def truth(cx: Trace, value: Value) -> Atom:
    b, value = cx.b, cx.usable(value)
    if isinstance(value, Scalar):
        return as_atom(cx, value, BOOL) if is_large(value) else as_bool(b, value.atom)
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
    if isinstance(value, Container) and not objects.is_object(value):
        return ops.apply(b, "less", ZERO, containers.count(cx, value))
    if isinstance(value, Iterator_):
        return as_bool(b, as_atom(cx, cx.call(len, value))) if value.view else TRUE
    if objects.is_object(value):
        method = objects.special(cx, value, "__bool__") or objects.special(cx, value, "__len__")
        if method:
            return truth(cx, cx.call(method))
    if isinstance(value, tuple):
        return TRUE if tuple.__len__(value) else FALSE
    if is_static(value) or isinstance(
        value, External | Container | Opaque | Closure | Partial | Transformed
    ):
        return TRUE if value else FALSE
    if isinstance(value, Choice):
        return as_atom(cx, each_case(cx, lambda option: scalar(truth(cx, option)), value))
    refuse_operands(cx, (value,))
