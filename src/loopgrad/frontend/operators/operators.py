"""Python's operators, comparisons and truth test, on any values."""

from __future__ import annotations

import abc
import ast
import dataclasses
import operator
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ... import ops
from ...ir import FALSE, TRUE, Atom, Builder, CompileError
from .. import containers, linked, objects
from ..arrays import memory
from ..arrays.broadcasting import conform
from ..arrays.conversion import as_atom, dtype_of, is_sequence
from ..containers import texts
from ..containers.columns import Column
from ..containers.contents import contents_of, new_sequence, repeated
from ..control.branches import as_leaf, branch, each_case
from ..encoded import casts
from ..encoded.parts import lifted
from ..host.text import text
from ..inputs.codes import is_label
from ..inputs.signatures import NO_VALUE
from ..objects.classes import host_method, is_generated
from ..objects.subscripts import takes_choices
from ..registry import DATA_PACKAGES, helper, is_users, own_version, package_of, recursive
from ..state import Trace, behaviour
from ..state.behaviours import refuse_operands
from ..values import (
    Array,
    Choice,
    Coded,
    Container,
    Dict,
    Encoded,
    External,
    List,
    ListOrTuple,
    Maybe,
    Mixed,
    Reference,
    Set,
    Value,
    is_number,
    is_object,
    is_python_number,
    is_static,
    kind_of,
    sample_of,
    scalar,
)
from . import python_numbers, traps
from .identity import is_same
from .ufuncs import apply_ufunc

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
_EQUAL_IF_SAME = (type, abc.ABCMeta, FunctionType, np.ufunc)

TWO_NANS = (
    "A NaN is compared with a NaN in a list, tuple, set or dict, and Python takes them for equal"
    " only if they are one object. Test for it with `np.isnan`."
)


def truth(cx: Trace, value: Value) -> Atom:
    return behaviour(cx, value).truth()


def compare(cx: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    if kind in OPERATORS:
        return operate(cx, kind, left, right)
    is_search = kind in (ast.In, ast.NotIn)
    split = (right,) if is_search and takes_choices(right) else (left, right)
    if any(isinstance(x, Choice | Maybe if is_search else Choice) for x in split):
        return each_case(cx, partial(compare, cx, kind), left, right)
    if is_search and is_static((left, right)):
        return cx.run_now(operator.contains, right, left) == (kind is ast.In)
    holds = behaviour(cx, right).contains(left) if is_search else is_same(cx, left, right)
    return _answer(cx.b, kind, holds)


def _answer(b: Builder, kind: type[ast.AST], holds: Atom) -> Value:
    """Of `==`, `is` or `in`, or of its opposite."""
    is_opposite = kind in (ast.NotEq, ast.IsNot, ast.NotIn)
    return scalar(ops.apply(b, "invert", holds) if is_opposite else holds, True)


def operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    is_comparison = issubclass(kind, ast.cmpop)
    # An answer by cases lets a branch on a node's tag tell its form. See Note [Boxes].
    is_tag = cx.strategy.links.boxes and set(map(type, operands)) == {Choice, str}
    if (
        is_comparison
        and not is_tag
        and (holds := texts.compared(cx, OPERATORS[kind][1], *operands))
    ):
        return scalar(holds, True)
    if kind is ast.Add and texts.are_many_pairs(*operands):
        return text(cx, operator.add, *operands)
    if kind not in (ast.Eq, ast.NotEq):
        operands = tuple(as_leaf(cx, x) for x in operands)
    return each_case(cx, partial(_operate, cx, kind), *operands)


def _operate(cx: Trace, kind: type[ast.AST], *operands: Value) -> Value:
    function, ufunc = OPERATORS[kind]
    if kind in (ast.Eq, ast.NotEq) and all(kind_of(x) in _EQUAL_IF_SAME for x in operands):
        return _answer(cx.b, kind, is_same(cx, *operands))
    has_object = any(is_object(x) or package_of(kind_of(x)) in DATA_PACKAGES for x in operands)
    if has_object and (result := _on_objects(cx, kind, operands)) is not NotImplemented:
        return result
    if any(isinstance(lifted(x), Encoded) for x in operands) and not is_static(operands):
        return _on_encoded(cx, kind, operands)
    has_array = any(isinstance(x, Array) for x in operands)
    has_sequence = any(map(is_sequence, operands))
    has_numpy = any(is_number(x) and not is_python_number(x) for x in operands)
    if kind is ast.BitOr and any(map(_is_class, operands)):
        return tuple(type(None) if x is None else x for x in operands)  # as `isinstance` takes it
    if all(map(is_static, operands)) and not (has_numpy and (has_sequence or traps.may_raise(cx))):
        return cx.run_now(function, *operands)
    kinds = [kind_of(x) for x in operands]
    if kinds[0] is str and (kind in (ast.Mod, ast.Mult) or (kind is ast.Add and kinds[1] is str)):
        return text(cx, function, *operands)
    if any(x is None or x is NO_VALUE or isinstance(x, str) for x in operands):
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
    elif (
        has_sequence and len(operands) == 2 and not any(isinstance(x, Dict | Set) for x in operands)
    ):
        return _on_sequences(cx, kind, *operands)
    for owner, name, rest in _attempts(kind, operands):  # the library's, for other kinds of value
        method = own_version(owner, name)
        if method and (result := cx.call(method, *rest)) is not NotImplemented:
            return result
    refuse_operands(cx, operands)


def _on_encoded(cx: Trace, kind: type[ast.AST], operands: tuple[Value, ...]) -> Value:
    function, ufunc = OPERATORS[kind]
    kinds = list(map(kind_of, operands))
    if kinds[0] is str and kind is ast.Mod:
        return text(cx, function, *operands)
    if kind is ast.Mult and np.ndarray not in kinds and any(map(is_sequence, operands)):
        refuse_operands(cx, operands)
    if kind in (ast.Eq, ast.NotEq) and not casts.are_comparable(cx, operands):
        # The operator has an answer where the ufunc has none.
        own, other = operands if isinstance(operands[0], Encoded) else operands[::-1]
        return cx.call(host_method(own, f"__{method_name(kind)}__"), other)
    result = cx.call(ufunc, *operands)
    are_bytes = all(issubclass(own, bytes) for own in kinds) and issubclass(kind, ast.cmpop)
    return cx.call(bool, result) if are_bytes else result


def _is_class(value: Value) -> bool:
    """Or a union of classes."""
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_class, value))
    return isinstance(sample_of(value), type)


