"""Which local names may still be read at each point. Only those need to survive a join."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import cache

Names = frozenset[str]


class Liveness:
    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.after: dict[ast.stmt, Names] = {}
        # For each loop, the names live between its trips.
        self.between: dict[ast.stmt, Names] = {}
        # For each `try` or `with`, the names that may be read after a statement in it fails.
        self.during: dict[ast.stmt, Names] = {}
        # A loop's body is visited several times.
        self._reads = cache(_reads)
        self._block(body, frozenset(), None)

    def _block(self, body: Sequence[ast.stmt], live: Names, loop: ast.stmt | None) -> Names:
        for statement in reversed(body):
            self.after[statement] = live
            live = self._statement(statement, live, loop)
        return live

    def _statement(self, node: ast.stmt, live: Names, loop: ast.stmt | None) -> Names:
        match node:
            case ast.If():
                arms = self._block(node.body, live, loop) | self._block(node.orelse, live, loop)
                return self._reads(node.test) | arms
            case ast.For() | ast.While():
                return self._loop(node, self._block(node.orelse, live, loop))
            case ast.With():
                self.during[node] = live  # Its manager may swallow an exception.
                return self._reads(*node.items) | self._block(node.body, live, loop) | live
            case ast.Try():
                live = self._block(node.finalbody, live, loop)
                handled = [self._block(handler.body, live, loop) for handler in node.handlers]
                self.during[node] = live.union(*handled, self._reads(*node.handlers))
                live = self._block(node.body, self._block(node.orelse, live, loop), loop)
                return live | self.during[node]
            case ast.Break() if loop:
                return self.after[loop]
            case ast.Continue() if loop:
                return self.between[loop]
            case ast.Return() | ast.Raise():
                return self._reads(node)
            case ast.Assign():
                return (live - _bound(*node.targets)) | self._reads(node)
            case ast.FunctionDef():
                return (live - {node.name}) | self._reads(node)
        return live | self._reads(node)

    def _loop(self, node: ast.For | ast.While, on_finishing: Names) -> Names:
        live = on_finishing | (
            self._reads(node.test) if isinstance(node, ast.While) else frozenset()
        )
        # What an earlier visit found is still live, which keeps nested loops from repeating work.
        live |= self.between.get(node, frozenset())
        while True:
            self.between[node] = live
            needed = self._block(node.body, live, node)
            if isinstance(node, ast.For):
                needed = (needed - _bound(node.target)) | self._reads(node.target)
            if needed <= live:
                return live | self._reads(node.iter) if isinstance(node, ast.For) else live
            live |= needed


def _reads(*nodes: ast.AST) -> Names:
    found = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.add(node.target.id)
    return frozenset(found)


def _bound(*targets: ast.expr) -> Names:
    found: set[str] = set()
    for target in targets:
        if isinstance(target, ast.Name):
            found.add(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            found |= _bound(*target.elts)
    return frozenset(found)
