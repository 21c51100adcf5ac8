"""Finds the operations that can be done together for one block of rows after another.

Note [Blocks of rows]
Most array code treats each *row*, such as a data point or a member of a batch, by itself. Taking a
block of rows through many operations keeps its temporaries in the cache, and lets a thread run
whole loops with no wait for the others. Within such a group, a value is one of three things:

- It has the rows on some axis, and a block computes its own stretch.
- It is *partial*: a sum over the rows, of which a block computes one term. Inside a loop it may go
  on through linear operations, since those commute with the final sum.
- It is the same in every block.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence

from .... import ops, passes
from ....ir import Atom, Op, Size, Var, estimate, known, variables
from ..analysis.axes import Signature, signature
from ..analysis.products import shares_a_large_matrix

# What makes an array that is so much smaller than the first is left out, as others may need it all.
_SMALLER = 16
# The operands in which each is linear: all at once, or any one of them.
_JOINTLY = {"add": (0, 1), "subtract": (0, 1), "select": (1, 2), "set": (0, 1), "increase": (0, 1)}
_SINGLY = {"multiply": (0, 1), "scale": (0, 1), "dot": (0, 1), "divide": (0,)}
_MOVES = ("negative", "cast", "reduce", "barrier", *(view.name for view in ops.VIEWS))


def summands(op: Op) -> Sequence[int]:
    """The positions of the operands that must all be partial if one is."""
    return _JOINTLY.get(op.primitive.name, ())


class Graph:
    """How the arrays of some operations, and of those inside them, are connected."""

    def __init__(self, code: Sequence[Op]) -> None:
        self.code = code
        self.signatures: dict[Op, Signature] = {}
        self.users: dict[Atom, list[tuple[Op, int]]] = defaultdict(list)
        # The values that a loop or a branch chooses each variable from, and the reverse.
        self.sources: dict[Atom, list[Atom]] = {}
        self.choices: dict[Atom, list[Var]] = defaultdict(list)
        self.inner: set[Var] = set()
        for op in (inner for outer in code for inner in outer.walk()):
            self.inner.update(var for region in op.regions for var in region.defined())
            for var, *values in ops.phis(op):
                self.sources[var] = values
                for value in values:
                    self.choices[value].append(var)
            if found := signature(op):
                self.signatures[op] = found
                for position in range(len(found.operands)):
                    self.users[op.operands[position]].append((op, position))


class Group:
    """The operations that follow the rows from one of them, and those that go around them."""

    def __init__(self, graph: Graph, seed: Op, label: Hashable, length: Size, size: float) -> None:
        self.graph, self.length = graph, length
        # The label that each operation is cut along, and the axis of the rows in what it gives.
        self.labels: dict[Op, Hashable] = {}
        self.axes: dict[Atom, int] = {}
        # With what combines their terms.
        self.partial: dict[Atom, str] = {}
        self.before: list[Op] = []
        self.members: list[Op] = []
        self.after: list[Op] = []
        self._spread(seed, label, size / _SMALLER)
        self._sort()

    def operand_axis(self, op: Op, position: int) -> int | None:
        """Along which the operation wants a block of that operand."""
        own = self.graph.signatures[op].operands if op in self.labels else ()
        labels = own[position] if position < len(own) else ()
        return labels.index(self.labels[op]) if self.labels.get(op, -99) in labels else None

    def _spread(self, seed: Op, label: Hashable, large: float) -> None:
        graph, seen = self.graph, set[tuple[Atom, int]]()
        pending: deque[tuple[Atom, int, bool]] = deque()

        def cut(op: Op, label: Hashable) -> None:
            if label is None or op in self.labels or shares_a_large_matrix(op, label):
                return
            self.labels[op], (operands, result) = label, graph.signatures[op]
            for x, labels in zip((op.result, *op.operands), (result, *operands), strict=False):
                if label in labels:
                    pending.append((x, labels.index(label), x is op.result))
            if label in result:
                self.axes[op.result] = result.index(label)

        cut(seed, label)
        while pending:
            x, axis, is_made = pending.popleft()
            is_wanted = is_made or x in graph.inner or estimate(x.type.shape) >= large
            if not (is_wanted and isinstance(x, Var)) or (x, axis) in seen:
                continue
            seen.add((x, axis))
            if x in graph.sources:
                self.axes.setdefault(x, axis)
                pending += ((source, self.axes[x], False) for source in graph.sources[x])
            elif x.op in graph.signatures:
                cut(x.op, graph.signatures[x.op].result[axis])
            if x in self.axes:
                pending += ((var, self.axes[x], True) for var in graph.choices[x])
            for user, position in graph.users[x] if self.axes.get(x, axis) == axis else ():
                cut(user, graph.signatures[user].operands[position][axis])

    def _sort(self) -> None:
        """What needs all rows of something goes after the group, and so does what depends on it."""
        made: set[Var] = set()
        late: set[Var] = set()
        # Whether an effect has gone after the group, and whether one is in it.
        is_held_up = has_effects = False
        for op in self.graph.code:
            must_wait = not late.isdisjoint(op.uses) or (
                is_held_up and not passes.is_safe_anywhere(op)
            )
            must_follow = not made.isdisjoint(op.uses) or (
                has_effects and not passes.is_safe_anywhere(op)
            )
            if not must_wait and self._can_join(op, made, must_follow):
                self.members.append(op)
                made.update(op.results)
                late.update(x for x in op.results if x in self.partial)
                has_effects |= op.has_effects
                continue
            for inner in op.walk():
                self.labels.pop(inner, None)
            for result in op.results:
                self.axes.pop(result, None)
            if must_wait or must_follow:
                self.after.append(op)
                late.update(op.results)
                is_held_up |= op.has_effects
            else:
                self.before.append(op)

    def _can_join(self, op: Op, made: set[Var], must_follow: bool) -> bool:
        """One that has no rows, such as a check, joins only so as not to hold others up."""
        inside = list(op.walk())
        lengths = variables(*(n for x in op.results for n in x.type.shape))
        if self.labels.keys().isdisjoint(inside) and (op.regions or not must_follow):
            return False
        if any(x in made or x in op.results for x in lengths):
            return False
        if (
            isinstance(op.primitive, ops.Update)
            and op.result in self.axes
            and op.operands[0] not in made
        ):
            return False  # It is done in place, where blocks would copy all of the array.
        if any(ops.is_call(x) or isinstance(x.primitive, ops.Host) for x in inside):
            return False
        if not all(map(self._gets_what_it_needs, inside)):
            return False
        count = -1
        while count < (count := len(self.partial)):
            if not self._follow_terms(op, None):
                return False
        return True

    def _gets_what_it_needs(self, op: Op) -> bool:
        if op.regions:
            return all(
                self.axes.get(x) in (None, self.axes.get(var))
                for var, *values in ops.phis(op)
                for x in values
            )
        return all(
            self.axes.get(x) in (None, axis := self.operand_axis(op, position))
            and (axis is None or x.type.shape[axis] == self.length)
            for position, x in enumerate(op.operands)
        )

    def _follow_terms(self, op: Op, loop: Op | None) -> bool:
        """Marks what is partial. Returns whether that is used only as it may be."""
        if op.regions:
            loop = op if op.primitive is ops.LOOP and not (loop and loop.param) else loop or op
            if not all(self._follow_terms(x, loop) for region in op.regions for x in region.ops):
                return False
            chosen = [
                var for var, *values in ops.phis(op) if any(x in self.partial for x in values)
            ]
            self.partial |= dict.fromkeys(chosen, "add")
            return self.axes.keys().isdisjoint(chosen)
        taken = [
            i for i, x in enumerate(op.operands) if not self.partial.keys().isdisjoint(variables(x))
        ]
        if taken and (op in self.labels or not _is_linear(op, taken, loop)):
            is_scatter = op.primitive is ops.INCREASE and taken == [0]
            return is_scatter and op.result not in self.axes
        if taken or (op in self.labels and op.result not in self.axes):
            combine = op.param[0] if op.primitive is ops.REDUCE else "add"
            self.partial[op.result] = combine
            is_summable = op.result.type.dtype.kind == "f" and combine == "add"
            return is_summable or (loop is None and op.result.type.dtype.kind != "b")
        return True


def _is_linear(op: Op, taken: list[int], loop: Op | None) -> bool:
    """A user's sum is only multiplied term by term if the factor is known, and so finite."""
    name = op.primitive.name
    if name in _SINGLY and len(taken) == 1 and taken[0] in _SINGLY[name]:
        factor = known(op.operands[1 - taken[0]])
        return bool(loop and loop.param == ops.BACKWARD) or 0 < abs(factor or 0) < float("inf")
    return name in _MOVES or set(taken) <= set(summands(op))
