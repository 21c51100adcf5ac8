"""Expressions to LLVM instructions, on scalars or on vectors."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import cast

import numpy as np

from ...ir import BOOL, INT, Const, Size, Var
from ..loop_ir.expressions import LANE, Expr, Local, Storage, cost, leaf, static_step, substitute
from ..loop_ir.target import Target
from .arithmetic import APPROXIMATIONS, TOGETHER, expand, integer_power
from .builder import (
    BYTE,
    OPERATIONS,
    VOID,
    Function,
    Place,
    Value,
    constant_data,
    literal,
    type_name,
)
from .ufunc_calls import call_loop
from .vectors import by_lane, lane_of, resized, shuffled, widened, with_lane

_PURE = "nounwind willreturn memory(none)"
_NARROWEST_BYTES = 16
# Fills the lanes that a narrower value leaves. Every approximation holds there.
_PADDING = 1.5
# An index that costs more is computed as a vector and taken apart, not again for each lane.
_BY_LANE = 2.5
# For `scale`, in one function. LLVM's time grows faster than the number of blocks.
_MOST_BRANCHES = 200


def in_memory(dtype: np.dtype) -> np.dtype:
    return BYTE if dtype == BOOL else dtype


class Environment(Function):
    """A function in which the leaves of expressions have values."""

    def __init__(self, target: Target, symbols: dict[str, str] | None = None) -> None:
        super().__init__(symbols)
        self.target = target
        self.variables: dict[Var, Value] = {}
        self.branches_left = _MOST_BRANCHES
        self._locals: dict[Local, Place] = {}

    def scalar(self, expr: Expr) -> Value:
        return Computation(self).value(expr)

    def local(self, local: Local) -> Place:
        if local not in self._locals:
            self._locals[local] = self.alloca(local.dtype, local.width)
        return self._locals[local]

    def base(self, storage: Storage) -> Value:
        """Its address. Only a program has storages."""
        raise NotImplementedError

    def ufunc_loop(self, symbol: str) -> str:
        """The name by which the module knows it. Only a program is linked."""
        raise NotImplementedError

    def alias_mark(self, storage: Storage) -> str:
        """Tells LLVM what an access to it may overlap."""
        raise NotImplementedError


class Computation:
    """The values of one statement. None is computed twice."""

    def __init__(self, f: Environment, width: int = 1, active: Expr | None = None) -> None:
        self.f, self.width, self.active = f, width, active
        self._values: dict[Expr, Value] = {}

    def given(self, value: Value) -> Expr:
        """An expression that stands for this."""
        self._values[expr := Local(value.dtype, value.width).value] = value
        return expr

    def value(self, expr: Expr) -> Value:
        """A vector if the expression varies from lane to lane, else a scalar."""
        if expr not in self._values:
            self._values[expr] = self._compute(expr, self.width if LANE in expr.variables else 1)
        return self._values[expr]

    def _compute(self, expr: Expr, width: int) -> Value:
        f, name, dtype = self.f, expr.op, expr.dtype
        if name == "atom":
            return self._atom(expr.param, width)
        if name == "local":
            return f.load(f.local(expr.param))
        if name == "load":
            return self._load(expr, width)
        if name == "across":
            return self._across(expr)
        if name == "scale" and self.width == 1 and f.target.has_fma and f.branches_left:
            return self._scale(expr)
        if name == "shortcut":
            return self._shortcut(expr, width)
        if name == "patch":
            return self._patch(expr, width)
        if name == "special":
            count = self.value(self.active) if width > 1 and self.active else width
            args = [widened(self.value(arg), width) for arg in expr.args]
            return call_loop(f, f.ufunc_loop, expr.param, args, count)
        if simpler := expand(expr, f.target.has_fma):
            return widened(self.value(simpler), width)
        args = [self.value(arg) for arg in expr.args]
        # One condition may choose between two vectors.
        args = [a if name == "select" and i == 0 else widened(a, width) for i, a in enumerate(args)]
        if name in OPERATIONS:
            return f.operation(name, args)
        if name in ("cast", "bitcast"):
            return args[0].cast(dtype) if name == "cast" else args[0].bits_as(dtype)
        if name in APPROXIMATIONS and f.target.has_fma:
            return _approximated(f, name, args)
        return by_lane(
            f, lambda i: _on_scalars(f, expr, [lane_of(a, i) for a in args]), dtype, width
        )

    def _atom(self, atom: Var | Const | Size, width: int) -> Value:
        f = self.f
        if isinstance(atom, Const):
            return f.value(atom.value, atom.type.dtype)
        if isinstance(atom, Var):
            return f.variables[atom]
        total = f.value(atom.offset, INT)
        for var, coefficient in atom.terms:
            if var is not LANE:
                term = f.variables[var] if coefficient == 1 else f.variables[var] * coefficient
                total = term if total.name == "0" else term + total
        if width == 1:
            return total
        steps = (f"i64 {literal(lane * atom.coefficient(LANE), INT)}" for lane in range(width))
        return widened(total, width) + Value(f, f"<{', '.join(steps)}>", INT, width)

    def _across(self, expr: Expr) -> Value:
        combine, width = expr.param
        total = Computation(self.f, width).value(expr.args[0])
        while width > 1:
            width //= 2
            halves = Computation(self.f, width)
            operands = [halves.given(shuffled(total, range(i, i + width))) for i in (0, width)]
            total = halves.value(expr.apply(combine, *operands))
        return total

    def _scale(self, expr: Expr) -> Value:
        """One test that is seldom true. LLVM would make two jumps of the plain formula."""
        f, (x, y) = self.f, map(self.value, expr.args)
        f.branches_left -= 1
        result = f.variable(product := x.multiply_add(y, 0))  # which has the same sign of zero
        with f.when(product.not_equal(product), is_rare=True):
            f.store(result, (x.equal(0) | y.equal(0)).select(0, product))
        return f.load(result)

    def _shortcut(self, choice: Expr, width: int) -> Value:
        f, (holds, quick, general) = self.f, choice.args
        result = f.alloca(choice.dtype, width)

        def arm(expr: Expr) -> None:
            inner = copy(self)
            inner._values = dict(self._values)  # What one arm computes, no other code can use.
            f.store(result, widened(inner.value(expr), width))

        f.either(_in_all_lanes(self.value(holds)), lambda: arm(quick), lambda: arm(general))
        return f.load(result)

    def _patch(self, expr: Expr, width: int) -> Value:
        f, (slack, new, old) = self.f, expr.args
        if LANE in slack.variables:
            return by_lane(f, lambda lane: self.value(_in_lane(expr, lane)), expr.dtype, width)
        result = f.variable(widened(self.value(old), width))
        is_within, before = self.value(slack) >= 0, dict(self._values)
        with f.when(is_within):
            f.store(result, widened(self.value(new), width))
        self._values = before
        return f.load(result)

    # Memory.

    def place(self, load: Expr, lane: int = 0, width: int = 1) -> Place:
        """Of so many adjacent elements, from that of this lane."""
        f, dtype = self.f, in_memory(load.dtype)
        offset = self.value(_in_lane(load.offset, lane))
        address = f.item(f.base(load.storage), offset, dtype)
        return Place(address, dtype, width, f", align {dtype.itemsize}{f.alias_mark(load.storage)}")

    def _mask(self, active: Expr) -> Value:
        return self.value(leaf(LANE.size).less(active))

    def _load(self, load: Expr, width: int) -> Value:
        f, pace = self.f, static_step(load, LANE) if width > 1 else 1
        if pace not in (1, -1):
            return by_lane(f, lambda lane: self._gathered(load, lane), load.dtype, width)
        place = self.place(load, width - 1 if pace == -1 else 0, width)
        if width > 1 and self.active:
            zeros = widened(f.value(0, place.dtype), width)
            args = place, self._mask(self.active), zeros
            value = f.call(place.dtype, f"llvm.masked.load.{zeros.suffix}.p0", *args, width=width)
        else:
            value = f.load(place)
        value = value.truth if load.dtype == BOOL else value
        return shuffled(value, range(width)[::-1]) if pace == -1 else value

    def _gathered(self, load: Expr, lane: int) -> Value:
        index = [
            self.given(lane_of(self.value(x), lane)) if cost([x]) > _BY_LANE else _in_lane(x, lane)
            for x in load.args
        ]
        return self.value(load.param.at(index))

    def assign(self, pairs: Sequence[tuple[Expr, Expr]]) -> None:
        f = self.f
        values = [
            widened(self.value(v), self.width if LANE in t.variables else 1) for t, v in pairs
        ]
        for (target, _), value in zip(pairs, values, strict=True):
            if target.op == "load":
                self._store(target, value.cast(in_memory(value.dtype)))
            elif target.op == "local":
                f.store(f.local(target.param), value)
            else:
                (var,) = target.variables
                f.variables[var] = value

    def _store(self, target: Expr, value: Value) -> None:
        f, dtype, width = self.f, value.dtype, value.width
        pace = static_step(target, LANE) if width > 1 else 1
        if width > 1 and dtype.kind == "f" and not f.target.has_masks:
            # Else LLVM stores a choice between new and old under a mask, even where masks are slow.
            value = f.call(dtype, f"llvm.arithmetic.fence.{value.suffix}", value, width=width)
        if width > 1 and self.active:
            mask, place = self._mask(self.active), self.place(target)
            if dtype.kind != "f" and dtype.itemsize < 8:
                # If LLVM 22 knows that one lane is on, it stores a narrowed int at its old width.
                hidden_false = f.let(f'call i1 asm "", "=r,0"(i1 false) {_PURE}', BOOL)
                mask = hidden_false.select(False, mask)
            f.do(f"llvm.masked.store.{value.suffix}.p0", value, place, mask)
            return
        if pace == -1:
            parts = {width - 1: shuffled(value, range(width)[::-1])}
        else:
            parts = {0: value} if pace == 1 else {i: lane_of(value, i) for i in range(width)}
        for lane, part in parts.items():
            f.store(self.place(target, lane), part)


def _in_lane(expr: Expr, lane: int) -> Expr:
    return substitute(expr, {LANE: Size(lane)}) if LANE in expr.variables else expr


def _in_all_lanes(holds: Value) -> Value:
    if holds.width == 1:
        return holds
    return holds.f.call(BOOL, f"llvm.vector.reduce.and.v{holds.width}i1", holds)


def _on_scalars(f: Function, expr: Expr, args: Sequence[Value]) -> Value:
    """An operation that has no vector form."""
    if expr.op == "lookup":
        name, entries = expr.param
        table = constant_data(f"{name}.{expr.dtype}", np.array(entries, expr.dtype).tobytes())
        return f.load(Place(f.item(table, args[0], expr.dtype), expr.dtype))
    return integer_power(f, *args) if expr.op == "integer_power" else _from_c(f, expr.op, args)


def _from_c(f: Function, name: str, args: Sequence[Value]) -> Value:
    dtype = args[0].dtype
    symbol = name.replace("arc", "a").replace("power", "pow") + "f" * (dtype == np.float32)
    return f.call(dtype, symbol, *args, attributes=_PURE)


def _approximated(f: Environment, name: str, args: Sequence[Value]) -> Value:
    """Scalars go through the narrowest vector, so no value depends on how a loop was cut up."""
    dtype, width = args[0].dtype, args[0].width
    lanes = max(width, _NARROWEST_BYTES // dtype.itemsize)
    names = TOGETHER.get(name, (name,))
    symbol, results = f"{'.'.join(names)}.{lanes}.{dtype}", _results(names, dtype, lanes)
    f.symbols.update(_routine(symbol, names, len(args), dtype, lanes, f.target))
    operands = ", ".join(str(resized(arg, lanes, _PADDING)) for arg in args)
    found = f.let(f"call {results} @{symbol}({operands})", VOID)
    result = f.let(f"extractvalue {results} {found.name}, {names.index(name)}", dtype, lanes)
    return resized(result, width, _PADDING)


def _results(names: Sequence[str], dtype: np.dtype, width: int) -> str:
    """A routine's type. LLVM drops any result that a module does not use."""
    return f"{{{', '.join([type_name(dtype, width)] * len(names))}}}"


