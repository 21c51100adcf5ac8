"""`vmap`: a function traced for one lane, as the body of a `map`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import ops, passes
from ..dispatch import Function
from ..frontend import Transformation, containers
from ..frontend.arrays import memory, views
from ..frontend.arrays.broadcasting import conform
from ..frontend.arrays.conversion import as_array, as_atom
from ..frontend.containers.trees import Tree
from ..frontend.objects import iteration
from ..frontend.objects.subscripts import get_item
from ..frontend.state import Raised, Trace
from ..frontend.values import Array, List, Value, is_python_number, kind_of, scalar
from ..ir import Atom, Block, Op, as_size
from ..library.arguments import length_argument
from ..library.frames.trees import restacked
from ..library.random.lanes import LaneGenerators
from ..ragged import Ragged
from ..transforms.batching.collectives import batch_collectives
from ..transforms.batching.divergence import Divergence
from .axes import Binding, axes_for, binding
from .options import function
from .staging import call_on_copies, writing_nothing_shared
from .static_leaves import EscapeCheck

# Values, each with the axis that is mapped.
Mapped = list[tuple[Value, int | None]]


def vmap(
    f: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0, axis_name: Any = None
) -> Function:
    """`f` for each slice of the arguments along `in_axes`, with its results stacked on `out_axes`.

    Each is an int, None for a value that all lanes share, or a tree of these. Keyword arguments
    are mapped along axis 0. A `Ragged` is mapped by rows, and a result whose length differs by lane
    is one. A list of random generators gives each lane its own. `axis_name` names the lanes, for
    `psum` and the other collectives.
    """
    return Function(Vmap(), (function(f), in_axes, out_axes, axis_name))


@dataclass(frozen=True)
class Vmap(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, in_axes, out_axes, axis_name = parts
        everything = (args, containers.new(cx, dict, kwargs))
        take_apart = partial(
            axes_for, cx, (in_axes, 0), everything, "in_axes", takes_generators=True
        )
        inputs, leaves = take_apart(opens=lambda has_own_axis: has_own_axis)
        if all(axis is None for _, axis in leaves):
            inputs, leaves = take_apart(opens=lambda _: True)
        # A number in a tree is a setting beside its arrays. One by itself is a slip.
        bare = set(map(id, (*args, *kwargs.values())))
        leaves = [
            (x, None if is_python_number(x) and id(x) not in bare else axis) for x, axis in leaves
        ]
        return LaneMap(cx, leaves, cx.constant(axis_name, "An axis's name")).run(
            lambda values: call_on_copies(cx, f, inputs, values, None),
            lambda result: axes_for(cx, out_axes, result, "out_axes", skips=False),
        )


class LaneMap:
    """`name` stands for the axes `outer`, which a mesh divides, and then for these lanes."""

    def __init__(
        self, cx: Trace, leaves: Mapped, name: Any, outer: tuple[Binding, ...] = ()
    ) -> None:
        self.cx, self.axis = cx, ops.LaneAxis(name)
        # Each mapped value has its lanes first.
        self.leaves = [
            (x if axis is None else self._lanes_first(x, axis), axis) for x, axis in leaves
        ]
        counts = [
            as_size(as_atom(cx, cx.call(len, x))) for x, axis in self.leaves if axis is not None
        ]
        if not counts:
            problem = "`vmap` has no array to map over."
            cx.reject(problem, "Give at least one argument an axis in `in_axes`.")
        self.count = min(counts, key=lambda count: len(count.terms))
        for count in counts:
            message = "vmap got arrays with different numbers of lanes: {} and {}"
            same = ops.apply(cx.b, "equal", self.count, count)
            cx.require(same, ValueError, message, self.count, count)
        lists = [x for x, axis in self.leaves if axis is not None and isinstance(x, List)]
        self._generators = LaneGenerators(cx, list(dict.fromkeys(lists)))
        self._escapes = EscapeCheck(cx)
        self.lane = ops.counter(self.count, "lane")
        self.names = {name: (*outer, Binding(self.axis, self.count, self.lane.size))}

    def _lanes_first(self, x: Value, axis: int) -> Value:
        kind = kind_of(x)
        has_rows = kind in (Ragged, list)
        rank = 1 if has_rows else len(x.shape) if isinstance(x, Array) else 0
        if axis != 0 if has_rows else not -rank <= axis < rank:
            problem = f"`vmap` cannot map axis {axis} of a {kind.__name__} with {rank} to map."
            self.cx.reject(problem, "Give a value that all lanes share the axis None.")
        return x if has_rows else self.cx.call(np.moveaxis, x, axis, 0)

    def _own_row(self, x: Value) -> Value:
        """A lane's part of a mapped value, in a cell of its own."""
        cx = self.cx
        if kind_of(x) is Ragged:
            offsets = as_array(cx, cx.attribute(x, "offsets"))
            ends = (iteration.row(cx, offsets, self.lane.size + i) for i in (0, 1))
            row = get_item(cx, cx.attribute(x, "values"), slice(*ends))
        else:
            row = iteration.row(cx, as_array(cx, x), self.lane.size)
        if not isinstance(row, Array):
            return row
        own = memory.new_array(cx, memory.read(cx, row), bool(views.is_c_contiguous(row)))
        memory.overlap(own.cell, row.cell)
        return own

    def run(
        self, call: Callable[[list[Value]], Value], place: Callable[[Value], tuple[Tree, Mapped]]
    ) -> Value:
        """`call` gets a lane's part of each leaf. `place` gives the axes for what it returns."""
        cx, b = self.cx, self.cx.b
        problem = "A lane of `vmap` writes to something that all lanes share."
        rewrite = "Map it too, write to a copy, or return the value."
        try:
            with (
                writing_nothing_shared(cx, problem, rewrite),
                b.inside() as scope,
                binding(cx.enclosing, self.names),
            ):
                own = self._generators.of_lane(self.lane.size)
                values = [
                    x if axis is None else own[x] if isinstance(x, List) else self._own_row(x)
                    for x, axis in self.leaves
                ]
                pairs = zip(values, self.leaves, strict=True)
                lent = {
                    row.cell: (x, cx.heap[row.cell])
                    for row, (x, axis) in pairs
                    if axis is not None and isinstance(row, Array)
                }
                outputs, results = place(call(values))
                self._escapes.refuse(outputs.statics)
                atoms = [self._atom(value) for value, _ in results]
                written = [
                    (x, memory.contents(cx, cell))
                    for cell, (x, old) in lent.items()
                    if cx.heap[cell] is not old
                ]
        except Raised:
            ops.map_lanes(b, self.count, self._batch_collectives(scope.finish((), [self.lane])))
            message = "vmap has no lanes, and its function has no result but an exception"
            cx.fail(ValueError, message)
        body = scope.finish([*atoms, *(atom for _, atom in written)], [self.lane])
        axes = [axis for _, axis in results] + [0] * len(written)
        stacks = self._stack(self._batch_collectives(self._generators.before_map(body)), axes)
        self._generators.after_map()
        for (argument, _), stack in zip(written, stacks[len(atoms) :], strict=True):
            target, new = (_elements(cx, x, kind_of(argument) is Ragged) for x in (argument, stack))
            message = "the offsets do not cover the values"
            memory.write(cx, target, conform(cx, memory.read(cx, new), target.shape, message))
        return restacked(cx, outputs.unflatten(cx, stacks[: len(atoms)]), has_labels_first=False)

    def _batch_collectives(self, body: Block) -> Block:
        """The body, or what is left of it once the lanes have been through their collectives."""
        cx, body = self.cx, _naming_lanes(body)
        if self.axis not in ops.named_axes(body):
            return body
        has_lanes = ops.apply(cx.b, "less", 0, self.count)
        cx.require(has_lanes, ValueError, "a collective needs at least one lane")
        return batch_collectives(cx.b, body, self.axis, self.count)

    def _atom(self, value: Value) -> Atom:
        if kind_of(value) is Ragged:
            problem = "A lane of `vmap` cannot return a Ragged."
            self.cx.reject(problem, "Return its `.values` and its `.offsets`.")
        return as_atom(self.cx, value)

    def _stack(self, body: Block, axes: list[int | None]) -> list[Value]:
        """Emit the map, and give each of the body's results for all lanes."""
        cx, inner = self.cx, ops.inner_lengths(body, body.results)
        is_own = [[n in inner for n in x.type.shape] for x in body.results]
        if any(any(flags[1:]) for flags in is_own):
            problem = "Only the first axis of a result may have a length that depends on the lane."
            cx.reject(problem, "Transpose it, or pad it to a fixed size.")
        ragged = [i for i, flags in enumerate(is_own) if any(flags)]
        plain = [i for i in range(len(is_own)) if i not in ragged]
        rows, divergence = body.results, Divergence(body)
        for length in (n for x in rows for n in x.type.shape if cx.predates(self.lane, n)):
            length_argument(cx, length)
        lengths = [rows[i].type.shape[0] for i in ragged]
        results = (*(rows[i] for i in plain), *lengths, *(rows[i] for i in ragged))
        found = ops.map_lanes(cx.b, self.count, replace(body, results=results), len(ragged))
        arrays = [memory.new_array(cx, atom) for atom in found]
        stacks: dict[int, Value] = dict(zip(plain, arrays, strict=False))
        for number, i in enumerate(ragged):
            rest = tuple(scalar(n, True) for n in rows[i].type.shape[1:])
            counts, flat = arrays[len(plain) + number], arrays[len(plain) + len(ragged) + number]
            is_ragged = divergence.varies(lengths[number])
            if not (is_ragged or ops.is_repeatable(body)):
                cx.call(_require_equal, counts)
            stacks[i] = cx.call(_as_ragged if is_ragged else _as_array, counts, flat, rest)
        if None in axes:  # Nothing would check that draws and host calls gave all lanes one value.
            divergence = Divergence(body, self.axis)
        return [
            self._placed(stacks[i], axis, divergence.varies(rows[i])) for i, axis in enumerate(axes)
        ]

    def _placed(self, stack: Value, axis: int | None, varies: bool) -> Value:
        cx = self.cx
        if axis is None and varies:
            along = "" if self.axis.name is None else f" along {self.axis}"
            problem = f"A result with `out_axes=None` differs from lane to lane{along}."
            cx.reject(problem, "Give it an axis.")
        if kind_of(stack) is Ragged and axis not in (0, None):
            problem = "A result whose length depends on the lane has its lanes on axis 0."
            cx.reject(problem, "Use `out_axes=0`.")
        if axis is None:
            return get_item(cx, stack, 0)
        return stack if axis == 0 else cx.call(np.moveaxis, stack, 0, axis)


