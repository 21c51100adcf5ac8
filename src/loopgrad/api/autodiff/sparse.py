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
from ...ir import FLOAT, INT, TRUE, ZERO, Atom, Block, Builder, CompileError, Size, Type, Var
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
        is_leaving = not (cx.frames or cx.enclosing.is_staged)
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
        transposed = _transposed(b, linear)
        patterns = Patterns(self.by_rows, transposed is not None, is_leaving)
        digest, *answer = _ask(b, patterns, _on_vectors(b, linear), key)
        counts, colours, layout = answer[:2], answer[2:4], answer[4:]
        expected = Var(ZERO.type)
        with b.inside() as scope:
            # Near a degenerate point, the pattern may be another.
            ops.check(b, ops.apply(b, "equal", digest, expected.atom), rerunning.STRAYED)
            maps = [linear] if transposed is None else [linear, transposed]
            found = _for_each_colour(b, maps, counts, colours)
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


def _written(b: Builder, vector: Atom, start: Size, arrays: Sequence[Atom]) -> Atom:
    """The vector, with the elements of all these arrays in turn from this place on."""
    for x, span in zip(arrays, lanes_of(b, arrays)[0], strict=True):
        part = ops.cast(b, ops.reshape(b, x, (span.length,)), vector.type.dtype)
        vector = ops.update(b, vector, (ops.Span(start + span.start, span.length),), part)
    return vector


def _room_for(b: Builder, linear: Block, length: Size) -> Atom:
    return ops.empty(b, Type(np.result_type(*(x.type.dtype for x in linear.results)), (length,)))


def _transposed(b: Builder, linear: Block) -> Block | None:
    """It holds what the transpose needs beforehand, since most patterns have no use for it."""
    if any(x.type.dtype.kind == "c" for x in (*linear.params, *linear.results)):
        return None  # A real seed would give only a part of a complex row.
    with suppress(CompileError), b.inside() as scope:  # A rule may serve only one mode.
        found = autodiff.transpose(b, linear)
        seeds = [Var(x.type) for x in found.params]
        return scope.finish(passes.inline(b, found, [x.atom for x in seeds]), seeds)
    return None


def _applied_to(b: Builder, linear: Block, seeds: Sequence[Atom]) -> list[Atom]:
    pairs = zip(seeds, linear.params, strict=True)
    return passes.inline(b, linear, [ops.cast(b, x, param.type.dtype) for x, param in pairs])


def _on_vectors(b: Builder, linear: Block) -> Block:
    """The map from all of the seeds' elements in turn to all of the slopes'."""
    vector = Var(Type(FLOAT, (lanes_of(b, linear.params)[1],)))
    with b.inside() as scope:
        slopes = _applied_to(b, linear, _split(b, vector, linear.params))
        room = _room_for(b, linear, lanes_of(b, slopes)[1])
        return scope.finish([_written(b, room, ZERO, slopes)], [vector])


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


def _for_each_colour(
    b: Builder, maps: Sequence[Block], counts: Sequence[Atom], colours: Sequence[Atom]
) -> Atom:
    """A vector with each map's results for each of its colours in turn.

    These are loops and not lanes, since a few long runs are slower side by side.
    """
    trips = [ops.size(b, "maximum", count, ZERO) for count in counts]
    heights = [lanes_of(b, linear.results)[1] for linear in maps]
    starts = list(accumulate(map(partial(ops.times, b), trips, heights), initial=ZERO))
    found = _room_for(b, maps[0], starts[-1])
    for linear, count, height, start, own in zip(maps, trips, heights, starts, colours):  # noqa: B905
        colour, so_far = ops.counter(count, "colour"), Var(found.type)
        parts = _split(b, own, linear.params)
        with b.inside() as scope:
            number = ops.cast(b, colour.atom, INDEX)
            slopes = _applied_to(b, linear, [ops.apply(b, "equal", x, number) for x in parts])
            more = _written(b, so_far, start + ops.times(b, colour.size, height), slopes)
        found = ops.loop(b, count, TRUE, [found], scope.finish([TRUE, more], (colour, so_far)))[1]
    return found
