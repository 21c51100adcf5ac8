"""What each derivative transformation does to the function that it is given, as that is traced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from . import ops, passes, transforms
from .frontend import Transformation, Transformed, memory, trees
from .frontend.conversion import conform, list_items
from .frontend.trace import Trace
from .frontend.trees import Tree
from .frontend.values import External, Value, kind_of
from .ir import ZERO, Atom, Block, Size, Type, Var, constant
from .staging import at_depth, matching, reject, stage
from .transforms import is_floating, replication


class Problem:
    """A function, traced with the arguments at `argnums` as the parameters of a block."""

    def __init__(
        self,
        cx: Trace,
        f: Value,
        args: Sequence[Value],
        kwargs: dict[str, Value],
        argnums: int | Sequence[int],
        has_aux: bool,
    ) -> None:
        self.cx, self.f, self.has_aux = cx, f, has_aux
        positions = self._positions(argnums, len(args))
        chosen = tuple(args[i] for i in positions)
        self.inputs, self.arguments = trees.flatten(
            cx, chosen[0] if isinstance(argnums, int) else chosen, with_structure=False
        )
        self._require_floating()

        def run(atoms: list[Atom]) -> Value:
            new = self.inputs.build(cx, atoms)
            # The function gets copies, so a write to one is an error if the original is read too.
            for copy, original in zip(trees.arrays(cx, new), trees.arrays(cx, chosen), strict=True):
                if copy is not original:
                    memory.overlap(copy.cell, original.cell)
            given = dict(enumerate(args)) | dict(
                zip(positions, (new,) if isinstance(argnums, int) else new, strict=True)
            )
            return self._with_aux(cx.call(f, *given.values(), **kwargs))

        with at_depth(cx, cx.derivative_depth + 1):
            staged = self.staged = stage(cx, run, self.arguments, keeps_records=True)
        self.block = staged.block
        self.outputs, self.aux = staged.result.children
        self.count = len(list(self.outputs.ends("leaf")))

    def _positions(self, argnums: int | Sequence[int], count: int) -> list[int]:
        given = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-count <= i < count for i in given) or len({i % count for i in given}) < len(
            given
        ):
            problem = f"`argnums={argnums}` does not fit the {count} positional arguments."
            reject(self.cx, self.f, problem, "Pass the arguments to differentiate by position.")
        return [i % count for i in given]

    def _require_floating(self) -> None:
        found = [f"{x.type.dtype} values" for x in self.arguments if not is_floating(x)]
        found += [
            f"a {kind_of(x).__name__}"
            for x in self.inputs.ends("other")
            if isinstance(x, External) and not callable(x.sample)
        ]
        if found:
            reject(
                self.cx,
                self.f,
                "A derivative is taken by floating-point values, but this argument holds"
                f" {found[0]}.",
                "Pass floats (`2.0`, or `x.astype(float)`) in arrays, tuples, lists, dicts"
                " or dataclasses."
                " Pass integers as another argument.",
            )

    def _with_aux(self, result: Value) -> tuple[Value, Value]:
        if not self.has_aux:
            return result, None
        if not issubclass(kind_of(result), tuple | list) or len(list_items(self.cx, result)) != 2:
            reject(
                self.cx,
                self.f,
                "With `has_aux=True`, the function must return a pair.",
                "Return `(value, aux)`.",
            )
        return tuple(list_items(self.cx, result))

    def split(self, results: Sequence[Atom]) -> tuple[Value, tuple[Value, ...]]:
        """The function's value, and its aux in a tuple of one or none."""
        value = self.outputs.build(self.cx, results[: self.count])
        return value, (self.aux.build(self.cx, results[self.count :]),) * self.has_aux

    @property
    def floating_outputs(self) -> list[int]:
        return [i for i in range(self.count) if is_floating(self.block.results[i])]

    def reverse(self) -> tuple[list[Atom], Block]:
        block = self.block
        results, pullback = transforms.reverse(
            self.cx.b, block, self.arguments, block.params, self.floating_outputs
        )
        self.staged.apply_changes(self.cx, results)
        return results, pullback

    def summing_once(self, results: Sequence[Atom], pullback: Block) -> Block:
        """The pullback as users see it inside the named axes that the function meets over."""
        in_scope = {x.axis for bindings in self.cx.named_axes.values() for x in bindings}
        outputs = [results[i] for i in self.floating_outputs]
        for axis in ops.named_axes(self.block) if ops.communicates(self.block) else ():
            if axis in in_scope or axis in self.cx.mesh_axes:
                replication.refuse_nonlinear_rules(self.block)
                replication.refuse_lopsided_rules(self.block, axis, sums_inputs=False)
                pullback = replication.summing_once(
                    self.cx.b, self.block, pullback, axis, self.arguments, outputs
                )
        return pullback

    @property
    def enters_a_mesh(self) -> bool:
        axes = ops.named_axes(self.block)
        return any(isinstance(x, ops.MeshAxis) and x not in self.cx.mesh_axes for x in axes)

    def keep_nothing_from_meshes(self) -> None:
        """For a linear map, which may outlive the members that would hold what it saves."""
        cx, block = self.cx, self.block
        if not self.enters_a_mesh:
            return
        if not ops.is_repeatable(block):
            problem = "`vjp` and `linearize` run a `shard_map` twice, but this one calls the host."
            reject(cx, self.f, problem, "Use `grad`, or make the call outside.")
        with cx.b.inside() as scope:
            results = ops.call(cx.b, ops.CHECKPOINT, (), replace(block, params=()))
        self.block = scope.finish(results, block.params)

    def forward(self, tangents: Sequence[Atom]) -> tuple[list[Atom], list[Atom]]:
        """The results, and a tangent for each output."""
        b, given = self.cx.b, dict(zip(self.block.params, tangents, strict=True))
        results, slopes = transforms.forward(b, self.block, self.arguments, given)
        return results, self.complete(results, (slope for slope in slopes if slope is not None))

    def complete(self, results: Sequence[Atom], slopes: Iterator[Atom]) -> list[Atom]:
        """A tangent for each output, from those of the floating ones. An integer's is zero."""
        return [
            next(slopes)
            if is_floating(x)
            else x
            if held_as == "structure"
            else ops.zeros(self.cx.b, x.type)
            for x, held_as in zip(results, self.outputs.ends("leaf"), strict=False)
        ]

    def require_real(self, atoms: Sequence[Atom], what: str, rewrite: str) -> None:
        if any(atom.type.dtype.kind == "c" for atom in atoms):
            reject(
                self.cx, self.f, f"This derivative needs a real {what}, not a complex one.", rewrite
            )

    def require_floating_outputs(self) -> None:
        if len(self.floating_outputs) < self.count:
            problem = "The function's result holds integers or bools, which have no derivative."
            reject(self.cx, self.f, problem, "Return them as aux, with `has_aux=True`.")