def _elements(cx: Trace, x: Value, is_ragged: bool) -> Array:
    return as_array(cx, cx.attribute(x, "values") if is_ragged else x)


def _as_ragged(lengths: Any, flat: Any, rest: Any) -> Ragged:
    offsets = np.concatenate((np.zeros(1, np.int64), np.cumsum(lengths)))
    return Ragged(flat.reshape((offsets[-1], *rest)) if rest else flat, offsets)


def _require_equal(lengths: Any) -> None:
    if np.any(lengths[1:] != lengths[:-1]):
        raise ValueError(
            "a draw or a host call gave the lanes of vmap results of different lengths:"
            " find the lengths first, and map over them too"
        )


def _as_array(lengths: Any, flat: Any, rest: Any) -> Any:
    """For a length that each lane works out, but from what all of them share."""
    return flat.reshape((len(lengths), lengths[0] if len(lengths) else 0, *rest))


def _naming_lanes(body: Block) -> Block:
    """The body, with its lane as one more value of each check."""

    def named(_: passes.Copier, op: Op) -> Op:
        if op.primitive is not ops.CHECK:
            return op
        failure = replace(op.param, lanes=op.param.lanes + 1)
        return replace(op, operands=(*op.operands, body.params[0].atom), param=failure)

    return passes.rewrite(body, named)