_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def method_name(kind: type[ast.AST]) -> str:
    return OPERATORS[kind][0].__name__.strip("_")


def _attempts(kind: type[ast.AST], operands: tuple[Value, ...]) -> list[tuple[Value, str, tuple]]:
    """Whom Python asks, for which special method, and with what arguments."""
    name, left, right = method_name(kind), operands[0], operands[-1]
    reflected = f"__{_MIRRORED.get(name, f'r{name}')}__"
    ours, theirs = kind_of(left), kind_of(right)
    attempts = [(left, f"__{name}__", operands[1:]), (right, reflected, (left,))]
    is_overridden = getattr(ours, reflected, None) is not getattr(theirs, reflected, None)
    if theirs is not ours and issubclass(theirs, ours) and (name in _MIRRORED or is_overridden):
        attempts.reverse()  # A subclass is asked first.
    return attempts[: len(operands)]


def _on_objects(cx: Trace, kind: type[ast.AST], operands: tuple[Value, ...]) -> Value:
    """By Python's protocol. NotImplemented leaves it to the built-in types among the operands."""
    left, right = operands[0], operands[-1]
    ours, theirs = kind_of(left), kind_of(right)
    yields = hasattr(theirs, "__array_priority__") or hasattr(theirs, "__array_ufunc__")
    if isinstance(left, Array) and not yields and not isinstance(right, tuple):
        refuse_operands(cx, operands)
    for owner, special_name, rest in _attempts(kind, operands):
        holder: Any = objects.holder_of(kind_of(owner).__mro__, special_name)
        if holder and is_generated(vars(holder)[special_name], special_name):
            if ours is not theirs:
                continue
            if kind is ast.Eq and any(isinstance(x, Reference) for x in operands):
                return cx.call(_are_equal_records, left, right)
            return _on_fields(cx, kind, holder, left, right)
        method = objects.special(cx, owner, special_name)
        if method and (result := cx.call(method, *rest)) is not NotImplemented:
            return result
    if any(isinstance(x, tuple) for x in operands):
        return NotImplemented
    if not all(is_users(kind_of(x)) for x in operands if is_object(x)):
        if kind in (ast.Eq, ast.NotEq) and {ours, theirs} == {FunctionType, str}:
            return kind is ast.NotEq
        refuse_operands(cx, operands)  # its class may have a method that our stand-in lacks
    if kind is ast.NotEq:
        return _answer(cx.b, kind, truth(cx, _operate(cx, ast.Eq, *operands)))
    if kind is ast.Eq:
        return scalar(is_same(cx, left, right), True)
    names = [repr(kind_of(x).__name__) for x in operands]
    cx.fail(TypeError, f"unsupported operand type(s): {' and '.join(names)}")


