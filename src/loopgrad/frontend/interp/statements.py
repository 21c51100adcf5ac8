"""The statements that neither loop nor catch."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from ..inputs import reads
from ..objects.attributes import is_plain_attribute
from ..objects.fields import if_bound
from ..objects.subscripts import get_item
from ..registry import is_trusted
from ..state import behaviour
from ..values import Absent, Array, External, Value, sample_of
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
    if isinstance(node.value, ast.Call):
        flow.cx.usable(flow.eval.call(node.value, is_statement=True))
    else:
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
        old, store = get_item(cx, owner, index), partial(flow.eval.set_item, owner, index)
    elif isinstance(target, ast.Attribute):
        owner = flow.eval.value(target.value)
        old = cx.attribute(owner, target.attr)
        store = partial(cx.call, setattr, owner, target.attr)
    else:
        old, store = flow.eval.value(target), partial(flow.eval.assign, target)
    operand = flow.eval.value(node.value)
    flow.eval.mark(node)
    new = flow.eval.operate_in_place(type(node.op), cx.usable(old), operand)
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
        elif isinstance(target, ast.Attribute):
            flow.cx.call(delattr, flow.eval.value(target.value), target.attr)
        else:
            flow.eval.unsupported(node)


@runs(ast.FunctionDef)
def _define(flow: Flow, node: ast.FunctionDef) -> None:
    decorators = flow.eval.values(node.decorator_list)
    function = flow.eval.closure(node)
    for decorator in reversed(decorators):
        function = flow.cx.call(decorator, function)
    flow.eval.assign(ast.Name(node.name), function)


@runs(ast.Import)
def _import(flow: Flow, node: ast.Import) -> None:
    for alias in node.names:
        first, *rest = alias.name.split(".")
        found = _imported(flow, alias.name)
        for name in rest if alias.asname else ():
            found = flow.cx.attribute(found, name)
        flow.eval.assign(ast.Name(alias.asname or first), found)


@runs(ast.ImportFrom)
def _import_from(flow: Flow, node: ast.ImportFrom) -> None:
    path = node.module or ""
    module = _imported(flow, path, tuple(alias.name for alias in node.names), node.level)
    for alias in node.names:
        missing = f"cannot import name '{alias.name}' from '{'.' * node.level}{path}'"
        found = behaviour(flow.cx, module).attribute(alias.name)
        found = if_bound(flow.cx, found, ImportError, missing)
        flow.eval.assign(ast.Name(alias.asname or alias.name), found)


def _imported(flow: Flow, path: str, names: tuple[str, ...] = (), level: int = 0) -> Value:
    """What `__import__` gives. The import is made at compile time, and before each later call."""
    cx, function, statement = flow.cx, flow.frame.function, (path, names, level)
    if isinstance(function, External) and (level or not is_trusted(path)):
        found = cx.inputs.read(function, reads.imported, statement)
    else:
        found = reads.imported(sample_of(function), statement)
    if isinstance(found, tuple):
        cx.fail(sample_of(found[0]), found[1])
    return found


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
