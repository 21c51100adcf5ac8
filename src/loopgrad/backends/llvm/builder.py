"""Writes a function in LLVM text.

Arithmetic on its values adds instructions, and `with` adds control flow:

    total = f.variable(0)
    with f.counting(0, n) as i, f.when(i % 2):
        f.store(total, f.load(total) + i * i)
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...ir import BOOL, INT
from ..math.arithmetic import Number

# Types are NumPy's, since LLVM's do not say which integers are signed.
POINTER, VOID = np.dtype(object), np.dtype(np.void)
BYTE, C_INT, UNSIGNED = np.dtype(np.uint8), np.dtype(np.intc), np.dtype(np.uint64)

# By operation: the instruction for floats, for signed integers, and for the rest.
_BINARY = {
    "add": ("fadd", "add", "add"),
    "subtract": ("fsub", "sub", "sub"),
    "multiply": ("fmul", "mul", "mul"),
    "divide": ("fdiv", "", ""),
    "quotient": ("", "sdiv", "udiv"),
    "rest": ("", "srem", "urem"),
    "bitwise_and": ("", "and", "and"),
    "bitwise_or": ("", "or", "or"),
    "bitwise_xor": ("", "xor", "xor"),
    "shift_up": ("", "shl", "shl"),
    "shift_down": ("", "ashr", "lshr"),
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
    "greater": ("fcmp ogt", "icmp sgt", "icmp ugt"),
    "greater_equal": ("fcmp oge", "icmp sge", "icmp uge"),
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
}
_INTRINSICS = {"absolute": "fabs", "multiply_add": "fma", "maximum": "{}max", "minimum": "{}min"}
_INTRINSICS |= {name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")}
_OVERFLOWS = {"add_overflows": "sadd", "subtract_overflows": "ssub", "multiply_overflows": "smul"}
# What `Function.operation` knows. Each is one instruction, with LLVM's undefined cases.
OPERATIONS = {*_BINARY, *_INTRINSICS, *_OVERFLOWS, "select", "negative", "invert"}

_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'


@cache
def type_name(dtype: np.dtype, width: int = 1) -> str:
    special = {"f8": "double", "f4": "float", "b1": "i1", "O": "ptr", "V0": "void"}
    element = special.get(dtype.str[1:], f"i{8 * dtype.itemsize}")
    return element if width == 1 else f"<{width} x {element}>"


def literal(value: Any, dtype: np.dtype) -> str:
    if dtype.kind == "f":
        return f"0x{struct.pack('>d', value).hex()}"
    if dtype.kind == "O":
        return f"inttoptr (i64 {value} to ptr)" if value else "null"
    if dtype.kind == "b":
        return "true" if value else "false"
    half = 2 ** (8 * dtype.itemsize - 1)
    return str((int(value) + half) % (2 * half) - half)


def _operator(name: str) -> Callable[[Value, Operand], Value]:
    return lambda x, y: x.apply(name, x, y)


class Value(Number):
    """A scalar or a vector in a function. As in C, `//` and `%` truncate."""

    __slots__ = ("dtype", "f", "name", "type", "width")
    dtype: np.dtype

    def __init__(self, f: Function, name: str, dtype: np.dtype, width: int = 1) -> None:
        self.f, self.name, self.dtype, self.width = f, name, dtype, width
        self.type = type_name(dtype, width)

    __lt__, __gt__ = _operator("less"), _operator("greater")
    __le__, __ge__ = _operator("less_equal"), _operator("greater_equal")
    __lshift__, __rshift__ = _operator("shift_up"), _operator("shift_down")
    __floordiv__, __mod__ = _operator("quotient"), _operator("rest")

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the code runs: use `Function.when`")

    @property
    def suffix(self) -> str:
        """Its type, as the name of an intrinsic has it."""
        lanes = f"v{self.width}" if self.width > 1 else ""
        return f"{lanes}{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"

    @property
    def truth(self) -> Value:
        """Whether it is not zero."""
        return self if self.dtype == BOOL else self.not_equal(0)

    def like(self, value: Any) -> Value:
        scalar = self.f.value(value, self.dtype)
        if self.width == 1:
            return scalar
        return Value(self.f, f"splat ({scalar})", self.dtype, self.width)

    def apply(self, name: str, *operands: Any) -> Value:
        last = [x for x in operands if type(x) is Value][-1]
        return self.f.operation(name, [x if type(x) is Value else last.like(x) for x in operands])

    def cast(self, dtype: np.dtype) -> Value:
        source, result = self.dtype.kind, type_name(dtype, self.width)
        if result == self.type:
            return Value(self.f, self.name, dtype, self.width)
        if "O" in (source, dtype.kind):
            how = "ptrtoint" if source == "O" else "inttoptr"
        elif source == "f":
            how = {"double": "fpext", "float": "fptrunc"}.get(type_name(dtype), "fptosi")
        elif dtype.kind == "f":
            how = "sitofp" if source == "i" else "uitofp"
        elif dtype.itemsize < self.dtype.itemsize:
            how = "trunc"
        else:
            how = "sext" if source == "i" else "zext"
        value = self.f.let(f"{how} {self} to {result}", dtype, self.width)
        # Out of range, the result is whatever the processor gives, as under NumPy.
        return self.f.let(f"freeze {value}", dtype, self.width) if how == "fptosi" else value

    def bits_as(self, dtype: np.dtype) -> Value:
        return self.f.let(f"bitcast {self} to {type_name(dtype, self.width)}", dtype, self.width)


class Place(NamedTuple):
    """Memory that holds a value. As an operand, it stands for its address."""

    address: str
    dtype: np.dtype = INT
    width: int = 1
    # What follows each load and store, such as an alignment.
    marks: str = ""
    # What a module must have to name it, if it is global.
    symbols: Mapping[str, str] = {}


# A Python int is an i64 where nothing gives it another type. Text is a C string, and None is NULL.
Operand = Value | Place | np.generic | float | str | None


class Function:
    """Conditions are as in C: any value but zero is true."""

    def __init__(self, symbols: dict[str, str] | None = None) -> None:
        # The text of each declaration and definition in the module.
        self.symbols = {} if symbols is None else symbols
        self.entry: list[str] = []
        self.lines: list[str] = []
        # Of the values, by their names.
        self.types: dict[str, str] = {}
        self._count = 0
        # The labels at the start and after the end of each loop that is open.
        self._loops: list[tuple[str, str]] = []

    def define(self, header: str) -> None:
        """Puts the finished function in its module."""
        name = header[header.index("@") + 1 : header.index("(")]
        self.symbols[name] = "\n".join([f"define {header} {{", *self.entry, *self.lines, "}"])

    # Values.

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def let(self, instruction: str, dtype: np.dtype, width: int = 1) -> Value:
        self._count += 1
        name = f"%v{self._count}"
        self.lines.append(f"{name} = {instruction}")
        value = Value(self, name, dtype, width)
        self.types[name] = value.type
        return value

    def value(self, x: Operand, dtype: np.dtype | None = None) -> Value:
        """`dtype` is for a number."""
        if isinstance(x, Value):
            return x
        if isinstance(x, Place):
            self.symbols.update(x.symbols)
            return Value(self, x.address, POINTER)
        if isinstance(x, str):
            return self.value(constant_data(f'"text {x}"', f"{x}\0".encode()))
        if dtype is None:
            dtype = INT if type(x) is int else np.asarray(x).dtype
        return Value(self, literal(x, dtype), dtype)

    def operation(self, name: str, args: Sequence[Value]) -> Value:
        x, dtype, width = args[0], args[-1].dtype, args[-1].width
        if name in _BINARY:
            how = _BINARY[name][{"f": 0, "i": 1}.get(x.dtype.kind, 2)]
            return self.let(f"{how} {x}, {args[1].name}", BOOL if "cmp" in how else dtype, width)
        if name in _INTRINSICS:
            intrinsic = _INTRINSICS[name].format("s" if dtype.kind == "i" else "u")
            return self.call(dtype, f"llvm.{intrinsic}.{x.suffix}", *args, width=width)
        if name in _OVERFLOWS:
            both = f"{{{x.type}, {type_name(BOOL, width)}}}"
            callee = f"{both} @llvm.{_OVERFLOWS[name]}.with.overflow.{x.suffix}"
            self.symbols[callee] = f"declare {callee}({x.type}, {x.type})"
            pair = self.let(f"call {callee}({x}, {args[1]})", VOID)
            return self.let(f"extractvalue {both} {pair.name}, 1", BOOL, width)
        if name == "select":
            return self.let(f"select {', '.join(map(str, args))}", dtype, width)
        if name == "negative":
            return self.let(f"fneg {x}", dtype, width) if dtype.kind == "f" else 0 - x
        assert name == "invert", name
        return x.bitwise_xor(-1)

    def call(
        self,
        result: np.dtype,
        callee: str | Value,
        *operands: Operand,
        width: int = 1,
        attributes: str = "",
        fixed: int | None = None,
    ) -> Value:
        """Of a function by its name or its address. A variadic one has `fixed` parameters."""
        args, type = list(map(self.value, operands)), type_name(result, width)
        params = ", ".join(arg.type for arg in args[:fixed]) + ", ..." * bool(fixed)
        if isinstance(callee, str):
            self.symbols.setdefault(callee, f"declare {type} @{callee}({params}) {attributes}")
        name = f"@{callee}" if isinstance(callee, str) else callee.name
        text = f"call {type} {f'({params}) ' if fixed else ''}{name}({', '.join(map(str, args))})"
        if type != "void":
            return self.let(text, result, width)
        self.lines.append(text)
        return Value(self, "", VOID)

    def do(self, callee: str | Value, *operands: Operand, attributes: str = "") -> None:
        """A call whose result, if it has one, is not wanted."""
        self.call(VOID, callee, *operands, attributes=attributes)

    # Memory. An `order` makes an access atomic.

    def alloca(
        self, dtype: np.dtype, width: int = 1, count: int | None = None, alignment: int = 8
    ) -> Place:
        """Room on the stack for a value, or for an array of `count`."""
        name, type = self.fresh("%a"), type_name(dtype, width)
        type = type if count is None else f"[{count} x {type}]"
        self.entry.append(f"{name} = alloca {type}, align {64 if width > 1 else alignment}")
        return Place(name, dtype, width)

    def variable(self, initial: Operand) -> Place:
        value = self.value(initial)
        self.store(place := self.alloca(value.dtype, value.width), value)
        return place

    def item(self, start: Operand, index: Operand, dtype: np.dtype) -> str:
        """The address of an item in an array of `dtype`."""
        base = self.value(start)
        if type(index) is int and index == 0:
            return base.name
        text = f"getelementptr {type_name(dtype)}, {base}, {self.value(index)}"
        return self.let(text, POINTER).name

    def word(self, start: Operand, index: Operand, dtype: np.dtype = INT) -> Place:
        """A value at the start of a 64-bit word, in an array of those."""
        return Place(self.item(start, index, INT), dtype)

    def field(self, start: Operand, offset: Operand, dtype: np.dtype) -> Place:
        """A value that lies so many bytes on."""
        return Place(self.item(start, offset, BYTE), dtype)

    def load(self, place: Place, order: str = "") -> Value:
        self.symbols.update(place.symbols)
        text = f"{type_name(place.dtype, place.width)}, ptr {place.address}"
        return self.let(f"load {_access(text, place, order)}", place.dtype, place.width)

    def store(self, place: Place, value: Operand, order: str = "") -> None:
        self.symbols.update(place.symbols)
        text = f"{self.value(value, place.dtype)}, ptr {place.address}"
        self.lines.append(f"store {_access(text, place, order)}")

    def store_words(self, start: Operand, values: Iterable[Operand]) -> None:
        for index, value in enumerate(map(self.value, values)):
            self.store(self.word(start, index), value)

    def on_stack(self, values: Sequence[Operand]) -> Place:
        """An array of words that hold these."""
        self.store_words(words := self.alloca(INT, count=len(values)), values)
        return words

    def atomic(self, operation: str, place: Place, value: Operand, order: str = "seq_cst") -> Value:
        """One of `atomicrmw`'s, such as "add" or "xchg". Gives what was there before."""
        operands = f"{self.value(place)}, {self.value(value, place.dtype)}"
        return self.let(f"atomicrmw {operation} {operands} {order}", place.dtype)

    def compare_and_swap(self, place: Place, old: Value, new: Value) -> Value:
        """Whether the place held `old`, and so now holds `new`."""
        pair = self.let(f"cmpxchg {self.value(place)}, {old}, {new} seq_cst seq_cst", VOID)
        return self.let(f"extractvalue {{{old.type}, i1}} {pair.name}, 1", BOOL)

    # Control.

    def jump(self, label: str, marks: str = "") -> None:
        if not (self.lines and self.lines[-1].startswith(("br ", "ret "))):
            self.lines.append(f"br label %{label}{marks}")

    def label(self, label: str) -> None:
        """What comes before falls through to it."""
        self.jump(label)
        self.lines.append(f"{label}:")

    def jump_unless(self, condition: Value, label: str, marks: str = "") -> None:
        following = self.fresh("then")
        self.lines.append(f"br {condition.truth}, label %{following}, label %{label}{marks}")
        self.label(following)

    def ret(self, value: Operand) -> None:
        self.lines.append(f"ret {self.value(value)}")

    @contextmanager
    def when(self, condition: Value, is_rare: bool = False) -> Iterator[None]:
        self.jump_unless(condition, end := self.fresh("end"), _RARELY * is_rare)
        yield
        self.label(end)

    def either(
        self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> None:
        end = self.fresh("end")
        with self.when(condition):
            then()
            self.jump(end)
        otherwise()
        self.label(end)

    @contextmanager
    def loop(self, marks: str = "") -> Iterator[None]:
        """Repeats until a break."""
        start, end = self.fresh("loop"), self.fresh("end")
        self._loops.append((start, end))
        self.label(start)
        yield
        self.jump(start, marks)
        self.label(end)
        self._loops.pop()

    def break_unless(self, condition: Value) -> None:
        self.jump_unless(condition, self._loops[-1][1])

    def repeat(self) -> None:
        """Starts the loop over."""
        self.jump(self._loops[-1][0])

    def repeat_unless(self, condition: Value) -> None:
        self.jump_unless(condition, self._loops[-1][0])

    @contextmanager
    def counting(
        self,
        start: Operand,
        stop: Value | int,
        step: int = 1,
        marks: str = "",
        go: Place | None = None,
    ) -> Iterator[Value]:
        """A loop over a range, for as long as `go` holds, if there is one."""
        counter = self.variable(start)
        with self.loop(marks):
            here = self.load(counter)
            is_inside = here < stop
            self.break_unless(self.load(go) & is_inside if go else is_inside)
            yield here
            self.store(counter, self.let(f"add nsw {here}, {step}", INT))

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """Straight-line code that runs before all the rest."""
        lines, self.lines = self.lines, self.entry
        yield
        self.lines = lines


def _access(text: str, place: Place, order: str) -> str:
    return f"atomic {text} {order}, align {place.dtype.itemsize}" if order else text + place.marks


def constant_data(name: str, data: bytes) -> Place:
    text = "".join(f"\\{byte:02x}" for byte in data)
    definition = f'@{name} = internal constant [{len(data)} x i8] c"{text}", align 8'
    return Place(f"@{name}", symbols={name: definition})