def _on_fields(cx: Trace, kind: type[ast.AST], holder: Any, *records: Value) -> Value:
    names = [field.name for field in dataclasses.fields(holder) if field.compare]
    return operate(cx, kind, *(tuple(cx.attribute(x, n) for n in names) for x in records))


@helper
def _have_equal_fields(cx: Trace, left: Value, right: Value) -> Value:
    holder = objects.holder_of(kind_of(left).__mro__, "__eq__")
    return kind_of(left) is kind_of(right) and _on_fields(cx, ast.Eq, holder, left, right)


@recursive
def _are_equal_records(left: Any, right: Any) -> Any:
    return _have_equal_fields(left, right)


def _sequence_kind(x: Value) -> type | None:
    return (list if kind_of(x) is list else tuple) if isinstance(x, ListOrTuple) else None


def _on_sequences(cx: Trace, kind: type[ast.AST], left: Any, right: Any) -> Value:
    kinds = [_sequence_kind(left), _sequence_kind(right)]
    if kind is ast.Mult and not kinds[0]:
        left, right, kinds = right, left, kinds[::-1]
    if kind is ast.Mult and kinds[0] and is_number(right):
        if not isinstance(left, tuple):
            items = repeated(cx, contents_of(cx, left), right)
            return new_sequence(cx, kinds[0], items)
        return cx.run_now(operator.mul, tuple(left), cx.constant(right, "A tuple's length"))
    elif kind is ast.Add and kinds[0] and kinds[0] is kinds[1]:
        both = containers.joined(cx, containers.held_by(cx, left), containers.held_by(cx, right))
        return new_sequence(cx, kinds[0], both)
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
        return _answer(cx.b, kind, same)
    elif kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) and kinds[0] and kinds[0] is kinds[1]:
        ours, theirs = containers.held_by(cx, left), containers.held_by(cx, right)
        if isinstance(ours, Column) or isinstance(theirs, Column):
            return cx.call(_ordered_in_a_loop, OPERATORS[kind][0], left, right)
        return _ordered(cx, kind, ours, theirs)
    elif is_number(left) or is_number(right):
        if kind in (ast.Eq, ast.NotEq):
            return kind is ast.NotEq
        cx.fail(TypeError, "unsupported operand type(s): a number and a list or tuple")
    else:
        refuse_operands(cx, (left, right))


def _have_equal_items(items: Any, packed: Any) -> Any:
    return len(items) == len(packed) and all((x,) == (packed[i],) for i, x in enumerate(items))


def _ordered(cx: Trace, kind: type[ast.AST], ours: tuple, theirs: tuple) -> Value:
    """The first items that differ decide."""
    if not (ours and theirs):
        return OPERATORS[kind][0](len(ours), len(theirs))
    if _is_node(cx, ours[0]) and _is_node(cx, theirs[0]):
        cx.fail(CompileError, "`<` has reached two trees. Put a count before them to break ties.")
    return branch(
        cx,
        all_equal(cx, [(ours[0], theirs[0])]),
        lambda: _ordered(cx, kind, ours[1:], theirs[1:]),
        lambda: operate(cx, kind, ours[0], theirs[0]),
    )


def _ordered_in_a_loop(holds: Any, ours: Any, theirs: Any) -> Any:
    for i in range(min(len(ours), len(theirs))):
        if (ours[i],) != (theirs[i],):
            return holds(ours[i], theirs[i])
    return holds(len(ours), len(theirs))