@dataclass(frozen=True)
class _ByArgnums(Transformation):
    argnums: int | Sequence[int]
    has_aux: bool

    def __post_init__(self) -> None:
        if not isinstance(self.argnums, int):
            object.__setattr__(self, "argnums", tuple(self.argnums))


@dataclass(frozen=True)
class Gradient(_ByArgnums):
    checkpoint: bool
    with_value: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        problem = Problem(cx, parts[0], args, kwargs, self.argnums, self.has_aux)
        output = problem.block.results[0] if problem.outputs.kind == "leaf" else None
        if output is None or output.type.shape:
            found = f"an array of shape {output.type.shape}" if output else str(problem.outputs)
            reject(
                cx,
                parts[0],
                f"A gradient needs a scalar result, but this function returns {found}.",
                "Sum the result, use `jacrev` or `vjp`, or pass `has_aux=True`.",
            )
        problem.require_real([output], "result", "Return its `.real` or `abs`, or use `vjp`.")
        if output != ZERO:  # `total = 0`, after a loop of no trips
            problem.require_floating_outputs()
        if self.checkpoint:
            problem.block = transforms.checkpoint_loops(passes.simplify(problem.block))
        results, pullback = problem.reverse()
        pullback = problem.summing_once(results, pullback)
        seeds = [constant(1, seed.type.dtype) for seed in pullback.params]
        gradient = problem.inputs.build(cx, passes.inline(cx.b, pullback, seeds), as_numpy=True)
        value, aux = problem.split(results)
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
        problem = Problem(cx, parts[0], primals, {}, range(len(primals)), self.has_aux)
        types = [x.type for x in problem.arguments]
        results, slopes = problem.forward(
            matching(cx, parts[0], args[1], problem.inputs, types, "tangent")
        )
        problem.staged.apply_changes(cx, results)
        value, aux = problem.split(results)
        return value, problem.outputs.build(cx, slopes, as_numpy=True), *aux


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
        problem = Problem(cx, parts[0], args, {}, range(len(args)), self.has_aux)
        problem.keep_nothing_from_meshes()
        results, pullback = problem.reverse()
        value, aux = problem.split(results)
        return value, self._linear_map(problem, results[: problem.count], pullback), *aux

    def _linear_map(self, problem: Problem, outputs: list[Atom], pullback: Block) -> Transformed:
        takes, uses = Tree(tuple, (problem.outputs,)), list(map(is_floating, outputs))
        pullback = problem.summing_once(outputs, pullback)
        return LinearMap.holding(problem.cx, pullback, takes, problem.inputs, uses)


