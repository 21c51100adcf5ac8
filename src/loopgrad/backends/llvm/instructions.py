"""Expressions to LLVM instructions, on scalars or on vectors."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ir import BOOL, INT, Const, Size, Var
from ..loop_ir.expressions import LANE, Expr, Local, Storage, leaf, static_step, substitute
from ..loop_ir.target import Target
from .arithmetic import expand

# By operation: the instruction for floats, for signed integers, and for unsigned ones.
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
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
}
_INTRINSICS = {"absolute": "fabs", "multiply_add": "fma"}
_INTRINSICS |= {name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")}
_OVERFLOWS = {"add_overflows": "sadd", "subtract_overflows": "ssub", "multiply_overflows": "smul"}


class Value(NamedTuple):
    name: str
    dtype: np.dtype
    width: int = 1

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def type_name(dtype: np.dtype, width: int = 1) -> str:
    if dtype.kind == "f":
        element = "double" if dtype.itemsize == 8 else "float"
    else:
        element = "i1" if dtype == BOOL else f"i{8 * dtype.itemsize}"
    return element if width == 1 else f"<{width} x {element}>"


def in_memory(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype == BOOL else dtype


def c_name(name: str, dtype: np.dtype) -> str:
    return name.replace("arc", "a").replace("power", "pow") + "f" * (dtype == np.float32)


def _suffix(dtype: np.dtype, width: int) -> str:
    return (
        f"{f'v{width}' if width > 1 else ''}{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"
    )


def _literal(value: Any, dtype: np.dtype) -> str:
    if dtype.kind == "f":
        return f"0x{struct.pack('>d', value).hex()}"
    half = 2 ** (8 * dtype.itemsize - 1)
    return (
        str(bool(value)).lower() if dtype == BOOL else str((int(value) + half) % (2 * half) - half)
    )


class Function:
    """The text of an LLVM function, as it is written."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.variables: dict[Var, Value] = {}
        self._locals: dict[Local, str] = {}
        self._count = 0

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def let(self, instruction: str) -> str:
        name = self.fresh("%v")
        self.lines.append(f"{name} = {instruction}")
        return name

    def alloca(self, type: str, alignment: int = 8) -> str:
        name = self.fresh("%a")
        self.entry.append(f"{name} = alloca {type}, align {alignment}")
        return name

    def local(self, local: Local) -> str:
        if local not in self._locals:
            self._locals[local] = self.alloca(
                type_name(local.dtype, local.width), 64 if local.width > 1 else 8
            )
        return self._locals[local]

    def call(self, result: str, name: str, args: Sequence[Any], attributes: str = "") -> str:
        """Each argument is a Value, or a pointer as `ptr %name`."""
        types = ", ".join(arg.type if isinstance(arg, Value) else "ptr" for arg in args)
        self.declarations.setdefault(name, f"declare {result} @{name}({types}) {attributes}")
        text = f"call {result} @{name}({', '.join(map(str, args))})"
        if result != "void":
            return self.let(text)
        self.lines.append(text)
        return ""

    def routine(self, name: str, args: Sequence[Value]) -> str | None:
        """Calls the module's own version of an elementary function, if it has one."""
        return None

    def base(self, storage: Storage) -> str:
        raise NotImplementedError

    def alias_tag(self, storage: Storage) -> str:
        raise NotImplementedError


