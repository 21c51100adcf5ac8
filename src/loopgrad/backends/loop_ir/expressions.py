"""Scalar expressions over buffers: what one element of a fused loop computes."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...ir import BOOL, INT, Atom, Shape, Size, Type, Var, constant, never_negative
from ...ops import SCALAR_OPS, SPECIAL
from ...ops.scalars.table import CALL, CHEAP, SCALAR_RULES
from ..math.arithmetic import Number

# An expression that holds this variable is a vector. Its lanes are its values from 0 up.
LANE = Var(Type(INT), "lane")
_COSTS = {x.name: x.rule.cost for x in (*SCALAR_OPS.values(), SPECIAL)}


class Kind(enum.Enum):
    STACK = "a small array, which LLVM keeps in registers where it can"
    SLOT = "an entry of the workspace, which grows on demand and is kept between calls"
    INPUT = "an argument that is only read"
    OUTPUT = "the caller's memory for a result, which may be an argument"


@dataclass(eq=False)
class Storage:
    kind: Kind
    # What it was made for. It is reused only for the same type.
    type: Type
    is_tape: bool = False


@dataclass(frozen=True)
class Buffer:
    """An array in C order at the start of a storage."""

    storage: Storage
    shape: Shape

    def at(self, index: Sequence[Expr]) -> Expr:
        return node("load", self.storage.type.dtype, tuple(index), self)

    def flat(self, offset: Expr) -> Expr:
        return Buffer(self.storage, (Size(0),)).at((offset,))


@dataclass(eq=False)
class Local:
    """A variable that may be assigned more than once."""

    dtype: np.dtype
    width: int = 1

    @property
    def value(self) -> Expr:
        return node("local", self.dtype, (), self)


class Expr(Number):
    """Made only by `node`, so that equal expressions are one object.

    `op` is a scalar operation, "patch", or a leaf: "atom", "local", or "load", which has indices.
    """

    __slots__ = ("_offset", "args", "dtype", "op", "param", "variables")
    op: str
    dtype: np.dtype
    args: tuple[Expr, ...]
    param: Any
    variables: frozenset[Var]
    _offset: Expr | None

    def apply(self, name: str, *operands: Any) -> Expr:
        dtype = [x for x in operands if type(x) is Expr][-1].dtype
        args = tuple([x if type(x) is Expr else leaf(constant(x, dtype)) for x in operands])
        if dtype == INT and (folded := _fold(name, args)):
            return folded
        gives_bool = name in SCALAR_RULES and SCALAR_RULES[name].gives_bool
        return node(name, BOOL if gives_bool else dtype, args)

    def like(self, value: Any) -> Expr:
        return leaf(constant(value, self.dtype))

    def cast(self, dtype: np.dtype) -> Expr:
        return self if dtype == self.dtype else node("cast", dtype, (self,))

    def bits_as(self, dtype: np.dtype) -> Expr:
        return node("bitcast", dtype, (self,))

    @property
    def size(self) -> Size | None:
        return self.param if isinstance(self.param, Size) else None

    @property
    def static(self) -> int | None:
        return self.param.constant if isinstance(self.param, Size) else None

    @property
    def storage(self) -> Storage:
        return self.param.storage

    @property
    def offset(self) -> Expr:
        """A load's place in its storage, in elements."""
        self._offset = self._offset or flat_index(self.args, self.param.shape)
        return self._offset

    def __repr__(self) -> str:
        args = ", ".join(map(repr, self.args))
        return repr(self.param) if self.op == "atom" else f"{self.op}({args})"


_nodes: dict[tuple, Expr] = {}


def forget() -> None:
    """Once no expression is in use. Weak references would cost a tenth of the back end's time."""
    _nodes.clear()
    _integer.cache_clear()


def node(op: str, dtype: np.dtype, args: tuple[Expr, ...], param: Any = None) -> Expr:
    key = (op, dtype, param, *map(id, args))
    expr = _nodes.get(key)
    if expr is None:
        expr = _nodes[key] = Expr()
        expr.op, expr.dtype, expr.args, expr.param, expr._offset = op, dtype, args, param, None
        if isinstance(param, Size):
            expr.variables = frozenset(var for var, _ in param.terms)
        elif isinstance(param, Var):
            expr.variables = frozenset((param,))
        elif isinstance(param, Local):
            expr.variables = frozenset((LANE,) if param.width > 1 else ())
        else:
            expr.variables = frozenset().union(*(arg.variables for arg in args))
            if op == "across":
                expr.variables -= {LANE}
            if isinstance(param, Buffer):
                expr.variables |= {var for size in param.shape[1:] for var, _ in size.terms}
    return expr


def leaf(atom: Atom | int) -> Expr:
    return _integer(atom) if isinstance(atom, int) else node("atom", atom.type.dtype, (), atom)


@cache
def _integer(value: int) -> Expr:
    return leaf(Size(value))


