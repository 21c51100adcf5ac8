"""Brings the caller's objects up to date when an exception ends the call.

Note [Write-backs]
Changes to the caller's lists, dicts, objects and globals are made from the program's results, and a
program that fails has none. So once such a thing has changed, a `write_back` goes before whatever
may fail: a host call that is made only on failure, with all that the changes need. It holds until
the next one in its block, so a run that succeeds pays nothing for it.

A `keep_alive` follows what a write-back covers, and keeps its arrays from being overwritten until
then. It leaves out those that have been written to, which may so be written in place. After the
last thing that can fail, a pass puts a `release`, which frees the arrays for other uses.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ... import ops
from ...ir import CompileError, Op, Scope, Var
from ..state import Raised, Trace, setting
from ..state.context import Heap
from ..state.recipes import Plan
from ..state.strategy import Restart
from ..state.trace import Reported
from ..values import Cell
from .results import Outputs, Wrap, changed_places

_left = threading.local()


def write_back_after(error: type[BaseException], leaves: list[Any]) -> None:
    """Make the changes of the call that has just failed, unless it is to start again."""
    write_back = vars(_left).pop("write_back", None)
    if write_back and not issubclass(error, Restart):
        plan, values = write_back
        plan(values, leaves)


@dataclass(eq=False)
class _WriteBack:
    plan: Plan

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        _left.write_back = self.plan, [np.array(x)[()] for x in values]
        return []


@dataclass
class _Basis:
    """What a write-back was made from."""

    function: ops.HostFunction | None
    held: Heap


class WriteBacks:
    def __init__(self, cx: Trace, wrap: Wrap) -> None:
        self.cx, self.wrap = cx, wrap
        self._bases: dict[ops.HostFunction, _Basis] = {}
        # For each scope: how many operations were searched, the last, and the latest write-back.
        self._found: WeakKeyDictionary[Scope, tuple[int, Op | None, _Basis | None]]
        self._found = WeakKeyDictionary()

    def renew(self) -> None:
        """Call before what may fail."""
        cx = self.cx
        if cx.enclosing.is_staged or not cx.backend.calls_python:
            return
        changed = [x for x in changed_places(cx.inputs, cx.heap) if not isinstance(x, Cell)]
        if not (changed or self._bases):
            return
        last, home = self._last()
        stale = [x for x in {*last.held, *changed} if cx.load(x) is not last.held.get(x, self)]
        # A region that only writes to arrays needs none of its own, and so may still use threads.
        if any(home is cx.b.scope or not isinstance(place, Cell) for place in stale):
            self.keep_alive()
            self._make(changed)

    def keep_alive(self) -> None:
        """Call at the end of a path that may have made a write-back."""
        cx = self.cx
        last, _ = self._last()
        if last.function and not cx.enclosing.is_staged:
            cells = (place for place in last.held if isinstance(place, Cell))
            intact = [x for c in cells if (x := cx.load(c)) is last.held[c] and isinstance(x, Var)]
            cx.b.append(
                ops.KEEP_ALIVE, intact, (), ops.HostFunction("keep_alive", last.function.run)
            )

    def _last(self) -> tuple[_Basis, Scope | None]:
        scope = self.cx.b.scope if self._bases else None
        while scope:
            count, newest, found = self._found.get(scope, (0, None, None))
            if scope.ops[count - 1 : count] != [newest]:  # or it has been rewound since
                count, found = 0, None
            for op in scope.ops[count:]:
                found = self._bases[op.param] if op.primitive is ops.WRITE_BACK else found
            self._found[scope] = len(scope.ops), scope.ops[-1] if scope.ops else None, found
            if found:
                return found, scope
            scope = scope.parent
        return _Basis(None, {}), None

    def _make(self, changed: list[Any]) -> None:
        cx, scope = self.cx, Scope(self.cx.b.scope)
        try:
            with cx.at(scope, dict(cx.heap)), setting(cx.enclosing, is_staged=True):
                outputs = Outputs(cx, None, self.wrap, changed)
        except (CompileError, Raised, Reported):
            return  # They hold something for now that cannot be handed over.
        cx.b.scope.absorb(scope)
        held = {place: cx.load(place) for place in (*changed, *outputs.places)}
        function = ops.HostFunction("write_back", _WriteBack(outputs.plan))
        self._bases[function] = _Basis(function, held)
        cx.b.append(ops.WRITE_BACK, outputs.atoms, (), function)
