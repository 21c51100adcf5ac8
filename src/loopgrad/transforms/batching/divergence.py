"""Finds what differs between the lanes of a `map`, or between the members of a mesh's axis."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from ... import ops
from ...ir import Atom, Block, Op, Var, made_by, variables
from ...passes import reachable


class Divergence:
    """Unless `axis` is a mesh's, the body's parameter is the lane. With `params_vary`, all differ.

    A branch on one of the `decided` conditions is taken to go that way. The `shared` values are
    one for all lanes, each of which may write to them.
    """

    def __init__(
        self,
        body: Block,
        axis: ops.NamedAxis | None = None,
        decided: Mapping[Atom, bool] = {},
        params_vary: bool = False,
        shared: Collection[Atom] = (),
    ) -> None:
        self.body, self.axis, self._decided, self._shared = body, axis, decided, shared
        self._feeds: dict[Var, list[Var]] = defaultdict(list)
        sources = [] if isinstance(axis, ops.MeshAxis) and not params_vary else list(body.params)
        for op in body.walk():
            if self._is_a_source(op):
                sources += op.results
            else:
                self._connect(op)
        self.varying: set[Var] = reachable(sources, self._feeds)

    def _is_a_source(self, op: Op) -> bool:
        if op.primitive is ops.HOST:
            return isinstance(self.axis, ops.LaneAxis) or self.axis in op.param.members
        is_own = isinstance(op.primitive, ops.Collective) and op.primitive.is_replicated is False
        return is_own and op.param.axis == self.axis

    def _feed(self, sources: Iterable[Atom], *targets: Var) -> None:
        for var in variables(*sources):
            self._feeds[var] += (x for x in targets if x not in self._shared)

    def _connect(self, op: Op) -> None:
        primitive = op.primitive
        if primitive is ops.LOOP:
            even = {x for carry in self.even_lengths(op) for x in (carry.param, carry.result)}
            decided = (x for x in (*op.results, *op.regions[0].params[1:]) if x not in even)
            self._feed(ops.conditions(op), *decided)
            for var, *values in ops.phis(op):
                self._feed(values, var)
        elif primitive is ops.IF:
            way = self._decided.get(op.operands[0])
            for var, x, y in ops.phis(op):
                self._feed((*op.operands, *((x, y) if way is None else [x if way else y])), var)
        elif op.regions and self.axis:
            self._connect_call(op)
        elif isinstance(primitive, ops.Collective) and primitive.is_replicated:
            if primitive is not ops.IS_REPLICATED and op.param.axis != self.axis:
                self._feed(op.uses, op.result)
        else:
            self._feed(op.uses, *op.results)

    def even_lengths(self, loop: Op) -> list[ops.Carry]:
        """Those of the tapes that each trip lengthens alike, if nothing asks how long they are.

        Lanes that have stopped can go on appending, so that all have one length.
        """
        found, carried = list[ops.Carry](), ops.carries(loop) if self.axis is None else []
        for tape in carried:
            append = made_by(tape.next, ops.APPEND)
            if append and append.operands[0] is tape.param and append.operands[1].type.count:
                found += (x for x in carried if tape.param.type.shape == (x.param.atom,))
        # A length is used by the append, by the next length, and by the next vector's type.
        return [x for x in found if (self._uses[x.param], self._uses[x.result]) == (3, 0)]

    @cached_property
    def _uses(self) -> Counter[Var]:
        """Other than as what a read is from."""
        found = Counter(variables(*self.body.results))
        for op in self.body.walk():
            found.update(variables(*op.operands[op.primitive is ops.READ :]))
            found.update(variables(*(x for region in op.regions for x in region.results)))
        return found

    def _connect_call(self, op: Op) -> None:
        body, *rules = op.regions
        rows = body.results
        if op.primitive is ops.MAP:
            self._feed(op.operands, *op.results)
            rows = (*rows, *rows[len(rows) - op.param :])
        else:
            for operand, param in zip(op.operands, body.params, strict=True):
                self._feed([operand], param)
        for row, result in zip(rows, op.results, strict=True):
            self._feed([row], result)
        for rule in rules:
            self._feed([*op.uses, *op.results], *rule.params)

    def varies(self, *atoms: Atom) -> bool:
        return any(var in self.varying for atom in atoms for var in variables(atom))

    def diverges(self, op: Op) -> bool:
        """Whether lanes may take different paths through this operation."""
        return op.primitive in (ops.IF, ops.LOOP, ops.MAP) and self.varies(*ops.conditions(op))

    def forks(
        self, block: Block | None = None, fork: Op | None = None
    ) -> Iterator[tuple[Op, Op | None]]:
        """Every operation, with a branch or a loop around it in which members part ways, if any."""
        for op in (block or self.body).ops:
            yield op, fork
            for region in op.regions:
                yield from self.forks(region, fork or (op if self.diverges(op) else None))

    def is_regular(self, op: Op) -> bool:
        """Whether its results have one shape in all lanes, and it is no call."""
        is_ragged = any(self.varies(*result.type.shape) for result in op.results)
        return not (is_ragged or ops.is_call(op) or isinstance(op.primitive, ops.Host))

    @property
    def is_rectangular(self) -> bool:
        return all(map(self.is_regular, self.body.walk()))
