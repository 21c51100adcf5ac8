"""The statements that neither loop nor catch."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from functools import partial

from ..objects import attributes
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
            flow, node, flow.evaluator.value(node.value.value) if node.value.value else None
        )
    flow.evaluator.value(node.value)
    return None


@runs(ast.Assign)
def _assign(flow: Flow, node: ast.Assign) -> None:
    value = flow.evaluator.value(node.value)
    for target in node.targets:
        flow.evaluator.mark(target)
        flow.evaluator.assign(target, value)


@runs(ast.AnnAssign)
def _annotated_assign(flow: Flow, node: ast.AnnAssign) -> None:
    if node.value:
        flow.evaluator.assign(node.target, flow.evaluator.value(node.value))


@runs(ast.AugAssign)
def _augmented_assign(flow: Flow, node: ast.AugAssign) -> None:
    cx, target = flow.cx, node.target
    store: Callable[[Value], Value]
    if isinstance(target, ast.Subscript):
        owner, index = flow.evaluator.value(target.value), flow.evaluator.value(target.slice)
        old, store = get_item(cx, owner, index), partial(set_item, cx, owner, index)
    elif isinstance(target, ast.Attribute):
        owner = flow.evaluator.value(target.value)
        old, store = (
            cx.attribute(owner, target.attr),
            partial(cx.call, setattr, owner, target.attr),
        )
    else:
        old, store = flow.evaluator.value(target), partial(flow.evaluator.assign, target)
    operand = flow.evaluator.value(node.value)
    flow.evaluator.mark(node)
    new = operators.operate_in_place(cx, type(node.op), cx.usable(old), operand)
    # Storing an array back where it came from changes nothing, unless it is a gathered copy.
    is_same_view = (
        isinstance(new, Array)
        and isinstance(target, ast.Subscript)
        and new.cell is getattr(owner, "cell", None)
    )
    is_same_attribute = (
        new is old
        and isinstance(new, Array)
        and isinstance(target, ast.Attribute)
        and attributes.is_plain_attribute(owner, target.attr)
    )
    if not (is_same_view or is_same_attribute):
        store(new)


@runs(ast.Delete)
def _delete(flow: Flow, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Name) and flow.evaluator.variable(target.id):
            flow.evaluator.value(target)
            flow.evaluator.assign(target, Absent.UNBOUND)
        elif isinstance(target, ast.Subscript):
            owner, index = flow.evaluator.values([target.value, target.slice])
            behaviour(flow.cx, owner).delete_item(index)
        else:
            flow.evaluator.unsupported(node)


@runs(ast.FunctionDef)
def _define(flow: Flow, node: ast.FunctionDef) -> None:
    decorators = flow.evaluator.values(node.decorator_list)
    function = flow.evaluator.closure(node)
    for decorator in reversed(decorators):
        function = flow.cx.call(decorator, function)
    flow.evaluator.assign(ast.Name(node.name), function)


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
        flow.evaluator.assign(ast.Name(alias.asname or alias.name.partition(".")[0]), found)


@runs(ast.Return)
def _return(flow: Flow, node: ast.Return) -> Exits:
    return flow.leave(flow.evaluator.value(node.value) if node.value else None)


@runs(ast.Break)
def _break(flow: Flow, node: ast.Break) -> Exits:
    flow.assign("$exit", BREAK)
    return {BREAK}


@runs(ast.Continue)
def _continue(flow: Flow, node: ast.Continue) -> Exits:
    flow.assign("$exit", CONTINUE)
    return {CONTINUE}


@runs(ast.If)
def _if(flow: Flow, node: ast.If) -> Exits:
    then, otherwise = partial(flow.block, node.body), partial(flow.block, node.orelse)
    return flow.branch(flow.evaluator.test(node.test), then, otherwise, node)
