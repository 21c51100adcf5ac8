"""Makes a derivative NaN where a step that is not smooth might have made it wrong.

Note [Degenerate points]
`norm(r)**2` is smooth, but `norm` is not at 0, so the chain rule fails there. So it does for `eigh`
at a repeated eigenvalue, and for the path taken by `if x == 0`. The right derivative is the limit
of those nearby.

1. Each such step gets poison: a term that adds nothing to the function, and has the slope NaN
   where the step is degenerate. Zero times anything is zero, so it does no harm if nothing moves
   the step's input, as on the diagonal of a matrix of distances. Other runs pay for one test.
2. If the derivative is then not finite, `limits.py` takes it again at arguments that are moved a
   little, and extrapolates. What is still degenerate in such a moved run is nudged.
3. That code is compiled only once a call needs it, unless the call cannot be started again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from ... import ops
from ...ir import (
    FLOAT,
    Atom,
    Block,
    Builder,
    Op,
    Type,
    Var,
    as_size,
    constant,
    known,
    made_by,
    variables,
)
from ...ops import SCALAR_OPS, Term
from ...passes import Threader, reachable
from .activity import is_floating, slope_graphs

# Makes a step's poison, given a copier that has just copied it.
_Poison = Callable[["_Poisoner"], Term]

_REARRANGING = (*ops.VIEWS, ops.CAST, ops.COMPLEX, ops.REAL, ops.IMAG)
_EXTREMA = ("maximum", "minimum", "first_maximum", "first_minimum")
# Their slopes are infinite where the operand's size is this.
_EDGES = {"sqrt": 0, "cbrt": 0, "power": 0, "arcsin": 1, "arccos": 1, "arccosh": 1}


def with_poison(
    block: Block, outputs: Sequence[int], order: int, decisions: Collection[Atom]
) -> Block | None:
    """The block with its poison in these results, or None if it needs none.

    `order` counts this derivative and those around it. `decisions` are the user's comparisons.
    """
    steps = _Steps(block, [block.results[i] for i in outputs], order, decisions)
    if not steps.poisons:
        has_inner = any(op.primitive is ops.POISON for op in block.walk())
        return block if has_inner else None
    b = Builder()
    poisoner = _Poisoner(b, steps.poisons)
    results = poisoner.inline(block, [param.atom for param in block.params])
    for i in outputs:
        parts = list(ops.real_parts(b, results[i]))
        for seed, part in enumerate(parts, 2 * i):
            # Unequal weights, since cotangents often sum to zero.
            share = Term(b, ops.irregular(b, part.type, seed))
            share = share * ops.cast(b, poisoner.copies[poisoner.total], part.type.dtype)
            parts[seed - 2 * i] = b.emit(ops.ADDING_SLOPE, (part, share.atom))
        results[i] = ops.join(b, *parts) if len(parts) == 2 else parts[0]
    return b.scope.finish(results, block.params)


def _made(atom: Atom, *names: str) -> Op | None:
    return made_by(atom, *(SCALAR_OPS[name] for name in names))


def _source(atom: Atom) -> Atom:
    while op := made_by(atom, *ops.VIEWS, ops.CAST, ops.POSITIVE):
        atom = op.operands[0]
    return atom


def _ending(loop: Op) -> set[Var]:
    """The values inside it that decide whether it goes on, other than by way of a float."""
    sources: dict[Var, list[Var]] = defaultdict(list)
    for op in () if ops.is_counted(loop) else loop.walk():
        for var, *values in ops.phis(op):
            sources[var] += variables(*values)
        for result in op.results:
            sources[result] += variables(*ops.conditions(op))
    discrete = {var: own for var, own in sources.items() if not is_floating(var)}
    return reachable(variables(loop.regions[0].results[0]), discrete) & discrete.keys()


def _steering(block: Block) -> set[Var]:
    """What is used for more than to raise or to warn, as the test in an input check is not."""
    roots = [*variables(*block.results)]
    sources: dict[Var, tuple[Var, ...]] = {}
    for op in block.walk():
        roots += (var for region in op.regions for var in variables(*region.results))
        if op.regions and (op.results or op.primitive is not ops.IF):
            roots += variables(*op.operands)
        sources |= dict.fromkeys(op.results, tuple(variables(*op.operands)))
    return reachable(roots, sources)


class _Steps:
    """Finds the steps that need poison."""

    def __init__(
        self, block: Block, outputs: Sequence[Atom], order: int, decisions: Collection[Atom]
    ) -> None:
        onward, back = slope_graphs(block)
        self.varying = reachable(block.params, onward)
        self.active = self.varying & reachable(outputs, back)
        # A test of an array that is full of one number is made once, on the number.
        self.order, self.decisions = order, {*decisions, *filter(None, map(ops.uniform, decisions))}
        self.steering = _steering(block)
        self.poisons: dict[Op, _Poison] = {}
        self.signed = {
            factor for op in block.walk() for x in self._signs(op) for factor in self._factors(x)
        }
        # A test of convergence meets exact zeros all the time.
        self.ending = {x for op in block.walk() if op.primitive is ops.LOOP for x in _ending(op)}
        self._visit(block)

    def _visit(self, block: Block) -> None:
        used = list(block.results)
        for op in block.ops:
            if op.primitive not in _REARRANGING and not self.active.isdisjoint(op.results):
                used += op.operands
            if op.primitive in (ops.LOOP, ops.IF, ops.MAP, ops.CHECKPOINT):
                for region in op.regions:
                    self._visit(region)
            elif isinstance(op.primitive, ops.Elementwise):
                is_test = op.result in self.decisions and op.result not in self.ending
                is_test &= op.result in self.steering
                find = self._of_step if op.result in self.active else is_test and self._of_test
                if find and (poison := find(op)):
                    self.poisons[op] = poison
        for x in self.active.intersection(used):
            if isinstance(x, Var) and x.op and _is_poison_if_used(x):
                self.poisons[x.op] = partial(_poison_of, x)

    def _of_step(self, op: Op) -> _Poison | None:
        name, x = op.primitive.name, op.operands[0]
        if name in _EDGES and x in self.active:
            exponent = known(op.operands[-1]) if name == "power" else 0.5
            is_smooth = exponent is not None and not (exponent % 1 and 0 < exponent < self.order)
            if is_smooth or self._is_above_zero(x):
                return None
            # A square or a clamp has no slope at 0, so only a second derivative can go wrong.
            is_flat = self._is_squares(x) or _made(x, "maximum", "first_maximum")
            if self.order == 1 and is_flat and not _EDGES[name]:
                return None if self._is_squares(x) else partial(_at_edge, op, 1, False)
            return partial(_at_edge, op, self.order, True)
        if name in ("absolute", "copysign") and not self.signed.isdisjoint(self._factors(x)):
            return lambda p: p.poison(p.term(x), p.term(x))
        if self.order > 1 and name in ("absolute", "copysign", "hypot", *_EXTREMA):
            return partial(_at_corner, op)
        return None

    def _of_test(self, op: Op) -> _Poison | None:
        """For the special case in `if x == 0` or `if norm(v) < 1e-12`."""
        moving = [x for x in op.operands if x in self.varying]
        if len(moving) != 1:
            return None
        root = _made(moving[0], "sqrt")
        size = root.operands[0] if root else moving[0]
        if self._is_squares(size):
            bases = list(self._bases(size))
            if not any(map(self._is_difference, bases)):
                return lambda p: p.poison(self._unsquared(p, size), p.term(size))
        elif op.primitive.name in ("equal", "not_equal") and not self._is_difference(size):
            return lambda p: p.poison(*[p.term(op.operands[0]) - p.term(op.operands[1])] * 2)
        return None

    def _is_difference(self, x: Atom) -> bool:
        """Both sides may be one value, whose poison would not cancel."""
        op = _made(_source(x), "subtract")
        return op is not None and self.varying.issuperset(op.operands)

    # `sign(x) * f(abs(x))` may be smooth, though `abs` has no slope at 0.

    def _signs(self, op: Op) -> Sequence[Atom]:
        """The values whose signs the operation looks at."""
        if op.primitive.name in ("sign", "signbit", "copysign"):
            return op.operands[-1:]
        is_test = op.results and op.results[0] in self.decisions
        return op.operands if is_test and any(known(x) == 0 for x in op.operands) else ()

    def _factors(self, x: Atom) -> set[Atom]:
        """The varying values that `x` is a multiple of."""
        x = _source(x)
        op = _made(x, "negative", "multiply", "divide")
        inner = op.operands[: 1 if op.primitive.name == "divide" else 2] if op else ()
        return {x, *(y for part in inner for y in self._factors(part))} & self.varying

    # Sums of squares.

    def _terms(self, x: Atom) -> Sequence[Atom] | None:
        """What `x` is a sum, a multiple or a view of, if it is no square itself."""
        op = x.op if isinstance(x, Var) else None
        if op is None or op.regions or isinstance(op.primitive, ops.Host):
            return None
        name = op.param[0] if op.primitive is ops.REDUCE else op.primitive.name
        moving = [operand for operand in op.operands if operand in self.varying]
        is_multiple = name in ("multiply", "divide") and moving == [op.operands[0]]
        is_multiple |= name == "multiply" and moving == [op.operands[1]]
        if is_multiple or op.primitive in (*ops.VIEWS, ops.CAST, ops.POSITIVE):
            return moving
        return op.operands if name == "add" else None

    def _is_squares(self, x: Atom) -> bool:
        if _square(x):
            return True
        terms = self._terms(x)
        return bool(terms) and all(map(self._is_squares, terms or ()))

    def _is_above_zero(self, x: Atom) -> bool:
        op = _made(x, "add")
        pairs = (op.operands, op.operands[::-1]) if op else ()
        return any((known(c) or 0) > 0 and self._is_squares(y) for c, y in pairs)

    def _bases(self, x: Atom) -> Iterator[Atom]:
        if op := _square(x):
            yield from op.operands
        for term in () if op else self._terms(x) or ():
            yield from self._bases(term)

    def _unsquared(self, p: _Poisoner, x: Atom) -> Term:
        """The same sum, of the values that are squared."""
        if x not in self.varying or not isinstance(x, Var) or x.op is None:
            return p.term(x)
        op, b = x.op, p.b
        if op.primitive is ops.DOT:
            axes = [op.param.left.index(letter) for letter in op.param.summed]
            return Term(b, ops.reduce(b, "add", p.atom(op.operands[0]), axes))
        if _square(x):
            return p.term(op.operands[0]) + p.term(op.operands[-1]) * 0.75
        parts = [self._unsquared(p, operand).atom for operand in op.operands]
        return Term(b, b.emit(op.primitive, parts, op.param))


def _square(x: Atom) -> Op | None:
    """The operation that makes `x`, if it is never negative and has no slope where it is 0."""
    if op := made_by(x, ops.DOT):
        kept = "".join(letter for letter in op.param.left if letter in op.param.out)
        is_alike = op.param.left == op.param.right and kept == op.param.out
        return op if is_alike and op.operands[0] == op.operands[1] else None
    op = _made(x, "multiply")
    return op if op and op.operands[0] == op.operands[1] else _made(x, "absolute", "hypot")


def _is_poison_if_used(x: Atom) -> bool:
    op = made_by(x, *_REARRANGING)
    return _is_poison_if_used(op.operands[0]) if op else made_by(x, ops.POISON_IF_USED) is not None


def _poison_of(x: Atom, p: _Poisoner) -> Term:
    """That of the elements that this part of a `poison_if_used` array has."""
    assert isinstance(x, Var) and x.op
    op = x.op
    if op.primitive is ops.POISON_IF_USED:
        return p.term(op.operands[1])
    whole = _poison_of(op.operands[0], p)
    if op.primitive not in ops.VIEWS:
        return whole
    return Term(p.b, p.b.emit(op.primitive, (whole.atom, *p.atoms(op.operands[1:])), op.param))


def _at_edge(op: Op, order: int, is_poisoned: bool, p: _Poisoner) -> Term:
    """Even one that needs no poison is kept off its edge in a moved run."""
    x, edge = p.term(op.operands[0]), _EDGES[op.primitive.name]
    distance = x.absolute() - edge if edge else x
    if op.primitive.name in ("sqrt", "power"):
        distance = Term(p.b, p.b.emit(ops.POSITIVE, (x.atom,)))
    if op.primitive.name == "power":
        y = p.term(op.operands[1])
        is_root = y.floor().not_equal(y) & y.like(0).less(y) & y.less(order)
        x = is_root.select(distance, x)
        distance = is_root.select(distance, 1)
    elif op.primitive.name == "sqrt":
        x = distance
    p.copies[op.result] = p.b.emit(op.primitive, (x.atom, *p.atoms(op.operands[1:])))
    if not is_poisoned:
        return x.like(0)
    # The result is 0 just where the operand is, and reverse mode keeps it anyway.
    return p.poison(x, p.term(op.result) if op.primitive.name == "sqrt" else distance)


def _at_corner(op: Op, p: _Poisoner) -> Term:
    """It has no first derivative, so it poisons only the second."""
    x, y = p.term(op.operands[0]), p.term(op.operands[-1])
    if op.primitive.name == "hypot":
        return p.poison(x.scale(x) + y.scale(y), p.term(op.result))
    gap = x - y if op.primitive.name in _EXTREMA else x
    return p.poison(gap.scale(gap), gap)


class _Poisoner(Threader):
    """Sums the poison. The sum's value is never used: only its slopes are."""

    def __init__(self, b: Builder, poisons: dict[Op, _Poison]) -> None:
        super().__init__(b)
        self.poisons, self.total = poisons, Var(Type(FLOAT), "poison")
        self.copies[self.total] = constant(0, FLOAT)

    def term(self, atom: Atom) -> Term:
        return Term(self.b, self.atom(atom))

    def poison(self, x: Term, distance: Term) -> Term:
        """With the slopes of `x` times NaN, where the distance is 0."""
        return x.scale(self.b.emit(ops.POISON, (distance.atom,)))

    def threaded(self, op: Op) -> list[Var]:
        return [] if self.poisons.keys().isdisjoint(op.walk()) else [self.total]

    def op(self, op: Op) -> None:
        super().op(op)
        if op in self.poisons:
            self._add(self.poisons[op](self).atom)

    def _add(self, terms: Atom) -> None:
        assert is_floating(terms)
        total = ops.cast(self.b, ops.reduce(self.b, "add", terms), FLOAT)
        self.copies[self.total] = ops.apply(self.b, "add", self.copies[self.total], total)

    def call(self, op: Op) -> None:
        if not self.threaded(op):
            self.plain().call(op)
            return
        b, (body,), before = self.b, op.regions, self.copies[self.total]
        operands, self.copies[self.total] = self.atoms(op.operands), constant(0, FLOAT)
        is_map = op.primitive is ops.MAP
        params = [ops.counter(as_size(operands[0]), "lane")] if is_map else []
        with b.inside() as scope:
            rows = self.inline(body, [param.atom for param in params])
        place, results = 0 if is_map else len(rows), ops.like(op.results, self.copy_of)
        self.bind(op.results, [result.atom for result in results])
        rows.insert(place, self.copies[self.total])
        results.insert(place, Var(Type(FLOAT, tuple(map(as_size, operands)))))
        b.append(op.primitive, operands, results, op.param, (scope.finish(rows, params),))
        self.copies[self.total] = before
        self._add(results[place])