class Computation:
    """The values of one statement. None is computed twice."""

    def __init__(self, function: Function, width: int = 1, active: Expr | None = None) -> None:
        self.f, self.width, self.active = function, width, active
        self._values: dict[Expr, Value] = {}

    def value(self, expr: Expr) -> Value:
        """A vector if the expression varies from lane to lane, else a scalar."""
        if expr not in self._values:
            self._values[expr] = self._compute(expr, self.width if LANE in expr.variables else 1)
        return self._values[expr]

    def widened(self, value: Value, width: int) -> Value:
        if value.width == width:
            return value
        vector = type_name(value.dtype, width)
        if not value.name.startswith("%"):
            return Value(f"splat ({value})", value.dtype, width)
        first = self.f.let(f"insertelement {vector} poison, {value}, i64 0")
        spread = self.f.let(
            f"shufflevector {vector} {first}, {vector} poison, <{width} x i32> zeroinitializer"
        )
        return Value(spread, value.dtype, width)

    def _compute(self, expr: Expr, width: int) -> Value:
        f, dtype = self.f, expr.dtype
        if expr.op == "atom":
            return self._atom(expr.param, width)
        if expr.op == "local":
            return Value(
                f.let(f"load {type_name(dtype, width)}, ptr {f.local(expr.param)}"), dtype, width
            )
        if expr.op == "load":
            return self._load(expr, width)
        if expr.op == "across":
            return self._across(expr)
        if simpler := expand(expr, f.target.has_fma):
            return self.widened(self.value(simpler), width)
        args = [self.value(arg) for arg in expr.args]
        is_uniform_choice = expr.op == "select" and args[0].width == 1
        args = [
            a if is_uniform_choice and i == 0 else self.widened(a, width)
            for i, a in enumerate(args)
        ]
        return Value(self._instruction(expr.op, args, dtype, width), dtype, width)

    def _atom(self, atom: Var | Const | Size, width: int) -> Value:
        f = self.f
        if isinstance(atom, Const):
            return Value(_literal(atom.value, atom.type.dtype), atom.type.dtype)
        if isinstance(atom, Var):
            return f.variables[atom]
        total = _literal(atom.offset, INT)
        for var, coefficient in atom.terms:
            if var is not LANE:
                term = f.variables[var].name
                term = (
                    term
                    if coefficient == 1
                    else f.let(f"mul i64 {term}, {_literal(coefficient, INT)}")
                )
                total = term if total == "0" else f.let(f"add i64 {term}, {total}")
        if width == 1:
            return Value(total, INT)
        steps = ", ".join(
            f"i64 {_literal(lane * atom.coefficient(LANE), INT)}" for lane in range(width)
        )
        return Value(f.let(f"add {self.widened(Value(total, INT), width)}, <{steps}>"), INT, width)

    def _instruction(self, name: str, args: list[Value], dtype: np.dtype, width: int) -> str:
        f, x, result = self.f, args[0], type_name(dtype, width)
        if name in _BINARY:
            return f.let(
                f"{_BINARY[name][{'f': 0, 'i': 1}.get(x.dtype.kind, 2)]} {x}, {args[1].name}"
            )
        if name in _INTRINSICS:
            return f.call(result, f"llvm.{_INTRINSICS[name]}.{_suffix(dtype, width)}", args)
        if name in _OVERFLOWS:
            both = f"{{{x.type}, {result}}}"
            pair = f.call(
                both, f"llvm.{_OVERFLOWS[name]}.with.overflow.{_suffix(INT, width)}", args
            )
            return f.let(f"extractvalue {both} {pair}, 1")
        if name == "cast":
            return self._cast(x, dtype)
        if name == "bitcast":
            return f.let(f"bitcast {x} to {result}")
        if name in ("select", "negative"):
            return f.let(f"{'select' if name == 'select' else 'fneg'} {', '.join(map(str, args))}")
        if own_version := f.routine(name, args):
            return own_version
        routine = c_name(name, dtype)

        def call(lane: int) -> Value:
            own = [self._lane(arg, lane) for arg in args]
            return Value(
                f.call(type_name(dtype), routine, own, "nounwind willreturn memory(none)"), dtype
            )

        return self._by_lane(call, dtype, width).name

    def _cast(self, x: Value, dtype: np.dtype) -> str:
        source, result = x.dtype, type_name(dtype, x.width)
        sign = "s" if source.kind == "i" else "u"
        if result == x.type:
            return x.name
        if source.kind == "f" and dtype.kind != "f":
            # Out of range, the result is whatever the processor gives, as under NumPy.
            return self.f.let(f"freeze {result} {self.f.let(f'fptosi {x} to {result}')}")
        if dtype.kind == "f":
            how = (
                f"{sign}itofp"
                if source.kind != "f"
                else "fpext"
                if dtype.itemsize == 8
                else "fptrunc"
            )
        else:
            how = "trunc" if dtype.itemsize < source.itemsize else "sext" if sign == "s" else "zext"
        return self.f.let(f"{how} {x} to {result}")

    def _lane(self, x: Value, lane: int) -> Value:
        return x if x.width == 1 else Value(self.f.let(f"extractelement {x}, i64 {lane}"), x.dtype)

    def _by_lane(self, compute: Callable[[int], Value], dtype: np.dtype, width: int) -> Value:
        if width == 1:
            return compute(0)
        vector = Value("poison", dtype, width)
        for lane in range(width):
            vector = vector._replace(
                name=self.f.let(f"insertelement {vector}, {compute(lane)}, i64 {lane}")
            )
        return vector

    def _shuffled(self, x: Value, lanes: Sequence[int]) -> Value:
        if len(lanes) == 1:
            return self._lane(x, lanes[0])
        order = ", ".join(f"i32 {lane}" for lane in lanes)
        name = self.f.let(f"shufflevector {x}, {x.type} poison, <{len(lanes)} x i32> <{order}>")
        return Value(name, x.dtype, len(lanes))

    def _across(self, expr: Expr) -> Value:
        combine, width = expr.param
        total = Computation(self.f, width).value(expr.args[0])
        while width > 1:
            width //= 2
            halves, operands = (
                Computation(self.f, width),
                [Local(expr.dtype, width).value for _ in range(2)],
            )
            for i, operand in enumerate(operands):
                halves._values[operand] = self._shuffled(total, range(i * width, (i + 1) * width))
            total = halves.value(expr.apply(combine, *operands))
        return total

    # Memory.

    def address(self, load: Expr, lane: int = 0) -> str:
        offset = self.value(substitute(load.offset, {LANE: Size(lane)}))
        return self.f.let(
            f"getelementptr {type_name(in_memory(load.dtype))}, ptr"
            f" {self.f.base(load.storage)}, {offset}"
        )

    def _mask(self) -> Value | None:
        return self.value(leaf(LANE.size).less(self.active)) if self.active else None

    def _hidden(self, mask: Value) -> Value:
        """Where LLVM 22 knows that one lane is on, it stores a narrowed int at its old width."""
        zero = self.f.let('call i1 asm "", "=r,0"(i1 false) nounwind willreturn memory(none)')
        return mask._replace(
            name=self.f.let(f"select i1 {zero}, {mask.type} zeroinitializer, {mask}")
        )

    def _load(self, load: Expr, width: int) -> Value:
        f, dtype = self.f, in_memory(load.dtype)
        pace = static_step(load, LANE)
        if width > 1 and pace not in (1, -1):
            return self._by_lane(
                lambda lane: self.value(substitute(load, {LANE: Size(lane)})), load.dtype, width
            )
        type, address = type_name(dtype, width), self.address(load, width - 1 if pace == -1 else 0)
        if width > 1 and (mask := self._mask()):
            args = (f"ptr {address}", mask, Value("zeroinitializer", dtype, width))
            value = Value(
                f.call(type, f"llvm.masked.load.{_suffix(dtype, width)}.p0", args), dtype, width
            )
        else:
            tag = f.alias_tag(load.storage)
            value = Value(
                f.let(f"load {type}, ptr {address}, align {dtype.itemsize}, !tbaa {tag}"),
                dtype,
                width,
            )
        if load.dtype == BOOL:
            value = Value(f.let(f"icmp ne {value}, zeroinitializer"), BOOL, width)
        return self._shuffled(value, range(width)[::-1]) if pace == -1 else value

    def assign(self, pairs: Sequence[tuple[Expr, Expr]]) -> None:
        f = self.f
        values = [
            self.widened(self.value(v), self.width if LANE in t.variables else 1) for t, v in pairs
        ]
        for (target, _), value in zip(pairs, values, strict=True):
            if target.op == "load":
                self._store(target, self._unmasked(value))
            elif target.op == "local":
                f.lines.append(f"store {value}, ptr {f.local(target.param)}")
            else:
                (var,) = target.variables
                f.variables[var] = value

    def _unmasked(self, value: Value) -> Value:
        """LLVM stores a choice between new and old under a mask, even where masks are slow."""
        if self.f.target.has_masks or value.width == 1 or value.dtype.kind != "f":
            return value
        fence = f"llvm.arithmetic.fence.{_suffix(value.dtype, value.width)}"
        return value._replace(name=self.f.call(value.type, fence, [value]))

    def _store(self, target: Expr, value: Value) -> None:
        f, dtype, width = self.f, in_memory(target.dtype), value.width
        value, pace = Value(self._cast(value, dtype), dtype, width), static_step(target, LANE)
        if width > 1 and (mask := self._mask()):
            may_narrow = dtype.kind != "f" and dtype.itemsize < 8
            args = (
                value,
                f"ptr {self.address(target)}",
                self._hidden(mask) if may_narrow else mask,
            )
            f.call("void", f"llvm.masked.store.{_suffix(dtype, width)}.p0", args)
            return
        if pace == -1:
            parts = {width - 1: self._shuffled(value, range(width)[::-1])}
        else:
            parts = (
                {0: value}
                if pace == 1
                else {lane: self._lane(value, lane) for lane in range(width)}
            )
        for lane, part in parts.items():
            address, tag = self.address(target, lane), f.alias_tag(target.storage)
            f.lines.append(f"store {part}, ptr {address}, align {dtype.itemsize}, !tbaa {tag}")
