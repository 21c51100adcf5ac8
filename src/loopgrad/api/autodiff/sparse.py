"""Sparse Jacobians: one run of a linear map for each colour. See Note [Sparsity]."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ... import ops, passes
from ...frontend import host
from ...frontend.arrays import memory
from ...frontend.state import Trace
from ...frontend.values import Value, scalar
from ...ir import FLOAT, INT, ONE, ZERO, Atom, Block, Builder, CompileError, Size, Type, Var
from ...transforms import autodiff, sparsity
from ...transforms.autodiff import rerunning
from .jacobians import Jacobian, lanes_of
from .limits import applied
from .patterns import INDEX, Patterns, empty_matrix, unpacked
from .primal import Primal


class SparseJacobian(Jacobian):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        b, primal = cx.b, self.traced(cx, parts[0], args, kwargs)
        if not cx.backend.calls_python or ops.communicates(primal.block):
            problem = "A sparse Jacobian cannot be found on this back end, or with collectives."
            cx.reject(problem, "Leave out `sparse=True`.")
        primal.block = sparsity.with_poison_aside(primal.block)
        # A matrix that goes straight to Python is made there, which saves most of the copying.
        is_leaving = not cx.enclosing.derivative_depth
        results, linear = primal.derive(partial(self._compressed, primal, is_leaving))
        count = len(primal.block.results)
        results, (digest, *layout) = results[:count], results[count:]
        (found,) = applied(cx, linear, [digest])
        if is_leaving:
            form = host.form_of_sample(empty_matrix(found.type.dtype))
            given = scalar(layout[0], True), memory.new_array(cx, found)
            matrix = host.call(cx, unpacked, given, {}, form, is_routine=True)
        else:
            places, indices, indptr = layout
            places = ops.cast(b, ops.relabel(b, places, indices.type.shape), INT)
            arrays = [
                memory.new_array(cx, x) for x in (ops.read(b, found, (places,)), indices, indptr)
            ]
            ends = results[: primal.count], primal.arguments
            shape = tuple(scalar(lanes_of(b, leaves)[1], True) for leaves in ends)
            matrix = cx.call(type(empty_matrix(found.type.dtype)), tuple(arrays), shape=shape)
        if not isinstance(self.argnums, int):
            counts = accumulate((len(tree.leaves) for tree in primal.inputs.children), initial=0)
            cuts = [scalar(lanes_of(b, primal.arguments[:n])[1], True) for n in counts]
            matrix = self._blocks(cx, matrix, list(pairwise(cuts)))
        aux = primal.split(results)[1]
        return (matrix, *aux) if aux else matrix

    def _blocks(self, cx: Trace, matrix: Value, ranges: list[tuple[Value, Value]]) -> Value:
        """One for each argument."""
        return tuple(cx.call(_columns, matrix, *own) for own in ranges)

    def _compressed(
        self, primal: Primal, is_leaving: bool, inputs: Sequence[Atom]
    ) -> tuple[list[Atom], Block]:
        """The results with the pattern, and a block that gives the slopes for each colour."""
        b = primal.cx.b
        results, seeded, apply = self.linearised(primal, inputs)
        seeds = [Var(x.type) for x in seeded]
        with b.inside() as scope:
            slopes = apply(seeds)
        key, linear = sparsity.keyed(b, scope.finish(slopes, seeds))
        maps, is_provided = [linear], True
        if is_provided:
            with suppress(CompileError), b.inside() as scope:  # A rule may serve only one mode.
                maps.append(autodiff.transpose(b, linear))
                scope.parent.absorb(scope)  # type: ignore[union-attr]
        patterns = Patterns(self.by_rows, len(maps) > 1 or not is_provided, is_leaving)
        digest, *answer = _ask(b, patterns, _on_vectors(b, linear), key)
        counts, colours, layout = answer[:2], answer[2:4], answer[4:]
        expected = Var(ZERO.type)
        with b.inside() as scope:
            # Near a degenerate point, the pattern may be another.
            ops.check(b, ops.apply(b, "equal", digest, expected.atom), rerunning.STRAYED)
            found, *others = map(partial(_for_each_colour, b), maps, counts, colours)
            for more in others:
                found = ops.append(b, found, ops.cast(b, more, found.type.dtype))
        return [*results, digest, *layout], scope.finish([found], [expected])


class SparseHessian(SparseJacobian):
    """Of a function's gradient."""

    def _blocks(self, cx: Trace, matrix: Value, ranges: list[tuple[Value, Value]]) -> Value:
        rows = (cx.call(_rows, matrix, *own) for own in ranges)
        return tuple(SparseJacobian._blocks(self, cx, x, ranges) for x in rows)