class Linearize(Vjp):
    def _linear_map(self, problem: Problem, outputs: list[Atom], pullback: Block) -> Transformed:
        b = problem.cx.b
        push = None if problem.enters_a_mesh else transforms.transpose(b, pullback)
        with b.inside() as scope:
            # Transposing runs what is not linear, which on a mesh has to wait for the map's call.
            push = push or transforms.transpose(b, pullback)
            slopes = iter(
                passes.inline(b, push, params := [Var(param.type) for param in push.params])
            )
            results = problem.complete(outputs, slopes)
        uses = [True] * len(params)
        return LinearMap.holding(
            problem.cx, scope.finish(results, params), problem.inputs, problem.outputs, uses
        )


@dataclass(frozen=True)
class Jacobian(_ByArgnums):
    by_rows: bool

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        b, problem = cx.b, Problem(cx, parts[0], args, kwargs, self.argnums, self.has_aux)
        problem.require_floating_outputs()
        if problem.inputs.is_divided or problem.outputs.is_divided:
            rewrite = "Gather it with `np.asarray`, or use `jvp` or `vjp`."
            reject(cx, parts[0], "A Jacobian's arguments and results must be whole.", rewrite)
        linear = None
        if self.by_rows or not ops.is_repeatable(problem.block):
            results, linear = problem.reverse()
            linear = (
                problem.summing_once(results, linear)
                if self.by_rows
                else transforms.transpose(b, linear)
            )
        else:
            results = passes.inline(b, problem.block, problem.arguments)
            problem.staged.apply_changes(cx, results)
        inputs, outputs = problem.arguments, results[: problem.count]
        seeded, reached = (outputs, inputs) if self.by_rows else (inputs, outputs)
        what, other = ("result", "jacfwd") if self.by_rows else ("argument", "jacrev")
        problem.require_real(seeded, what, f"Use `{other}`, or two real arrays for the parts.")
        # One lane for each element of each seeded leaf, in order.
        spans, total = [], ZERO
        for leaf in seeded:
            spans.append(ops.Span(total, ops.times(b, *leaf.type.shape)))
            total += spans[-1].length
        lane = ops.counter(total, "lane")
        with b.inside() as scope:
            units = [
                _unit(cx, x.type, s.length, lane.size - s.start)
                for x, s in zip(seeded, spans, strict=True)
            ]
            found = passes.inline(b, linear, units) if linear else problem.forward(units)[1]
            changed = "the result's shape changed between the runs that make up a Jacobian"
            found = [
                conform(cx, x, like.type.shape, changed)
                for x, like in zip(found, reached, strict=True)
            ]
        stacks = ops.map_lanes(b, total, scope.finish(found, (lane,)))

        def entry(output: int, input: int) -> Atom:
            own, other = (output, input) if self.by_rows else (input, output)
            first, second = seeded[own].type.shape, reached[other].type.shape
            rows = ops.read(b, stacks[other], (spans[own], *ops.whole(second)))
            if not self.by_rows:
                rows = ops.transpose(b, rows, [*range(1, len(second) + 1), 0])
            return ops.reshape(b, rows, first + second if self.by_rows else second + first)

        rows = [
            problem.inputs.build(cx, [entry(o, i) for i in range(len(inputs))], as_numpy=True)
            for o in range(len(outputs))
        ]
        jacobian, aux = problem.outputs.graft(cx, rows), problem.split(results)[1]
        return (jacobian, *aux) if aux else jacobian


def _unit(cx: Trace, type: Type, count: Size, position: Size) -> Atom:
    """Zeros, but for a one at this position in C order, if it is in range."""
    is_here = ops.apply(cx.b, "equal", ops.iota(cx.b, count), position)
    return ops.reshape(cx.b, ops.cast(cx.b, is_here, type.dtype), type.shape)
