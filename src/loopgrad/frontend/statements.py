"""Executes the simple statements. The classes beneath this one have the compound ones."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from functools import partial

from . import objects, operators
from .catching import Catcher
from .expressions import get_item, set_item
from .flow import Exits
from .registry import is_trusted
from .values import Absent, Array, Value, kind_of


class Executor(Catcher):
    def _Pass(self, node: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> Exits | None:
        if isinstance(node.value, ast.Yield):
            return self._yield(node, self.value(node.value.value) if node.value.value else None)
        self.value(node.value)
        return None

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.mark(target)
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        cx, target = self.cx, node.target
        store: Callable[[Value], None]
        if isinstance(target, ast.Subscript):
            owner, index = self.value(target.value), self.value(target.slice)
            old, store = get_item(cx, owner, index), partial(set_item, cx, owner, index)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            old, store = (
                cx.attribute(owner, target.attr),
                partial(cx.call, setattr, owner, target.attr),
            )
        else:
            old, store = self.value(target), partial(self.assign, target)
        operand = self.value(node.value)
        self.mark(node)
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
            and objects.is_plain_attribute(owner, target.attr)
        )
        if not (is_same_view or is_same_attribute):
            store(new)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name) and self.variable(target.id):
                self._Name(target)
                self.assign(target, Absent.UNBOUND)
            elif isinstance(target, ast.Subscript):
                self._delete_item(node, self.value(target.value), self.value(target.slice))
            else:
                self.unsupported(node)

    def _delete_item(self, node: ast.Delete, owner: Value, key: Value) -> None:
        if method := objects.special(self.cx, owner, "__delitem__"):
            self.cx.call(method, key)
        elif kind_of(owner) is list:
            self.cx.call(self.cx.attribute(owner, "__delitem__"), key)
        elif kind_of(owner) is dict:
            self.cx.call(self.cx.attribute(owner, "pop"), key)
        else:
            self.unsupported(node)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = self.values(node.decorator_list)
        function = self._Lambda(node)
        for decorator in reversed(decorators):
            function = self.cx.call(decorator, function)
        self.assign(ast.Name(node.name), function)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            path = node.module or "" if isinstance(node, ast.ImportFrom) else alias.name
            if getattr(node, "level", 0) or not is_trusted(path):
                self.cx.refuse(
                    f"`{path}` cannot be imported in compiled code.",
                    "Import it at the top of the file.",
                )
            found = self.cx.run_now(importlib.import_module, path)
            if isinstance(node, ast.ImportFrom):
                found = self.cx.attribute(found, alias.name)
            elif not alias.asname:
                found = importlib.import_module(path.partition(".")[0])
            self.assign(ast.Name(alias.asname or alias.name.partition(".")[0]), found)

    _ImportFrom = _Import