@cache
def _routine(
    symbol: str, names: tuple[str, ...], arity: int, dtype: np.dtype, width: int, target: Target
) -> dict[str, str]:
    """Computes approximations on all lanes, then asks C for those where they do not hold."""
    f = Environment(target)
    body, params = Computation(f, width), [Value(f, f"%x{i}", dtype, width) for i in range(arity)]
    operands = list(map(body.given, params))
    found = [APPROXIMATIONS[name](*operands) for name in names]
    places = [f.variable(body.value(cast(Expr, x.value))) for x in found]
    (holds,) = {body.value(cast(Expr, x.holds)) for x in found}
    with (
        f.when(~_in_all_lanes(holds), is_rare=True),
        f.counting(0, width) as lane,
        f.when(~lane_of(holds, lane)),
    ):
        for name, place in zip(names, places, strict=True):
            answer = _from_c(f, name, [lane_of(param, lane) for param in params])
            f.store(place, with_lane(f.load(place), lane, answer))
    type, results = _results(names, dtype, width), "poison"
    for i, place in enumerate(places):
        results = f.let(f"insertvalue {type} {results}, {f.load(place)}, {i}", VOID).name
    f.lines.append(f"ret {type} {results}")
    attributes = f'noinline {_PURE} "min-legal-vector-width"="{8 * target.vector_bytes}"'
    f.define(f"internal {type} @{symbol}({', '.join(map(str, params))}) {attributes}")
    return f.symbols