def _fold(name: str, args: tuple[Expr, ...]) -> Expr | None:
    """Keeps index arithmetic affine. Sizes wrap as machine integers do, so this is always exact."""
    if name not in ("add", "subtract", "multiply"):
        return None
    x, y = args
    m, n = x.size, y.size
    if name == "multiply":
        if m and n and not (m.terms and n.terms):
            return leaf(m * n.offset if m.terms else n * m.offset)
        return leaf(0) if 0 in (m, n) else y if m == 1 else x if n == 1 else None
    if m and n:
        return leaf(m + n if name == "add" else m - n)
    return x if n == 0 else y if m == 0 and name == "add" else None


def product(factors: Iterable[Expr]) -> Expr:
    return math.prod(factors, start=leaf(1))


def accumulate(combine: str, total: Expr, term: Expr) -> Expr:
    if combine == "add" and term.dtype.kind == "f":
        if term.op == "multiply":
            return term.apply("multiply_add", *term.args, total)
        if term.op == "negative" and (product := term.args[0]).op == "multiply":
            return term.apply("multiply_add", -product.args[0], product.args[1], total)
    return total.apply(combine, total, term)


def patched(slack: Expr, new: Expr, old: Expr, is_usual: bool) -> Expr:
    """`new` where the slack is not negative, and else `old`. Only there may `new` be computed.

    `is_usual` says which of them it is at all but a few points. See Note [Patches].
    """
    if slack.size and never_negative(slack.size):
        return new
    if new is old or (slack.size and never_negative(-slack.size - 1)):
        return old
    return node("patch", old.dtype, (slack, new, old), is_usual)


def usual_side(patch: Expr) -> Expr:
    return patch.args[1 if patch.param else 2]


def flat_index(index: Sequence[Expr], shape: Shape) -> Expr:
    total = index[0] if index else leaf(0)
    for position, length in zip(index[1:], shape[1:], strict=True):
        if total.size and position.size and not length.terms:  # The same, with fewer nodes.
            total = leaf(total.size * length.offset + position.size)
        else:
            total = total * leaf(length) + position
    return total


def walk(roots: Iterable[Expr], into_loads: bool = True) -> Iterator[Expr]:
    """Each distinct subexpression once."""
    return _reached(roots, lambda expr: expr.args if into_loads or expr.op != "load" else ())


def computed(roots: Iterable[Expr]) -> Iterator[Expr]:
    """What is computed at most points: no indices, and only the usual side of a patch."""

    def parts(expr: Expr) -> Sequence[Expr]:
        return () if expr.op == "load" else (usual_side(expr),) if expr.op == "patch" else expr.args

    return _reached(roots, parts)


def _reached(roots: Iterable[Expr], parts: Callable[[Expr], Sequence[Expr]]) -> Iterator[Expr]:
    seen, pending = set(), list(roots)
    while pending:
        expr = pending.pop()
        if expr not in seen:
            seen.add(expr)
            yield expr
            pending += parts(expr)


def loads(*roots: Expr) -> list[Expr]:
    return [expr for expr in walk(roots) if expr.op == "load"]


def cost(roots: Iterable[Expr]) -> float:
    found = (expr for expr in computed(roots) if expr.op not in ("atom", "patch"))
    return sum(_COSTS.get(expr.op, CHEAP) for expr in found)


def library_calls(exprs: Iterable[Expr]) -> list[Expr]:
    """Those that have no vector form."""
    return [x for x in exprs if x.op in SCALAR_RULES and SCALAR_RULES[x.op].cost >= CALL]


def rewrite(root: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Top down: where `change` gives None, the expression's arguments are rewritten."""
    done: dict[Expr, Expr] = {}

    def visit(expr: Expr) -> Expr:
        if expr not in done:
            done[expr] = change(expr) or rebuilt(expr, tuple(map(visit, expr.args)))
        return done[expr]

    return visit(root)


def rebuilt(expr: Expr, args: tuple[Expr, ...]) -> Expr:
    if args == expr.args:
        return expr
    if expr.op == "patch":
        return patched(args[0], args[1], args[2], expr.param)
    folded = _fold(expr.op, args) if expr.dtype == INT else None
    return folded or node(expr.op, expr.dtype, args, expr.param)


def substitute(root: Expr, values: Mapping[Var, Size]) -> Expr:
    def change(expr: Expr) -> Expr | None:
        if expr.variables.isdisjoint(values):
            return expr
        size = expr.size
        return leaf(size.substitute(lambda var: values.get(var, var.size))) if size else None

    return rewrite(root, change)


def step(index: Expr, axis: Var) -> Expr | None:
    """How much an index grows as `axis` grows by one, if that is the same everywhere."""
    if axis not in index.variables:
        return leaf(0)
    if index.size:
        return leaf(index.size.coefficient(axis))
    if index.op not in ("add", "subtract", "multiply"):
        return None
    (x, y), (dx, dy) = index.args, (step(arg, axis) for arg in index.args)
    if dx is None or dy is None:
        return None
    if index.op != "multiply":
        return dx.apply(index.op, dx, dy)
    return dx * y if dy.static == 0 else x * dy if dx.static == 0 else None


def static_step(load: Expr, axis: Var) -> int | None:
    if size := load.offset.size:
        return size.coefficient(axis)
    found = step(load.offset, axis)
    return found.static if found else None
