"""Calls a function that has no source, such as one typed at Python's prompt, on staged values.

Python runs it, and each operation on a stand-in is traced. So its loops are unrolled, and it cannot
branch on data. Its globals are stand-ins too, and are read again at each call.
"""

from __future__ import annotations

import ast
import dis
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from . import containers, objects, operators, signatures
from .expressions import get_item, set_item
from .trace import Trace
from .values import External, Value, is_number, is_static, retuple, scalar

# What a stand-in cannot see, or would get wrong.
_UNSEEN = (
    "STORE_GLOBAL",
    "STORE_DEREF",
    "PUSH_EXC_INFO",
    "IMPORT_NAME",
    "FORMAT_VALUE",
    "FORMAT_SIMPLE",
    "YIELD_VALUE",
)


class _Staged:
    __slots__ = ("_cx", "_value")

    def __init__(self, cx: Trace, value: Value) -> None:
        object.__setattr__(self, "_cx", cx)
        object.__setattr__(self, "_value", value)

    def _do(self, operation: Callable[..., Value], *args: Any, **kwargs: Any) -> Any:
        cx, named = self._cx, {name: _value(self._cx, x) for name, x in kwargs.items()}
        return _staged(cx, operation(cx, self._value, *_value(cx, args), **named))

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
        return (_staged(self._cx, item) for item in self._cx.unpack(self._value))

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


def _staged(cx: Trace, value: Value) -> Any:
    if type(value) is tuple:
        return tuple(_staged(cx, item) for item in value)
    is_plain = (
        value is None or isinstance(value, bool | str) or (type(value) is int and is_number(value))
    )
    return value if is_plain else _Staged(cx, value)


def _value(cx: Trace, x: Any) -> Value:
    if isinstance(x, _Staged):
        return x._value
    if isinstance(x, tuple):
        return retuple(x, [_value(cx, item) for item in x])
    if isinstance(x, slice):
        return slice(*_value(cx, (x.start, x.stop, x.step)))
    if isinstance(x, list):
        return containers.new_list(cx, [_value(cx, item) for item in x])
    if isinstance(x, dict):
        return containers.new(cx, dict, {key: _value(cx, item) for key, item in x.items()})
    if isinstance(x, FunctionType) or not is_static(x):
        cx.refuse(
            "A function that has no source cannot pass on one that it makes.",
            "Define it in a file.",
        )
    return x


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def can_be_staged(function: FunctionType) -> bool:
    return not any(step.opname in _UNSEEN for step in _instructions(function.__code__))


def call(cx: Trace, function: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    code, read = function.sample.__code__, cx.inputs.read
    names = {step.argval: None for step in _instructions(code) if step.opname == "LOAD_GLOBAL"}
    found = {name: objects.read_field(cx, objects.global_field(function, name)) for name in names}
    namespace = {n: _staged(cx, x) for n, x in found.items() if x is not signatures.Missing}
    cells = [
        CellType(_staged(cx, read(function, signatures.closure_name, n))) for n in code.co_freevars
    ]
    twin = FunctionType(code, namespace, closure=tuple(cells))
    defaults = {
        name: _staged(cx, value)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if (value := read(function, signatures.default_of, name)) is not signatures.Missing
    }
    twin.__defaults__ = tuple(
        defaults[n] for n in code.co_varnames[: code.co_argcount] if n in defaults
    )
    twin.__kwdefaults__ = defaults
    return _value(cx, twin(*_staged(cx, args), **{n: _staged(cx, x) for n, x in kwargs.items()}))
