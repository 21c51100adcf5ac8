"""What `grad`, `jvp`, `vjp` and `linearize` do to their function, as that is traced."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ... import ops, passes
from ...frontend import Transformation, Transformed
from ...frontend.arrays import memory
from ...frontend.containers import trees
from ...frontend.containers.contents import list_items
from ...frontend.containers.trees import Tree
from ...frontend.state import Trace
from ...frontend.values import Coded, Value, kind_of
from ...ir import ZERO, Atom, Block, Var, constant
from ...library.frames import trees as frames
from ...transforms import autodiff
from ...transforms.autodiff import is_floating
from ..options import positions
from ..staging import matching
from .limits import Applier, applied
from .primal import Primal


@dataclass(frozen=True)
class ByArgnums(Transformation):
    argnums: int | Sequence[int]
    has_aux: bool

    def __post_init__(self) -> None:
        if not isinstance(self.argnums, int):
            chosen = positions(self.argnums, "argnums")
            is_one = not isinstance(self.argnums, Iterable)
            object.__setattr__(self, "argnums", chosen[0] if is_one else chosen)


@dataclass(frozen=True)
class Gradient(ByArgnums):
    checkpoint: bool
    with_value: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        primal = Primal(cx, parts[0], args, kwargs, self.argnums, self.has_aux, True)
        output = primal.block.results[0] if primal.outputs.kind in ("leaf", Coded) else None
        if output is None or output.type.shape:
            found = f"an array of shape {output.type.shape}" if output else str(primal.outputs)
            problem = f"A gradient needs a scalar result, but this function returns {found}."
            cx.reject(problem, "Sum the result, use `jacrev` or `vjp`, or pass `has_aux=True`.")
        primal.require_real([output], "result", "Return its `.real` or `abs`, or use `vjp`.")
        if output != ZERO:  # `total = 0`, after a loop of no trips
            primal.require_floating_outputs()
        primal.has_checkpoints |= self.checkpoint
        results, pullback = primal.derive(primal.pull)
        seeds = [constant(1, seed.type.dtype) for seed in pullback.params]
        gradient = primal.gradient(applied(cx, pullback, seeds))
        value, aux = primal.split(results)
        if self.with_value:
            return ((value, *aux) if aux else value), gradient
        return (gradient, *aux) if aux else gradient


@dataclass(frozen=True)
class Jvp(Transformation):
    has_aux: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        if not all(issubclass(kind_of(x), tuple | list) for x in args):
            problem = "`jvp` takes its primals and its tangents as tuples."
            cx.reject(problem, "Write `jvp(f, (x,), (t,))`.")
        primals = list_items(cx, args[0])
        primal = Primal(cx, parts[0], primals, {}, range(len(primals)), self.has_aux)
        types = [x.type for x in primal.arguments]
        results, slopes = primal.push(matching(cx, args[1], primal.inputs, types, "tangent"))
        value, aux = primal.split(results)
        return value, primal.outputs.build(cx, slopes, as_numpy=True), *aux


@dataclass(frozen=True, eq=False)
class LinearMap(Transformation):
    """A pullback or a linearisation. Its parts are the values that its block has kept."""

    block: Block
    takes: Tree
    gives: Tree
    # For each leaf that it takes, whether the block does. Those of integers are ignored.
    uses: tuple[bool, ...]

    @staticmethod
    def holding(
        cx: Trace, block: Block, takes: Tree, gives: Tree, uses: Sequence[bool]
    ) -> Transformed:
        block = passes.simplify(block)
        kept = tuple(memory.result(cx, var.atom) for var in block.free)
        linear = LinearMap(passes.detach(block), takes, gives, tuple(uses))
        return Transformed(linear, (kept, tuple(gives.statics), frames.labels_in(takes)))

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        if kwargs:
            cx.fail(TypeError, "a linear map takes its arguments by position")
        copier, params = Applier(cx), self.block.params
        kept = trees.flatten(cx, parts[0])[1]
        copier.bind(params[: len(kept)], kept)
        kept = [ops.relabel(cx.b, x, copier.shape(p)) for x, p in zip(kept, params, strict=False)]
        rest = iter(params[len(kept) :])
        types = [
            next(rest).type.substitute(copier.copy_of) if used else ZERO.type for used in self.uses
        ]
        takes = frames.with_labels(cx, self.takes, parts[2])
        given = matching(cx, args, takes, types, "argument of a linear map")
        given = [atom for atom, used in zip(given, self.uses, strict=True) if used]
        gives = self.gives.with_statics(iter(parts[1]))
        return gives.build(cx, copier.inline(self.block, kept + given), as_numpy=True)


@dataclass(frozen=True)
class Vjp(Transformation):
    has_aux: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        primal = Primal(cx, parts[0], args, {}, range(len(args)), self.has_aux)
        primal.keep_nothing_from_meshes()
        results, linear = self._linear_map(primal)
        value, aux = primal.split(results)
        return value, linear, *aux

    def _linear_map(self, primal: Primal) -> tuple[list[Atom], Transformed]:
        results, pullback = primal.derive(primal.pull)
        takes, uses = Tree(tuple, (primal.outputs,)), map(is_floating, results[: primal.count])
        return results, LinearMap.holding(primal.cx, pullback, takes, primal.inputs, list(uses))


class Linearize(Vjp):
    def _linear_map(self, primal: Primal) -> tuple[list[Atom], Transformed]:
        b = primal.cx.b

        def how(arguments: Sequence[Atom]) -> tuple[list[Atom], Block]:
            results, pullback = primal.reverse(arguments)
            push = None if primal.enters_a_mesh else autodiff.transpose(b, pullback)
            with b.inside() as scope:
                # Transposing runs what is not linear, which on a mesh must wait for the map's call.
                push = push or autodiff.transpose(b, pullback)
                params = [Var(param.type) for param in push.params]
                slopes = primal.complete(results, passes.inline(b, push, params))
                return results, scope.finish(slopes, params)

        results, push = primal.derive(how)
        uses = [True] * len(push.params)
        return results, LinearMap.holding(primal.cx, push, primal.inputs, primal.outputs, uses)