def all_equal(cx: Trace, pairs: list[tuple[Value, Value]]) -> Atom:
    """As Python compares the items of containers, where each equals itself."""
    same: Atom = TRUE
    for x, y in pairs:
        if x is y and (is_static(x) or isinstance(x, Container | External)):
            continue
        if any(isinstance(z, Maybe | Mixed | Reference) or _is_node(cx, z) for z in (x, y)):
            # Linked objects may lead back to these, so they are compared only if Python would.
            equal = partial(each_case, cx, partial(_is_or_equals, cx), x, y)
            same = as_atom(cx, branch(cx, same, equal, lambda: False))
            continue
        if _may_be_nan(cx, x) and _may_be_nan(cx, y):
            ours, theirs = (ops.Term(cx.b, truth(cx, operate(cx, ast.Eq, z, z))) for z in (x, y))
            is_told = ~ops.Term(cx.b, same) | ours | theirs
            cx.require(is_told.atom, CompileError, TWO_NANS)
        if any(isinstance(z, Array | Encoded) and kind_of(z) is np.ndarray for z in (x, y)):
            cx.refuse(
                "Lists or tuples that hold arrays cannot be compared.", "Use `np.array_equal`."
            )
        same = ops.apply(cx.b, "bitwise_and", same, truth(cx, operate(cx, ast.Eq, x, y)))
    return same


def _is_or_equals(cx: Trace, x: Value, y: Value) -> Value:
    def equals() -> Value:
        return scalar(truth(cx, operate(cx, ast.Eq, x, y)), True)

    if _is_node(cx, x) and _is_node(cx, y):
        return cx.call(_are_equal_nodes, x, y)
    if _is_node(cx, x) or _is_node(cx, y):
        return equals()
    if isinstance(x, Reference) or isinstance(y, Reference):
        return branch(cx, is_same(cx, x, y), lambda: True, equals)
    return scalar(all_equal(cx, [(x, y)]), True)


def _is_node(cx: Trace, x: Value) -> bool:
    """Of a tree of tuples, lists or dicts."""
    return linked.is_box(linked.box_of(cx, x.value if isinstance(x, Maybe) else x))


@recursive
def _are_equal_nodes(left: Any, right: Any) -> Any:
    return left == right


def _may_be_nan(cx: Trace, x: Value) -> bool:
    """Or NaT."""
    if isinstance(x := lifted(x), Coded):
        return is_number(x.codes) and not is_label(x.dtype)
    return is_number(x) and dtype_of(cx, x).kind in "fc"


def operate_in_place(cx: Trace, kind: type[ast.AST], target: Value, operand: Value) -> Value:
    def apply(target: Value, operand: Value) -> Value:
        if isinstance(target, Array) and kind is ast.MatMult:
            product = as_atom(cx, cx.call(np.matmul, target, operand))
            product = conform(cx, product, target.shape, "`@=` would change the array's shape")
            return apply_ufunc(cx, np.positive, [memory.new_array(cx, product)], out=target)
        is_array = isinstance(target, Array | Encoded) and issubclass(kind_of(target), np.ndarray)
        has_labels = package_of(kind_of(operand)) in DATA_PACKAGES
        if is_array and (has_labels or any(casts.holds_encoded(cx, x) for x in (target, operand))):
            return cx.call(OPERATORS[kind][1], target, operand, out=target)
        if isinstance(target, Array):
            return apply_ufunc(cx, OPERATORS[kind][1], (target, operand), out=target)
        if (is_object(target) or isinstance(target, Dict | Set)) and (
            method := objects.special(cx, target, f"__i{method_name(kind)}__")
        ):
            result = cx.call(method, operand)
            return _operate(cx, kind, target, operand) if result is NotImplemented else result
        if (
            isinstance(target, List)
            and kind in (ast.Add, ast.Mult)
            and not _takes_over(kind, operand)
        ):
            if kind is ast.Add:
                cx.call(cx.attribute(target, "extend"), operand)
            else:
                containers.store(cx, target, cx.load(_operate(cx, kind, target, operand)))
            return target
        return _operate(cx, kind, target, operand)

    if texts.is_text(target):
        return operate(cx, kind, target, operand)
    operand = operand if isinstance(target, List) else as_leaf(cx, operand)
    return each_case(cx, apply, as_leaf(cx, target), operand)


def _takes_over(kind: type[ast.AST], operand: Value) -> bool:
    """Python asks for `operand.__radd__` before a list's own `+=`, so an array makes an array."""
    if is_number(operand):
        return kind is ast.Add and not is_python_number(operand)
    return isinstance(operand, Array) or (
        is_object(operand)
        and hasattr(kind_of(operand), f"__r{method_name(kind)}__")
        and not isinstance(operand, tuple)
    )
