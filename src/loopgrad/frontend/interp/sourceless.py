"""Calls a function that has no source, such as one typed at Python's prompt, on staged values.

Python runs it, and each operation on a stand-in is traced. So its loops are unrolled, and it cannot
branch on data. Its globals are stand-ins too, and are read again at each call.
"""

from __future__ import annotations

import ast
import dis
import itertools
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, NoReturn

from .. import containers
from ..containers.outside_fields import global_field, read_field
from ..functions.choosing import RECURSIVE_CALL_LIMIT
from ..inputs import reads
from ..objects.subscripts import get_item, set_item
from ..operators import operators
from ..state import Trace, setting
from ..values import Container, External, Maybe, Value, is_number, retuple, scalar

# What a stand-in cannot see, or would get wrong.
_UNSEEN = (
    "STORE_GLOBAL",
    "STORE_DEREF",
    "PUSH_EXC_INFO",
    "IMPORT_NAME",
    "FORMAT_VALUE",
    "FORMAT_SIMPLE",
    "YIELD_VALUE",
    "MATCH_CLASS",
    "MATCH_MAPPING",
    "MATCH_SEQUENCE",
)


class _Stage:
    """Turns values into what the function works on, and back."""

    def __init__(self, cx: Trace) -> None:
        self.cx = cx
        # By its id, each real list or dict that the function has passed on, and its container.
        self._lent: dict[int, tuple[Any, Container]] = {}

    def run(self, operation: Callable[..., Value], args: tuple, kwargs: dict[str, Any]) -> Any:
        cx = self.cx
        given, named = (
            list(map(self.value, args)),
            {name: self.value(x) for name, x in kwargs.items()},
        )
        lent = self.refresh()
        result = operation(cx, *given, **named)
        if any(cx.load(container) is not held for container, held in lent):
            self.refuse("cannot have a list or a dict of its own changed by another")
        return self.staged(result)

    def refuse(self, what: str) -> NoReturn:
        self.cx.refuse(f"A function that has no source {what}.", "Define it in a file.")

    def refresh(self) -> list[tuple[Container, Any]]:
        """Python may have changed them since they were passed on. Returns what they hold now."""
        found = []
        for real, container in list(self._lent.values()):
            if (held := self._contents(real)) != self.cx.load(container):
                containers.store(self.cx, container, held)
            found.append((container, self.cx.load(container)))
        return found

    def _contents(self, real: list | dict) -> Any:
        if isinstance(real, list):
            return tuple(map(self.value, real))
        return {key: self.value(item) for key, item in real.items()}

    def staged(self, value: Value) -> Any:
        if type(value) is tuple:
            return tuple(map(self.staged, value))
        if isinstance(value, Maybe):
            self.refuse("cannot be given a value that is None on some paths only")
        return value if value is None or type(value) in (bool, int, str) else _Staged(self, value)

    def value(self, x: Any) -> Value:
        if isinstance(x, _Staged):
            return x._value
        if isinstance(x, tuple):
            return retuple(x, map(self.value, x))
        if isinstance(x, slice):
            return slice(*map(self.value, (x.start, x.stop, x.step)))
        if type(x) in (list, dict):
            if id(x) not in self._lent:
                self._lent[id(x)] = x, containers.new(self.cx, type(x), self._contents(x))
            return self._lent[id(x)][1]
        if not (x is None or x is ... or is_number(x) or isinstance(x, str | bytes | frozenset)):
            self.refuse(f"cannot pass on a {type(x).__name__} that it makes")
        return x


class _Staged:
    __slots__ = ("_stage", "_value")
    _stage: _Stage
    _value: Value

    def __init__(self, stage: _Stage, value: Value) -> None:
        object.__setattr__(self, "_stage", stage)
        object.__setattr__(self, "_value", value)

    @property
    def _cx(self) -> Trace:
        return self._stage.cx

    def _do(self, operation: Callable[..., Value], *args: Any, **kwargs: Any) -> Any:
        return self._stage.run(operation, (self, *args), kwargs)

    def __repr__(self) -> str:
        self._stage.refuse("cannot make text of a value")

    def __hash__(self) -> int:
        self._stage.refuse("can have only ints and strings in a set or as keys")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._do(type(self._cx).call, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return self._do(type(self._cx).attribute, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._do(lambda cx, *args: cx.call(setattr, *args), name, value)

    def __getitem__(self, index: Any) -> Any:
        return self._do(get_item, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._do(set_item, index, value)

    def __iter__(self) -> Iterator[Any]:
        return map(self._stage.staged, self._cx.unpack(self._value))

    def __index__(self) -> int:
        return self._cx.constant(self._value, "In a function that has no source, this number")

    def __bool__(self) -> bool:
        truth = scalar(operators.truth(self._cx, self._value), True)
        return self._cx.constant(truth, "In a function that has no source, a condition")


def _add_operator(kind: type[ast.AST], name: str) -> None:
    def method(apply: Callable[..., Value], order: int) -> Callable[..., Any]:
        return lambda self, *other: self._do(lambda cx, *xs: apply(cx, kind, *xs[::order]), *other)

    setattr(_Staged, f"__{name}__", method(operators.operate, 1))
    setattr(_Staged, f"__r{name}__", method(operators.operate, -1))
    setattr(_Staged, f"__i{name}__", method(operators.operate_in_place, 1))


for _kind in operators.OPERATORS:
    _add_operator(_kind, operators.method_name(_kind))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def can_be_staged(function: FunctionType) -> bool:
    steps = list(_instructions(function.__code__))
    # Two stand-ins are two objects, whatever they stand for.
    tests_identity = any(
        step.opname == "IS_OP" and (before.opname, before.argval) != ("LOAD_CONST", None)
        for before, step in itertools.pairwise(steps)
    )
    return not (tests_identity or any(step.opname in _UNSEEN for step in steps))


def call(cx: Trace, function: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    code, read, stage = function.sample.__code__, cx.inputs.read, _Stage(cx)
    names = {step.argval: None for step in _instructions(code) if step.opname == "LOAD_GLOBAL"}
    found = {name: read_field(cx.inputs, cx.heap, global_field(function, name)) for name in names}
    namespace = {n: stage.staged(x) for n, x in found.items() if x is not reads.Missing}
    cells = [
        CellType(stage.staged(read(function, reads.closure_name, n))) for n in code.co_freevars
    ]
    copy = FunctionType(code, namespace, closure=tuple(cells))
    defaults = {
        name: stage.staged(value)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if (value := read(function, reads.default_of, name)) is not reads.Missing
    }
    copy.__defaults__ = tuple(
        defaults[n] for n in code.co_varnames[: code.co_argcount] if n in defaults
    )
    copy.__kwdefaults__ = defaults
    calls = cx.enclosing.calls
    cx.log.recursive_calls += function in calls.running
    if cx.log.recursive_calls > RECURSIVE_CALL_LIMIT:
        stage.refuse(f"cannot call itself more than {RECURSIVE_CALL_LIMIT:,} times")
    with setting(calls, running=calls.running | {function: None}):
        result = copy(*stage.staged(args), **{n: stage.staged(x) for n, x in kwargs.items()})
    result = stage.value(result)
    stage.refresh()
    return result
