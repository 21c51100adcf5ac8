"""`jacfwd` and `jacrev`: one mode, mapped over unit vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ... import ops, passes
from ...frontend.arrays.broadcasting import conform
from ...frontend.containers.trees import Tree
from ...frontend.state import Trace
from ...frontend.values import Structured, Value
from ...ir import ZERO, Atom, Block, Builder, Size, Type
from ...library.frames.trees import restacked
from ...ragged import Ragged
from ...transforms import autodiff
from .limits import applied
from .modes import ByArgnums
from .primal import Primal

# Runs a linear map, from a seed for each leaf at one end to a slope for each at the other.
Apply = Callable[[Sequence[Atom]], list[Atom]]


@dataclass(frozen=True)
class Jacobian(ByArgnums):
    by_rows: bool

    def traced(self, cx: Trace, f: Value, args: tuple, kwargs: dict[str, Value]) -> Primal:
        primal = Primal(cx, f, args, kwargs, self.argnums, self.has_aux)
        primal.require_floating_outputs()
        outputs = list(primal.block.results[: primal.count])
        what, other = ("result", "jacfwd") if self.by_rows else ("argument", "jacrev")
        rewrite = f"Use `{other}`, or two real arrays for the parts."
        primal.require_real(outputs if self.by_rows else primal.arguments, what, rewrite)
        return primal

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        b, primal = cx.b, self.traced(cx, parts[0], args, kwargs)
        _require_nestable(primal)
        results, linear = primal.derive(partial(self._stacks, primal))
        stacks = applied(cx, linear)
        inputs, outputs = primal.arguments, results[: primal.count]
        seeded, reached = (outputs, inputs) if self.by_rows else (inputs, outputs)
        spans = lanes_of(b, seeded)[0]

        def entry(output: int, input: int) -> Atom:
            own, other = (output, input) if self.by_rows else (input, output)
            first, second = seeded[own].type.shape, reached[other].type.shape
            rows = ops.read(b, stacks[other], (spans[own], *ops.whole(second)))
            if not self.by_rows:
                rows = ops.move_axis(b, rows, 0, -1)
            return ops.reshape(b, rows, first + second if self.by_rows else second + first)

        rows = [
            primal.inputs.build(cx, [entry(o, i) for i in range(len(inputs))], as_numpy=True)
            for o in range(len(outputs))
        ]
        rows = [restacked(cx, row, has_labels_first=False) for row in rows]
        jacobian = restacked(cx, primal.outputs.unflatten(cx, rows), has_labels_first=True)
        aux = primal.split(results)[1]
        return (jacobian, *aux) if aux else jacobian

    def linearised(
        self, primal: Primal, inputs: Sequence[Atom]
    ) -> tuple[list[Atom], Sequence[Atom], Apply]:
        """Runs the function. Returns its results, the leaves that this mode seeds, and its map."""
        cx, b, linear = primal.cx, primal.cx.b, None
        if self.by_rows:
            results, linear = primal.pull(inputs)
        elif ops.is_repeatable(primal.block):
            results = passes.inline(b, primal.block, inputs)
        else:
            results, pullback = primal.reverse(inputs)
            linear = autodiff.transpose(b, pullback)
        outputs = results[: primal.count]
        seeded, reached = (outputs, inputs) if self.by_rows else (inputs, outputs)

        def apply(seeds: Sequence[Atom]) -> list[Atom]:
            found = passes.inline(b, linear, seeds) if linear else primal.forward(inputs, seeds)[1]
            changed = "the result's shape changed between the runs that make up a Jacobian"
            pairs = zip(found, reached, strict=True)
            return [conform(cx, x, like.type.shape, changed) for x, like in pairs]

        return results, seeded, apply

    def _stacks(self, primal: Primal, inputs: Sequence[Atom]) -> tuple[list[Atom], Block]:
        """The results, and a block that gives a stack of rows or columns for each leaf."""
        b, (results, seeded, apply) = primal.cx.b, self.linearised(primal, inputs)
        spans, total = lanes_of(b, seeded)
        lane = ops.counter(total, "lane")
        with b.inside() as outer:
            with b.inside() as scope:
                pairs = zip(seeded, spans, strict=True)
                found = apply([_unit(b, x.type, s.length, lane.size - s.start) for x, s in pairs])
            # Each lane of forward mode runs the function again, and that may hold a whole solver.
            shared, body = passes.split_invariants(scope.finish(found, (lane,)))
            outer.ops += shared.ops
            return results, outer.finish(ops.map_lanes(b, total, body))


def lanes_of(b: Builder, leaves: Sequence[Atom]) -> tuple[list[ops.Span], Size]:
    """One for each element of each leaf, in order: each leaf's lanes, and the count of all."""
    spans, total = [], ZERO
    for leaf in leaves:
        spans.append(ops.Span(total, ops.times(b, *leaf.type.shape)))
        total += spans[-1].length
    return spans, total


def _require_nestable(primal: Primal) -> None:
    """A Jacobian is the result's tree with the arguments' at each leaf.

    Its arrays have the result's axes first, so a container that is held as an axis of one array
    would be out of place among them. A refusal has long lists traced again, item by item.
    """
    cx, inputs, outputs = primal.cx, primal.inputs, primal.outputs
    if inputs.is_divided or outputs.is_divided:
        rewrite = "Gather it with `np.asarray`, or use `jvp` or `vjp`."
        cx.reject("A Jacobian's arguments and results must be whole.", rewrite)
    if outputs.find(Structured):
        cx.reject("The Jacobian of records has no form.", "Return their fields.")
    lists = {"numbers", "NumPy numbers"}
    results = zip(primal.block.results, outputs.leaves, strict=False)
    gives_array = any(x.type.shape and held_as not in lists for x, held_as in results)
    if gives_array and _has_ragged(inputs):
        problem = "The Jacobian of an array by a Ragged has no form."
        cx.reject(problem, "Take it by the `.values`.")
    takes_list, gives_list = (not lists.isdisjoint(x.leaves) for x in (inputs, outputs))
    if (takes_list and gives_array) or (gives_list and inputs.kind != "leaf"):
        problem = "A Jacobian's argument or result is a long list."
        cx.reject(problem, "Make it an array.")


def _has_ragged(tree: Tree) -> bool:
    return tree.kind is Ragged or any(map(_has_ragged, tree.children))


def _unit(b: Builder, type: Type, count: Size, position: Size) -> Atom:
    """Zeros, but for a one at this position in C order, if it is in range."""
    is_here = ops.apply(b, "equal", ops.iota(b, count), position)
    return ops.reshape(b, ops.cast(b, is_here, type.dtype), type.shape)