def _rows(matrix: Any, start: Any, stop: Any) -> Any:
    return matrix[start:stop]


def _columns(matrix: Any, start: Any, stop: Any) -> Any:
    return matrix[:, start:stop]


def _split(b: Builder, vector: Atom, like: Sequence[Atom]) -> list[Atom]:
    pairs = zip(like, lanes_of(b, like)[0], strict=True)
    return [ops.read_flat(b, vector, span.start, x.type.shape) for x, span in pairs]


def _joined(b: Builder, stacks: Sequence[Atom], count: Size) -> Atom:
    """A vector with the first rows of all these arrays, then the second ones, and so on."""
    spans, total = lanes_of(b, [Var(Type(INT, x.type.shape[1:])) for x in stacks])
    whole = ops.empty(b, Type(np.result_type(*(x.type.dtype for x in stacks)), (count, total)))
    for x, span in zip(stacks, spans, strict=True):
        rows = ops.cast(b, ops.reshape(b, x, (count, span.length)), whole.type.dtype)
        whole = ops.update(b, whole, (ops.Span(ZERO, count), span), rows)
    return ops.reshape(b, whole, (ops.times(b, count, total),))


def _applied_to(b: Builder, linear: Block, seeds: Sequence[Atom]) -> list[Atom]:
    pairs = zip(seeds, linear.params, strict=True)
    return passes.inline(b, linear, [ops.cast(b, x, param.type.dtype) for x, param in pairs])


def _on_vectors(b: Builder, linear: Block) -> Block:
    """The map from all of the seeds' elements in turn to all of the slopes'."""
    vector = Var(Type(FLOAT, (lanes_of(b, linear.params)[1],)))
    with b.inside() as scope:
        slopes = _applied_to(b, linear, _split(b, vector, linear.params))
        rows = [ops.reshape(b, x, (ONE, *x.type.shape)) for x in slopes]
        return scope.finish([_joined(b, rows, ONE)], [vector])


def _ask(b: Builder, patterns: Patterns, linear: Block, key: Sequence[Atom]) -> list[Atom]:
    """The answer for this key. The graph is made only if the key is new."""
    lengths = [x.type.shape[0] for x in (*linear.params, *linear.results)]
    ask = partial(ops.call_host, b, ops.ROUTINE, "sparsity", promises=patterns.promises(lengths))
    known = ask(patterns.known, [*lengths, *key])
    with b.inside() as scope:
        graph = sparsity.dependence_graph(b, linear)
        found = scope.finish(ask(patterns.learn, [*graph, *lengths, *key]))
    is_new = ops.apply(b, "less", known[0], ZERO)
    return ops.branch(b, is_new, found, Block((), (), tuple(known)))


def _for_each_colour(b: Builder, linear: Block, count: Atom, colours: Atom) -> Atom:
    """The map's results for each colour in turn."""
    count = ops.size(b, "maximum", count, ZERO)
    lane, parts = ops.counter(count, "colour"), _split(b, colours, linear.params)
    with b.inside() as scope:
        own = ops.cast(b, lane.atom, INDEX)
        found = _applied_to(b, linear, [ops.apply(b, "equal", x, own) for x in parts])
    return _joined(b, ops.map_lanes(b, count, scope.finish(found, (lane,))), count)
