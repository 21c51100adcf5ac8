"""Writes a function of CPython's, out of calls to the C APIs of Python and NumPy.

The function has three ways out: with a result, with an exception, or with MISS. Each gives back
every reference that was taken on the way.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...backends.cpu.runtime import c_api
from ...backends.llvm.builder import C_INT, POINTER, VOID, Operand, Place, Value
from ...backends.llvm.computation import Environment
from ...backends.llvm.machine_code import engine_with, quick_object_code
from ...backends.loop_ir import target
from ...ir import INT

# What an entry returns for a call that it is not right for.
MISS = object()

_METH_FASTCALL = 0x80
_PY_EQ = np.intc(2)
_OWNED = Place("%owned")
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_char_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_NAME = ctypes.create_string_buffer(b"entry")


class NotCovered(Exception):
    """This version is called only from Python."""


class Code(Environment):
    def __init__(self) -> None:
        super().__init__(target.host())
        # Where to go when an exception has been raised.
        self.on_error = "failed"
        # Writes what comes first on every way out.
        self.on_leaving: Callable[[], None] = lambda: None
        self._constants: list[Any] = []
        self._owned = 0

    def api(self, function: str, *args: Operand, result: np.dtype = POINTER) -> Value:
        """Calls a function of Python's, NumPy's or C's."""
        return self.call(result, self.value(c_api.api_address(function), POINTER), *args)

    def require(self, condition: Value) -> Value:
        self.jump_unless(condition, "miss")
        return condition

    def require_same(self, x: Value, y: Operand) -> None:
        self.require(x.equal(y))

    # Objects.

    def constant(self, x: Any) -> Value:
        self._constants.append(x)
        return self.value(id(x), POINTER)

    def own(self, x: Value) -> Value:
        """Take charge of a new reference, or of the exception that came in its place."""
        self.store(self.word(_OWNED, self._owned), x)
        self._owned += 1
        self.jump_unless(x, self.on_error)
        return x

    def new(self, function: str, *args: Operand) -> Value:
        return self.own(self.api(function, *args))

    def shared(self, x: Value) -> Value:
        """A new reference, for a function that steals one."""
        self.api("Py_IncRef", x, result=VOID)
        return x

    def drop(self, x: Value) -> None:
        self.api("Py_DecRef", x, result=VOID)

    def hold(self, borrowed: Value) -> Value:
        """Keep an object alive, whatever Python code may run before the call is over."""
        return self.own(self.shared(borrowed))

    def invoke(self, function: Callable[..., Any], *args: Value) -> Value:
        return self.own(self.invoke_unchecked(function, *args))

    def invoke_unchecked(self, function: Callable[..., Any], *args: Value) -> Value:
        callee = self.constant(function)
        return self.api("PyObject_Vectorcall", callee, self.on_stack(args), len(args), None)

    def attribute(self, x: Value, name: str) -> Value:
        return self.new("PyObject_GetAttr", x, self.constant(name))

    def type_of(self, x: Value) -> Value:
        return self.load(self.field(x, c_api.OBJECT_TYPE, POINTER))

    def require_type(self, x: Value, kind: type) -> None:
        self.require_same(self.type_of(x), self.constant(kind))

    def require_equal(self, x: Value, expected: Any) -> None:
        args = x, self.constant(expected), _PY_EQ
        outcome = self.api("PyObject_RichCompareBool", *args, result=C_INT)
        self.jump_unless(outcome >= 0, self.on_error)
        self.require(outcome)

    def sequence(self, kind: type, items: Sequence[Value]) -> Value:
        prefix = "PyList" if kind is list else "PyTuple"
        made = self.new(f"{prefix}_New", len(items))
        for position, item in enumerate(items):
            self.api(f"{prefix}_SetItem", made, position, self.shared(item), result=C_INT)
        return made

    # The whole.

    def arguments(self, count: int) -> list[Value]:
        self.require_same(Value(self, "%count", INT), count)
        return [self.load(self.word(Place("%arguments"), i, POINTER)) for i in range(count)]

    def finish(self, result: Value, otherwise: Callable[..., Any] | None = None) -> Any:
        """`otherwise` takes the calls that would give MISS."""
        outcome = self.variable(self.shared(result))
        self.jump("leave")
        self.label("miss")
        if otherwise:
            given = Place("%arguments"), Value(self, "%count", INT), None
            self.store(outcome, self.api("PyObject_Vectorcall", self.constant(otherwise), *given))
        else:
            self.store(outcome, self.shared(self.constant(MISS)))
        self.jump("leave")
        self.label("failed")
        self.store(outcome, None)
        self.label("leave")
        self.on_leaving()
        for number in range(self._owned):
            self.drop(self.load(self.word(_OWNED, number, POINTER)))
        self.ret(self.load(outcome))
        with self.at_entry():
            self.lines.append(f"%owned = alloca [{self._owned} x ptr]")
            self.do("llvm.memset.p0.i64", _OWNED, np.uint8(0), 8 * self._owned, False)
        self.define("ptr @entry(ptr %self, ptr %arguments, i64 %count) nounwind")
        engine = engine_with(quick_object_code("\n".join(self.symbols.values())))
        # A PyMethodDef. It is in bytes, in a tuple, since the collector can empty neither of those
        # before the function that points to it has gone.
        address = engine.get_function_address("entry")
        definition = struct.pack("PPiP", ctypes.addressof(_NAME), address, _METH_FASTCALL, 0)
        return _new_function(definition, (definition, engine, *self._constants), None)
