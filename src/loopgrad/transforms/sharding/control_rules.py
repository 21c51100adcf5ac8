"""How branches, loops, calls and maps are done on blocks."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import Atom, Block, Op, Size, Type, Var, as_size
from ...ops import MeshAxis
from ..autodiff.activity import floating
from . import blocks
from .blocks import Layout, member_count
from .partitioner import Partitioner, rule_for, undivided


def _first_divided(slot: Var, *layouts: Layout) -> Layout:
    """Of those that divide only the variable's constant lengths."""
    for layout in filter(any, layouts):
        if not any(axes and n.terms for axes, n in zip(layout, slot.type.shape, strict=True)):
            return layout
    return undivided(slot)


def _variables(p: Partitioner, slots: Sequence[Var], layouts: Sequence[Layout]) -> list[Var]:
    variables = ops.like(slots, p.copy_of)
    for var, slot, layout in zip(variables, slots, layouts, strict=True):
        pairs = zip(var.type.shape, layout, strict=True)
        shape = (Size(n.offset // member_count(axes)) if axes else n for n, axes in pairs)
        var.type, var.low, var.high = Type(var.type.dtype, tuple(shape)), slot.low, slot.high
    return variables


def _region(
    p: Partitioner, block: Block, given: Sequence[Layout], wanted: Sequence[Layout]
) -> Block:
    """The block on blocks, with these layouts for its parameters and for its results."""
    params = _variables(p, block.params, given)
    with p.b.inside() as scope:
        p.run(block, [(param.atom, layout) for param, layout in zip(params, given, strict=True)])
        why = "a loop, a branch or a rule whose arrays are divided differently"
        results = [p.block(*pair, why) for pair in zip(block.results, wanted, strict=False)]
    return scope.finish(results, params)


def _trial(p: Partitioner, block: Block, given: Sequence[Layout]) -> list[Layout]:
    """The layouts that the block's results fall into."""
    _region(p, block, given, ())
    return list(map(p.layout, block.results))


def _finish(
    p: Partitioner, op: Op, operands: list[Atom], regions: list[Block], layouts: list[Layout]
) -> bool:
    results = _variables(p, op.results, layouts)
    p.b.append(op.primitive, operands, results, op.param, regions)
    p.bind(op.results, (result.atom for result in results))
    p.layouts.update(zip(op.results, layouts, strict=True))
    return True


@rule_for(ops.IF)
def _branch(p: Partitioner, op: Op) -> bool:
    layouts = list(map(_first_divided, op.results, *(_trial(p, arm, ()) for arm in op.regions)))
    arms = [_region(p, arm, (), layouts) for arm in op.regions]
    return _finish(p, op, p.atoms(op.operands), arms, layouts)


@rule_for(ops.LOOP)
def _loop(p: Partitioner, op: Op) -> bool:
    """A carried array that starts whole is divided if a trip leaves it so."""
    (body,), slots, (limit, *initial) = op.regions, op.regions[0].params, op.operands
    layouts: list[Layout] = []
    found = list(map(_first_divided, slots, map(p.layout, initial)))
    while found != layouts:
        layouts = found
        found = list(map(_first_divided, slots, layouts, _trial(p, body, layouts)))
    blocks = [p.operand(op, *pair) for pair in zip(initial, layouts, strict=True)]
    return _finish(p, op, [p.atom(limit), *blocks], [_region(p, body, layouts, layouts)], layouts)


@rule_for(ops.CHECKPOINT, ops.CUSTOM_JVP)
def _call(p: Partitioner, op: Op) -> bool:
    given = list(map(p.layout, op.operands))
    found = list(map(_first_divided, op.results, _trial(p, op.regions[0], given)))
    regions = [_region(p, op.regions[0], given, found)]
    if op.primitive is ops.CUSTOM_JVP:
        results = dict(zip(op.results[op.param :], found[op.param :], strict=True))
        wanted = [*results.values(), *(results[x] for x in floating(results))]  # type: ignore[index]
        tangents = list(map(p.layout, floating(op.operands)))
        regions.append(_region(p, op.regions[1], given + tangents, wanted))
    return _finish(p, op, p.atoms(op.operands), regions, found)


@rule_for(ops.MAP)
def _map(p: Partitioner, op: Op) -> bool:
    (body,), count = op.regions, as_size(op.operands[0])
    axes = _axes_of_lanes(p, body, count)
    if not axes or op.param or ops.calls_host(body) or ops.communicates(body):
        return False
    own_count = count.offset // member_count(axes)
    own = ops.counter(Size(own_count), "lane")
    p.lanes[body.params[0].atom] = own.size, axes
    with p.b.inside() as scope:
        rows = p.inline(body, [blocks.position(p.b, axes) * own_count + own.size])
    del p.lanes[body.params[0].atom]
    stacks = ops.map_lanes(p.b, Size(own_count), scope.finish(rows, [own]))
    for result, stack in zip(op.results, stacks, strict=True):
        p.define(result, stack, (axes, *undivided(stack)[1:]))
    return True


def _axes_of_lanes(p: Partitioner, body: Block, count: Size) -> tuple[MeshAxis, ...]:
    """Lanes are divided as the arrays are, if each lane takes only its own row of those."""
    divided: set[Atom] = {var for var in body.free if any(p.layout(var))}
    blocks = [body, *(region for op in body.walk() for region in op.regions)]
    if any(x in divided for block in blocks for x in block.results):
        return ()
    found = set()
    for op in body.walk():
        for x in divided.intersection(op.operands):
            (along, axes), *others = [(i, axes) for i, axes in enumerate(p.layout(x)) if axes]
            if others or op.primitive is not ops.READ or x is not op.operands[0]:
                return ()
            if (ops.index_of(op)[along], x.type.shape[along]) != (body.params[0].atom, count):
                return ()
            found.add(axes)
    return found.pop() if len(found) == 1 else ()
