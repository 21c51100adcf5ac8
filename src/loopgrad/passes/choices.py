"""Keeps a loop from copying an array that it only chooses, as in `c = a if x[i] else b`.

The result of an `if` has memory of its own. So what uses the chosen array is moved into both arms,
and a choice that lasts from trip to trip is carried as a number.
"""

from __future__ import annotations

from collections.abc import Sequence

from .. import ops
from ..ir import INT, Atom, Block, Builder, Op, Primitive, Size, Type, Var, made_by, variables
from .dead_code import remove_dead_code
from .rebuild import Copier, Simplifier, rebuild
from .work import is_long, outweighs_copy

# How many operations may be written twice, for each that the block has and besides.
_MOST_GROWTH, _SPARE_ROOM = 2, 3000
# More operations than this are not written twice if they take longer than the copy would.
_SHORT = 30
_UPDATES = (ops.SET, ops.INCREASE)


def move_into_choices(block: Block) -> Block:
    loops = [op for op in block.walk() if op.primitive in (ops.LOOP, ops.MAP)]
    if not any(map(_chooses, loops)):
        return block
    numbered = block
    # A loop's choice shows as one only once those of the loops inside it are numbered.
    while any(_lasting(op) for op in numbered.walk() if op.primitive is ops.LOOP):
        numbered = remove_dead_code(rebuild(numbered, _Numberer))
    return rebuild(numbered, lambda b: _Mover(b, _size(numbered.ops)))


def _size(some: Sequence[Op]) -> int:
    return sum(1 for op in some for _ in op.walk())


class _NoRoom(Exception):
    pass


def _chooses(loop: Op) -> bool:
    (body,) = loop.regions
    return any(map(_chosen, body.walk())) or (loop.primitive is ops.LOOP and bool(_lasting(loop)))


def _is_large(x: Atom) -> bool:
    return is_long(x.type.shape)


def _origins(x: Atom, inner: set[Op]) -> set[Atom | None]:
    """The older arrays that `x` may be, after updates. None is one that these operations make."""
    op = x.op if isinstance(x, Var) else None
    if op is None or op not in inner:
        return {x}
    if op.primitive in (*_UPDATES, ops.APPEND, ops.RELABEL):
        return _origins(op.operands[0], inner)
    if op.primitive is ops.LOOP:
        return _origins(ops.carries(op)[op.results.index(x) - 1].initial, inner)
    if op.primitive is ops.IF:
        return {y for arm in op.regions for y in _origins(arm.results[op.results.index(x)], inner)}
    return {None}


def _chosen(op: Op) -> list[Var]:
    """The results of an `if` that are an older array on one path, and not that one on another."""
    large = list(filter(_is_large, op.results)) if op.primitive is ops.IF else []
    inner = set(op.walk()) if large else set()
    return [x for x in large if len(_origins(x, inner)) > 1]


class _Naming(Primitive):
    """Stands in an arm for the end of its `if`: the results are the operands."""

    name = "naming"


class _Mover(Simplifier):
    def __init__(self, b: Builder, room: int) -> None:
        super().__init__(b)
        self.room, self.must_finish, self.loops = room, False, 0
        self.overwritten: set[Atom] = set()

    def op(self, op: Op) -> None:
        if isinstance(op.primitive, _Naming):
            self.bind(op.results, self.atoms(op.operands))
            return
        if op.primitive is ops.READ and (direct := self._read_through_view(op)):
            self.copies[op.result] = direct
            return
        if op.primitive in (*_UPDATES, ops.LOOP):
            self.overwritten.update(self.atoms(op.operands))
        if op.primitive not in (ops.LOOP, ops.MAP):
            super().op(op)
            return
        self.loops += 1
        try:
            if self.must_finish or not self._is_rid_of_choices(op):
                super().op(op)
        finally:
            self.loops -= 1

    def _is_rid_of_choices(self, loop: Op) -> bool:
        """Copies the loop if there is room for every move in it. Else only the first are made."""
        outer = self.room
        self.room, self.must_finish = _MOST_GROWTH * _size([loop]) + _SPARE_ROOM, True
        try:
            with self.b.inside() as scope:
                super().op(loop)
        except _NoRoom:
            return False
        finally:
            self.room, self.must_finish = outer, False
        self.b.scope.absorb(scope)
        return True

    def _read_through_view(self, op: Op) -> Atom | None:
        """Else the gradient would clear a cotangent for the whole view on every trip."""
        view, index = made_by(self.atom(op.operands[0]), ops.READ), ops.index_of(op)
        if not view or view.operands[0] in self.overwritten or ops.listed_shape(ops.index_of(view)):
            return None
        rest = iter(ops.map_index(index, self.atom))
        whole = (
            ops.within(self.b, x, next(rest)) if isinstance(x, ops.Span) else x
            for x in ops.index_of(view)
        )
        return ops.read(self.b, view.operands[0], tuple(whole))

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        for position, op in enumerate(block.ops):
            users = _users(_chosen(op), block.ops[position + 1 :])
            if not (self.loops or any(map(_asks_again, users))):
                continue
            size = _size(users)
            if size > _SHORT and all(outweighs_copy(users, x.type.shape) for x in _chosen(op)):
                continue
            if size > self.room and self.must_finish:
                raise _NoRoom
            if 0 < size <= self.room:
                self.room -= size
                super().inline(Block(block.params, block.ops[:position], ()), arguments)
                rest = Block((), block.ops[position + 1 + len(users) :], block.results)
                self._branch_with(op, users, rest)
                return self.inline(rest)
        return super().inline(block, arguments)

    def _branch_with(self, op: Op, users: Sequence[Op], rest: Block) -> None:
        needed = {*rest.free, *(y for x in rest.free for y in variables(*x.type.shape))}
        kept = [x for user in (op, *users) for x in user.results if x in needed]
        arms = []
        for arm in op.regions:
            # It is not made as an Op is, which would take the results from the `if`.
            naming = Op(_Naming(), arm.results, ())
            naming.results = op.results
            arms.append(Block((), [*arm.ops, naming, *users], tuple(x.atom for x in kept)))
        whole = Op(ops.IF, op.operands, (), None, tuple(arms))
        whole.results, self.b.location = tuple(kept), op.location
        self.branch(whole)
        for x in kept:  # The `if` has made a new variable of each length that its arms work out.
            self.copies[x] = ops.relabel(self.b, self.copies[x], self.shape(x))


