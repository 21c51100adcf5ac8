"""What `grad`, `jvp`, `vjp` and `linearize` do to their function, as that is traced."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import ops, passes, transforms
from .frontend import Transformation, Transformed, memory, trees
from .frontend.conversion import list_items
from .frontend.trace import Trace
from .frontend.trees import Tree
from .frontend.values import Value, kind_of
from .ir import ZERO, Atom, Block, Var, constant
from .options import positions
from .primal import Primal
from .staging import matching, reject
from .transforms import is_floating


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
        primal = Primal(cx, parts[0], args, kwargs, self.argnums, self.has_aux)
        output = primal.block.results[0] if primal.outputs.kind == "leaf" else None
        if output is None or output.type.shape:
            found = f"an array of shape {output.type.shape}" if output else str(primal.outputs)
            reject(
                cx,
                parts[0],
                f"A gradient needs a scalar result, but this function returns {found}.",
                "Sum the result, use `jacrev` or `vjp`, or pass `has_aux=True`.",
            )
        primal.require_real([output], "result", "Return its `.real` or `abs`, or use `vjp`.")
        if output != ZERO:  # `total = 0`, after a loop of no trips
            primal.require_floating_outputs()
        if self.checkpoint:
            primal.block = transforms.checkpoint_loops(passes.simplify(primal.block))
        results, pullback = primal.reverse()
        pullback = primal.summing_once(results, pullback)
        seeds = [constant(1, seed.type.dtype) for seed in pullback.params]
        gradient = primal.inputs.build(cx, passes.inline(cx.b, pullback, seeds), as_numpy=True)
        value, aux = primal.split(results)
        if self.with_value:
            return ((value, *aux) if aux else value), gradient
        return (gradient, *aux) if aux else gradient


@dataclass(frozen=True)
class Jvp(Transformation):
    has_aux: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        if not all(issubclass(kind_of(x), tuple | list) for x in args):
            reject(
                cx,
                parts[0],
                "`jvp` takes its primals and its tangents as tuples.",
                "Write `jvp(f, (x,), (t,))`.",
            )
        primals = list_items(cx, args[0])
        primal = Primal(cx, parts[0], primals, {}, range(len(primals)), self.has_aux)
        types = [x.type for x in primal.arguments]
        results, slopes = primal.forward(
            matching(cx, parts[0], args[1], primal.inputs, types, "tangent")
        )
        primal.staged.apply_changes(cx, results)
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
        return Transformed(
            LinearMap(passes.detach(block), takes, gives, tuple(uses)),
            (kept, tuple(gives.ends("other"))),
        )

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        if kwargs:
            cx.fail(TypeError, "a linear map takes its arguments by position")
        copier, params = passes.Copier(cx.b), self.block.params
        kept = trees.flatten(cx, parts[0])[1]
        copier.bind(params[: len(kept)], kept)
        kept = [
            ops.relabel(cx.b, x, copier.shape(p)) if x.type.shape else x
            for x, p in zip(kept, params, strict=False)
        ]
        rest = iter(params[len(kept) :])
        types = [
            next(rest).type.substitute(copier.copy_of) if used else ZERO.type for used in self.uses
        ]
        given = matching(cx, None, args, self.takes, types, "argument of a linear map")
        given = [atom for atom, used in zip(given, self.uses, strict=True) if used]
        gives = self.gives.with_others(iter(parts[1]))
        return gives.build(cx, copier.inline(self.block, kept + given), as_numpy=True)


@dataclass(frozen=True)
class Vjp(Transformation):
    has_aux: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        primal = Primal(cx, parts[0], args, {}, range(len(args)), self.has_aux)
        primal.keep_nothing_from_meshes()
        results, pullback = primal.reverse()
        value, aux = primal.split(results)
        return value, self._linear_map(primal, results[: primal.count], pullback), *aux

    def _linear_map(self, primal: Primal, outputs: list[Atom], pullback: Block) -> Transformed:
        takes, uses = Tree(tuple, (primal.outputs,)), list(map(is_floating, outputs))
        pullback = primal.summing_once(outputs, pullback)
        return LinearMap.holding(primal.cx, pullback, takes, primal.inputs, uses)


class Linearize(Vjp):
    def _linear_map(self, primal: Primal, outputs: list[Atom], pullback: Block) -> Transformed:
        b = primal.cx.b
        push = None if primal.enters_a_mesh else transforms.transpose(b, pullback)
        with b.inside() as scope:
            # Transposing runs what is not linear, which on a mesh has to wait for the map's call.
            push = push or transforms.transpose(b, pullback)
            slopes = iter(
                passes.inline(b, push, params := [Var(param.type) for param in push.params])
            )
            results = primal.complete(outputs, slopes)
        uses = [True] * len(params)
        return LinearMap.holding(
            primal.cx, scope.finish(results, params), primal.inputs, primal.outputs, uses
        )
