"""A comparison of any kind, and the search behind `in`."""

from __future__ import annotations

import ast
import operator
from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..ir import FALSE, TRUE, Atom, CompileError, constant
from . import containers, dicts, objects
from .branches import each_case
from .conversion import as_atom, dtype_of, is_sequence, list_items
from .identity import is_same
from .operators import OPERATORS, TWO_NANS, all_equal, operate, refuse_operands, truth
from .trace import Trace
from .ufuncs import apply_ufunc
from .values import (
    Array,
    Choice,
    Column,
    Container,
    External,
    Iterator_,
    Maybe,
    Numbers,
    Range,
    Value,
    is_number,
    is_static,
    kind_of,
    scalar,
)


def compare(cx: Trace, kind: type[ast.AST], left: Value, right: Value) -> Value:
    if kind in OPERATORS:
        return operate(cx, kind, left, right)
    is_membership = kind in (ast.In, ast.NotIn)
    if any(
        isinstance(x, Choice) or (is_membership and isinstance(x, Maybe)) for x in (left, right)
    ):
        return each_case(cx, partial(compare, cx, kind), left, right)
    holds = is_same(cx, left, right) if kind in (ast.Is, ast.IsNot) else _is_in(cx, left, right)
    return scalar(holds if kind in (ast.Is, ast.In) else ops.apply(cx.b, "invert", holds), True)


def _is_in(cx: Trace, item: Value, group: Value) -> Atom:
    if is_static(item) and is_static(group):
        return constant(cx.run_now(operator.contains, group, item), TRUE.type.dtype)
    if isinstance(group, External) and isinstance(group.sample, set):
        group = cx.call(frozenset, group)
    if objects.is_object(group) and (method := objects.special(cx, group, "__contains__")):
        return truth(cx, cx.call(method, item))
    if isinstance(group, Iterator_):
        return truth(cx, cx.call(_holds, group, item))
    if kind_of(group) is dict and dicts.is_fixed(cx, group, item):
        return TRUE if containers.key(cx, item) in containers.fields(cx, group) else FALSE
    if kind_of(group) is dict:
        return ops.apply(cx.b, "less_equal", 0, as_atom(cx, dicts.place_of(cx, group, item)))
    if kind_of(group) is frozenset:
        group = tuple(group)
    held = cx.contents(group) if isinstance(group, Container) else None
    # A Python number yields to a narrow one, which an array of them would not.
    if isinstance(held, Numbers) and is_number(item) and dtype_of(cx, item) == held.atom.type.dtype:
        return _is_among(cx, as_atom(cx, item), held.atom)
    if isinstance(group, Array | Range | range):
        return truth(cx, cx.call(np.any, apply_ufunc(cx, np.equal, (group, item))))
    if not is_sequence(group):
        refuse_operands(cx, (item, group))
    if isinstance(held, Column):
        return truth(cx, cx.call(_holds, group, item))
    found: Atom = FALSE
    for other in list_items(cx, group):
        found = ops.apply(cx.b, "bitwise_or", found, all_equal(cx, [(item, other)]))
    return found


def _is_among(cx: Trace, item: Atom, numbers: Atom) -> Atom:
    wanted, each = ops.Term(cx.b, item), ops.Term(cx.b, numbers)
    if item.type.dtype.kind not in "fc":
        return ops.reduce(cx.b, "maximum", each.equal(wanted).atom)
    is_nan = wanted.not_equal(wanted)
    found = ops.reduce(cx.b, "maximum", (each.equal(wanted) | each.not_equal(each) & is_nan).atom)
    cx.require((~(is_nan & ops.Term(cx.b, found))).atom, CompileError, TWO_NANS)
    return found


def _holds(items: Any, wanted: Any) -> Any:
    return any((item,) == (wanted,) for item in items)
