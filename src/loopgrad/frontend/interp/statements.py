"""The statements that neither loop nor catch."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from functools import partial

from ..objects.attributes import is_plain_attribute
from ..objects.subscripts import get_item, set_item
from ..operators import operators
from ..registry import is_trusted
from ..state import behaviour
from ..values import Absent, Array, Value
from .flow import BREAK, CONTINUE, Exits, Flow, runs
from .for_while import run_yield


@runs(ast.Pass, ast.Global, ast.Nonlocal)
def _pass(flow: Flow, node: ast.stmt) -> None:
    pass


@runs(ast.Expr)
def _expression(flow: Flow, node: ast.Expr) -> Exits | None:
    if isinstance(node.value, ast.Yield):
        return run_yield(
            flow, node, flow.eval.value(node.value.value) if node.value.value else None
        )
    flow.eval.value(node.value)
    return None


@runs(ast.Assign)
def _assign(flow: Flow, node: ast.Assign) -> None:
    value = flow.eval.value(node.value)
    for target in node.targets:
        flow.eval.mark(target)
        flow.eval.assign(target, value)


@runs(ast.AnnAssign)
def _annotated_assign(flow: Flow, node: ast.AnnAssign) -> None:
    if node.value:
        flow.eval.assign(node.target, flow.eval.value(node.value))


@runs(ast.AugAssign)
def _augmented_assign(flow: Flow, node: ast.AugAssign) -> None:
    cx, target = flow.cx, node.target
    store: Callable[[Value], Value]
    if isinstance(target, ast.Subscript):
        owner, index = flow.eval.value(target.value), flow.eval.value(target.slice)
        old, store = get_item(cx, owner, index), partial(set_item, cx, owner, index)
    elif isinstance(target, ast.Attribute):
        owner = flow.eval.value(target.value)
        old = cx.attribute(owner, target.attr)
        store = partial(cx.call, setattr, owner, target.attr)
    else:
        old, store = flow.eval.value(target), partial(flow.eval.assign, target)
    operand = flow.eval.value(node.value)
    flow.eval.mark(node)
    new = operators.operate_in_place(cx, type(node.op), cx.usable(old), operand)
    # Storing an array back where it came from changes nothing, unless it is a gathered copy.
    match new, target:
        case Array(cell), ast.Subscript() if isinstance(owner, Array) and cell is owner.cell:
            return
        case Array(), ast.Attribute(attr=name) if new is old and is_plain_attribute(owner, name):
            return
    store(new)


@runs(ast.Delete)
def _delete(flow: Flow, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Name) and flow.eval.variable(target.id):
            flow.eval.name(target)  # which fails if it is unbound
            flow.eval.assign(target, Absent.UNBOUND)
        elif isinstance(target, ast.Subscript):
            owner, index = flow.eval.values([target.value, target.slice])
            behaviour(flow.cx, owner).delete_item(index)
        else:
            flow.eval.unsupported(node)


@runs(ast.FunctionDef)
def _define(flow: Flow, node: ast.FunctionDef) -> None:
    decorators = flow.eval.values(node.decorator_list)
    function = flow.eval.closure(node)
    for decorator in reversed(decorators):
        function = flow.cx.call(decorator, function)
    flow.eval.assign(ast.Name(node.name), function)


@runs(ast.Import, ast.ImportFrom)
def _import(flow: Flow, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        path = node.module or "" if isinstance(node, ast.ImportFrom) else alias.name
        if getattr(node, "level", 0) or not is_trusted(path):
            flow.cx.refuse(
                f"`{path}` cannot be imported in compiled code.",
                "Import it at the top of the file.",
            )
        found = flow.cx.run_now(importlib.import_module, path)
        if isinstance(node, ast.ImportFrom):
            found = flow.cx.attribute(found, alias.name)
        elif not alias.asname:
            found = importlib.import_module(path.partition(".")[0])
        flow.eval.assign(ast.Name(alias.asname or alias.name.partition(".")[0]), found)


@runs(ast.Return)
def _return(flow: Flow, node: ast.Return) -> Exits:
    return flow.leave(flow.eval.value(node.value) if node.value else None)


@runs(ast.Break, ast.Continue)
def _end_trip(flow: Flow, node: ast.Break | ast.Continue) -> Exits:
    flow.assign("$exit", exit := BREAK if isinstance(node, ast.Break) else CONTINUE)
    return {exit}


@runs(ast.If)
def _if(flow: Flow, node: ast.If) -> Exits:
    then, otherwise = partial(flow.block, node.body), partial(flow.block, node.orelse)
    return flow.branch(flow.eval.test(node.test), then, otherwise, node)
