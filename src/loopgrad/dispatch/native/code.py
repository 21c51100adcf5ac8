"""Writes a function of CPython's, in LLVM text, out of calls to the C APIs of Python and NumPy.

A value is its type and its name, as in "ptr %3". The function has three ways out: with a result,
with an exception, or with MISS. Each gives back every reference that was taken on the way.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from typing import Any

from ...backends.cpu.runtime import system
from ...backends.llvm.machine_code import engine_with, quick_object_code

Value = str

# What an entry returns for a call that it is not right for.
MISS = object()
NULL = "ptr null"

_METH_FASTCALL = 0x80
_PY_EQ = 2
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_NAME = ctypes.create_string_buffer(b"entry")


class NotCovered(Exception):
    """This version is called only from Python."""


def integer(n: int) -> Value:
    return f"i64 {(n + 2**63) % 2**64 - 2**63}"


def pointer(address: int) -> Value:
    return f"ptr inttoptr (i64 {address} to ptr)"


def name_of(value: Value) -> str:
    return value.partition(" ")[2]


class Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        # Where to go when an exception has been raised.
        self.on_error = "failed"
        self._allocations: list[str] = []
        self._constants: list[Any] = []
        self._owned = self._names = 0

    # Plain instructions.

    def fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def let(self, type: str, instruction: str) -> Value:
        self.lines.append(f"%{(name := self.fresh())} = {instruction}")
        return f"{type} %{name}"

    def apply(self, operation: str, x: Value, y: Value) -> Value:
        type = "i1" if "cmp" in operation else x.partition(" ")[0]
        return self.let(type, f"{operation} {x}, {name_of(y)}")

    def convert(self, operation: str, x: Value, type: str) -> Value:
        return self.let(type, f"{operation} {x} to {type}")

    def offset(self, base: Value, byte_count: int) -> Value:
        return self.let("ptr", f"getelementptr i8, {base}, i64 {byte_count}")

    def load(self, type: str, base: Value, offset: int = 0) -> Value:
        return self.let(type, f"load {type}, {self.offset(base, offset)}")

    def store(self, values: Sequence[Value], words: Value) -> None:
        for number, value in enumerate(values):
            self.lines.append(f"store {value}, {self.offset(words, 8 * number)}")

    def on_stack(self, values: Sequence[Value]) -> Value:
        """The address of words that hold these values."""
        self._allocations.append(f"%{(name := self.fresh())} = alloca [{len(values)} x i64]")
        self.store(values, f"ptr %{name}")
        return f"ptr %{name}"

    def call(self, type: str, function: str | int, *args: Value) -> Value:
        """Of a function of Python's or NumPy's by its name, or of any by its address."""
        address = system.api_address(function) if isinstance(function, str) else function
        instruction = f"call {type} {name_of(pointer(address))}({', '.join(args)})"
        if type != "void":
            return self.let(type, instruction)
        self.lines.append(instruction)
        return type

    # Control.

    def jump(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def label(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def require(self, condition: Value, otherwise: str = "miss") -> None:
        self.lines.append(f"br {condition}, label %{(passed := self.fresh())}, label %{otherwise}")
        self.label(passed)

    def require_same(self, x: Value, y: Value, otherwise: str = "miss") -> None:
        self.require(self.apply("icmp eq", x, y), otherwise)

    def present(self, x: Value, otherwise: str = "miss") -> Value:
        self.require(self.apply("icmp ne", x, NULL), otherwise)
        return x

    # Objects.

    def constant(self, x: Any) -> Value:
        self._constants.append(x)
        return pointer(id(x))

    def own(self, x: Value) -> Value:
        """Take charge of a new reference, or of the exception that came in its place."""
        self.store([x], self.offset("ptr %owned", 8 * self._owned))
        self._owned += 1
        return self.present(x, self.on_error)

    def new(self, function: str, *args: Value) -> Value:
        return self.own(self.call("ptr", function, *args))

    def shared(self, x: Value) -> Value:
        """A new reference, for a function that steals one."""
        self.call("void", "Py_IncRef", x)
        return x

    def hold(self, borrowed: Value) -> Value:
        """Keep an object alive, whatever Python code may run before the call is over."""
        return self.own(self.shared(borrowed))

    def invoke(self, function: Callable[..., Any], *args: Value) -> Value:
        return self.own(self.invoke_unchecked(function, *args))

    def invoke_unchecked(self, function: Callable[..., Any], *args: Value) -> Value:
        callee, count = self.constant(function), integer(len(args))
        return self.call("ptr", "PyObject_Vectorcall", callee, self.on_stack(args), count, NULL)

    def attribute(self, x: Value, name: str) -> Value:
        return self.new("PyObject_GetAttr", x, self.constant(name))

    def type_of(self, x: Value) -> Value:
        self.call("void", "Py_DecRef", kind := self.call("ptr", "PyObject_Type", x))
        return kind

    def require_type(self, x: Value, kind: type) -> None:
        self.require_same(self.type_of(x), self.constant(kind))

    def require_equal(self, x: Value, expected: Any) -> None:
        args = x, self.constant(expected), f"i32 {_PY_EQ}"
        outcome = self.call("i32", "PyObject_RichCompareBool", *args)
        self.require(self.apply("icmp sge", outcome, "i32 0"), self.on_error)
        self.require_same(outcome, "i32 1")

    def sequence(self, kind: type, items: Sequence[Value]) -> Value:
        prefix = "PyList" if kind is list else "PyTuple"
        made = self.new(f"{prefix}_New", integer(len(items)))
        for position, item in enumerate(items):
            self.call("i32", f"{prefix}_SetItem", made, integer(position), self.shared(item))
        return made

    # The whole.

    def arguments(self, count: int) -> list[Value]:
        self.require_same("i64 %count", integer(count))
        return [self.load("ptr", "ptr %arguments", 8 * number) for number in range(count)]

    def finish(self, result: Value) -> Callable[..., Any]:
        outcome = self.on_stack([self.shared(result)])
        self.jump("leave")
        self.label("miss")
        self.store([self.shared(self.constant(MISS))], outcome)
        self.jump("leave")
        self.label("failed")
        self.store([NULL], outcome)
        self.jump("leave")
        self.label("leave")
        for number in range(self._owned):
            self.call("void", "Py_DecRef", self.load("ptr", "ptr %owned", 8 * number))
        self.lines.append(f"ret {self.load('ptr', outcome)}")
        text = [
            "define ptr @entry(ptr %self, ptr %arguments, i64 %count) nounwind {",
            f"%owned = alloca [{self._owned} x ptr]",
            *self._allocations,
            f"call void @llvm.memset.p0.i64(ptr %owned, i8 0, i64 {8 * self._owned}, i1 false)",
            *self.lines,
            "}",
            "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)",
        ]
        engine = engine_with(quick_object_code("\n".join(text)))
        # A PyMethodDef. It is in bytes, in a tuple, since the collector can empty neither of those
        # before the function that points to it has gone.
        address = engine.get_function_address("entry")
        definition = struct.pack("PPiP", ctypes.addressof(_NAME), address, _METH_FASTCALL, 0)
        return _new_function(definition, (definition, engine, *self._constants), None)