def _asks_again(op: Op) -> bool:
    """Whether it is a loop whose every trip makes one choice, as for arrays that may be one."""
    inner = op.regions[0].walk() if op.primitive is ops.LOOP else ()
    return any(_chosen(x) and x.operands[0] in op.uses for x in inner)


def _users(chosen: Sequence[Var], later: Sequence[Op]) -> Sequence[Op]:
    """The operations up to the last that uses one of these arrays, a view of it or an update.

    Those of any other choice among them count too.
    """
    arrays, others, count = set(chosen), set[Var](), 0
    for position, op in enumerate(later if chosen else ()):
        others.update(_chosen(op))
        is_naming = isinstance(op.primitive, _Naming)
        if not arrays.isdisjoint(op.uses):
            count = count if is_naming else position + 1
            if is_naming or op.primitive in (*ops.VIEWS, *_UPDATES, ops.LOOP):
                arrays.update(filter(_is_large, op.results))
            arrays |= others
        elif not others.isdisjoint(op.uses) and op.primitive in (*ops.VIEWS, *_UPDATES):
            others.update(filter(_is_large, op.results))
    return later[:count]


class _Numberer(Copier):
    """A carried array that is only ever one of some older ones is carried as its number."""

    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        # For each such array, the number of each that it passes through. These are in no program.
        self.numbers: dict[Var, dict[Atom, Var]] = {}
        self.options: dict[Var, list[Atom]] = {}

    def loop(self, op: Op) -> None:
        carried, chosen, lasting = [], [], _lasting(op)
        for carry in ops.carries(op):
            if carry.param not in lasting:
                carried.append(carry)
                continue
            nodes, ends = lasting[carry.param]
            self.options[carry.param] = [carry.initial, *ends]
            own = self.numbers[carry.param] = {x: Var(Type(INT)) for x in (*nodes, carry.param)}
            self.bind((own[x] for x in ends), map(Size, range(len(ends))))
            number = Var(Type(INT))
            carried.append(ops.Carry(Size(-1), own[carry.param], own[carry.next].atom, number))
            chosen.append((carry, number))
        self.copy_loop(op, carried)
        for carry, number in chosen:
            self.copies[carry.result] = self._array(carry.param, number, carry.result)
            del self.numbers[carry.param]

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        given = [
            self._array(param, self.numbers[param][param], param) if param in self.options else x
            for param, x in zip(block.params, arguments, strict=True)
        ]
        return super().inline(block, given)

    def _array(self, param: Var, number: Var, like: Var, first: int = 0) -> Atom:
        """The option that has this number. The loop's initial array has none, and comes last."""
        b, (initial, *options) = self.b, self.options[param]
        if first == len(options):
            return ops.relabel(b, self.atom(initial), self.shape(like))
        option = options[first]
        with b.inside() as then:
            taken = then.finish([ops.relabel(b, self.atom(option), self.shape(like))])
        with b.inside() as otherwise:
            rest = otherwise.finish([self._array(param, number, like, first + 1)])
        return ops.branch(b, ops.apply(b, "equal", self.copy_of(number), first), taken, rest)[0]

    def branch(self, op: Op) -> None:
        numbered = [
            [own[x] for x in row]
            for own in self.numbers.values()
            for row in ops.phis(op)
            if all(x in own for x in row)
        ]
        self.copy_branch(op, [(result, x.atom, y.atom) for result, x, y in numbered])


def _lasting(loop: Op) -> dict[Var, tuple[list[Var], list[Var]]]:
    """The carried arrays that are only chosen. Each has all that it passes through, and the older
    arrays among those.
    """
    (body,), found = loop.regions, {}
    large = [carry for carry in ops.carries(loop) if _is_large(carry.param)]
    inner = set(body.walk()) if large else set()
    for carry in large:
        nodes = list(dict.fromkeys(_choices(carry.next, inner)))
        ends = [x for x in nodes if x is not carry.param and made_by(x, ops.IF) not in inner]
        if ends and all(x in body.free for x in ends):
            found[carry.param] = nodes, ends
    return found


def _choices(x: Atom, inner: set[Op]) -> list[Var]:
    """`x`, and all that these branches choose it from."""
    assert isinstance(x, Var)
    if x.op not in inner or x.op is None or x.op.primitive is not ops.IF:
        return [x]
    position = x.op.results.index(x)
    return [x, *(y for arm in x.op.regions for y in _choices(arm.results[position], inner))]
