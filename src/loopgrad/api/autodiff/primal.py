"""The function that a derivative is taken of, traced into a block that either mode can run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from ... import ops
from ...frontend import containers, linked
from ...frontend.containers import trees
from ...frontend.inputs.parameters import LONG_TAPE
from ...frontend.state import Trace, setting
from ...frontend.values import Value
from ...ir import Atom, Block
from ...library.frames.trees import all_opened
from ...transforms import autodiff
from ...transforms.autodiff import is_floating, with_floating
from ...transforms.sharding import replication
from ..parameters import Parameters
from ..staging import as_pair, stage
from ..static_leaves import is_function, may_hide_numbers, noun
from .limits import Derive, applied, with_limit

_ONLY_DECISIONS = (
    "An argument reaches the result only through decisions such as this one, so its derivative is"
    " 0. For a root that a search finds, use `lg.implicit` or one of SciPy's solvers. If 0 is"
    " what you want, pass the argument through `lg.stop_gradient`."
)


class ZeroDerivativeWarning(UserWarning):
    """An argument reaches the result only through decisions, which have no derivative."""


class Primal:
    """A function, traced with the arguments at `argnums` as the parameters of a block."""

    def __init__(
        self,
        cx: Trace,
        f: Value,
        args: Sequence[Value],
        kwargs: dict[str, Value],
        argnums: int | Sequence[int],
        has_aux: bool,
        takes_structures: bool = False,
    ) -> None:
        self.cx, self.has_aux, self._kept = cx, has_aux, containers.new_list(cx, ())
        positions = self._positions(argnums, len(args))
        chosen = tuple(args[i] for i in positions)
        parameters = Parameters(cx, chosen, isinstance(argnums, int), is_floating)
        self.inputs = parameters.slopes
        self._structures = [x for x in self.inputs.statics if linked.is_structure(cx, x)]
        if self._structures and not takes_structures:
            problem = "Only `grad` and `value_and_grad` take a derivative by linked objects."
            cx.reject(problem, "Pass their numbers as an array, and keep positions in the objects.")
        self._slopes = linked.Slopes(cx, self._structures)
        self.arguments = parameters.atoms + self._slopes.atoms
        self._require_floating(chosen, is_each_chosen=isinstance(argnums, tuple))

        def run(atoms: list[Atom]) -> Value:
            new = parameters.copies(atoms)
            given = dict(enumerate(args))
            copies = [new] if isinstance(argnums, int) else cx.unpack(new)
            given.update(zip(positions, copies, strict=True))
            call = partial(cx.call, f, *given.values(), **kwargs)
            return self._with_aux(self._slopes.call_with(atoms[len(parameters.atoms) :], call))

        earlier = cx.enclosing.derivatives_begun = cx.enclosing.derivatives_begun + 1
        with setting(cx.enclosing, derivative_depth=cx.enclosing.derivative_depth + 1):
            staged = self.staged = stage(cx, run, self.arguments, keeps_records=True)
        self.block = staged.block
        self.outputs, self.aux = staged.result.children
        self.count = len(self.outputs.leaves)
        self._warn_of_decisions(is_innermost=cx.enclosing.derivatives_begun == earlier)
        order = cx.enclosing.derivative_depth + 1
        poisoned = autodiff.with_poison(
            self.block, self.floating_outputs, order, cx.enclosing.decisions
        )
        # A rule may be transposed, so there the poison is left to the derivative that uses it.
        self._takes_limit = poisoned is not None and not cx.enclosing.in_linear_rule
        self.block = autodiff.with_probes(poisoned or self.block, order)
        # See Note [Long tapes]. Transposing a rule would save all that its checkpoints spare.
        is_too_long = LONG_TAPE in cx.strategy.provisions
        self.has_checkpoints = is_too_long and not cx.enclosing.in_linear_rule

    def _warn_of_decisions(self, is_innermost: bool) -> None:
        """The decisions in a derivative, such as the sign in that of `abs`, are no surprise."""
        cx, outputs = self.cx, self.block.results[: self.count]
        decision = autodiff.deciding_alone(
            self.block,
            outputs,
            lambda op: is_innermost or not cx.enclosing.decisions.isdisjoint(op.results),
        )
        if decision and decision.location:
            cx.log.notices.append((ZeroDerivativeWarning, _ONLY_DECISIONS, decision.location))

    def _positions(self, argnums: int | Sequence[int], count: int) -> list[int]:
        given = [argnums] if isinstance(argnums, int) else list(argnums)
        found = [i % count for i in given if -count <= i < count]
        if len(set(found)) < len(given):
            problem = f"`argnums={argnums}` does not fit the {count} positional arguments."
            self.cx.reject(problem, "Pass the arguments to differentiate by position.")
        return found

    def _require_floating(self, chosen: tuple[Value, ...], is_each_chosen: bool) -> None:
        """Integers alone are more likely a slip, such as `2` for `2.0`, than a wish for None."""
        forms = self.inputs.children if is_each_chosen else (self.inputs,)
        integers = (
            x
            for form in forms
            if not (form.leaves or self._structures)
            for x in form.find("integer")
        )
        found = [f"{x.keys[0]} values" for x in integers]
        others = (x for x in self.inputs.statics if not linked.is_structure(self.cx, x))
        found += [noun(x) for x in others if may_hide_numbers(x)]
        found += map(noun, filter(is_function, chosen))
        if found:
            self.cx.reject(
                "A derivative is taken by floating-point values, but this argument holds"
                f" {found[0]}.",
                "Pass floats (`2.0`, or `x.astype(float)`), alone or in arrays, tuples, lists,"
                " dicts or your own objects. Pass this as another argument.",
            )

    def _with_aux(self, result: Value) -> tuple[Value, ...]:
        if not self.has_aux:
            return all_opened(self.cx, result), None
        problem = "With `has_aux=True`, the function must return a pair."
        value, aux = as_pair(self.cx, result, problem, "Return `(value, aux)`.")
        if trees.holds_tables(self.cx, aux):  # It leaves as a change to an outer list does.
            containers.store(self.cx, self._kept, (aux,))
            return value, None
        return all_opened(self.cx, value), aux

    def gradient(self, atoms: Sequence[Atom]) -> Value:
        """In the form of the arguments."""
        cx, form = self.cx, self.inputs
        own = iter(self._slopes.gradient(atoms[len(form.leaves) :], self._structures))
        statics = (next(own) if linked.is_structure(cx, x) else x for x in form.statics)
        return form.with_statics(statics).build(cx, atoms, as_numpy=True)

    def split(self, results: Sequence[Atom]) -> tuple[Value, tuple[Value, ...]]:
        """The function's value, and its aux in a tuple of one or none."""
        value = self.outputs.build(self.cx, results[: self.count])
        aux = self.cx.usable(self.cx.load(self._kept)) or (
            self.aux.build(self.cx, results[self.count :]),
        )
        return value, aux * self.has_aux

    @property
    def floating_outputs(self) -> list[int]:
        return [i for i in range(self.count) if is_floating(self.block.results[i])]

    def derive(self, how: Derive) -> tuple[list[Atom], Block]:
        """Runs the function. Returns its results, and a linear map for `limits.applied`."""
        if self._takes_limit:
            results, linear = with_limit(self.cx.b, how, self.arguments, self.floating_outputs)
        else:
            results, linear = how(self.arguments)
        self.staged.apply_changes(self.cx.b, self.cx.heap, results)
        return results, linear

    def reverse(
        self, arguments: Sequence[Atom], has_checkpoints: bool = False
    ) -> tuple[list[Atom], Block]:
        block = self.block
        if has_checkpoints:
            block = autodiff.checkpoint_loops(self.cx.b, block, arguments)
        return autodiff.reverse(self.cx.b, block, arguments, block.params, self.floating_outputs)

    def pull(self, arguments: Sequence[Atom]) -> tuple[list[Atom], Block]:
        """With the pullback as users see it inside the named axes of the function's collectives."""
        results, pullback = self.reverse(arguments, self.has_checkpoints)
        in_scope = {x.axis for bindings in self.cx.enclosing.named_axes.values() for x in bindings}
        outputs = [results[i] for i in self.floating_outputs]
        for axis in ops.named_axes(self.block) if ops.communicates(self.block) else ():
            if axis in in_scope or axis in self.cx.enclosing.mesh_axes:
                replication.refuse_nonlinear_rules(self.block)
                replication.refuse_lopsided_rules(self.block, axis, sums_inputs=False)
                pullback = replication.summing_once(
                    self.cx.b, self.block, pullback, axis, arguments, outputs
                )
        return results, pullback

    @property
    def enters_a_mesh(self) -> bool:
        axes = ops.named_axes(self.block)
        return any(
            isinstance(x, ops.MeshAxis) and x not in self.cx.enclosing.mesh_axes for x in axes
        )

    def keep_nothing_from_meshes(self) -> None:
        """For a linear map, which may outlive the members that would hold what it saves."""
        cx, block = self.cx, self.block
        if not self.enters_a_mesh:
            return
        if not ops.is_repeatable(block):
            problem = "`vjp` and `linearize` run a `shard_map` twice, but this one calls the host."
            cx.reject(problem, "Use `grad`, or make the call outside.")
        with cx.b.inside() as scope:
            results = ops.call(cx.b, ops.CHECKPOINT, (), replace(block, params=()))
        self.block = scope.finish(results, block.params)

    def push(self, tangents: Sequence[Atom]) -> tuple[list[Atom], list[Atom]]:
        """The results, and a tangent for each output."""

        def how(arguments: Sequence[Atom]) -> tuple[list[Atom], Block]:
            results, slopes = self.forward(arguments, tangents)
            return results, Block((), (), tuple(slopes))

        results, linear = self.derive(how)
        return results, applied(self.cx, linear)

    def forward(
        self, arguments: Sequence[Atom], tangents: Sequence[Atom]
    ) -> tuple[list[Atom], list[Atom]]:
        b, given = self.cx.b, dict(zip(self.block.params, tangents, strict=True))
        results, slopes = autodiff.forward(b, self.block, arguments, given)
        return results, self.complete(results, (slope for slope in slopes if slope is not None))

    def complete(self, results: Sequence[Atom], slopes: Iterable[Atom]) -> list[Atom]:
        """A tangent for each output, from those of the floating ones. An integer's is zero."""
        filled = with_floating(results[: self.count], slopes)
        return [
            x if is_floating(x) or held_as == "structure" else ops.zeros(self.cx.b, x.type)
            for x, held_as in zip(filled, self.outputs.leaves, strict=True)
        ]

    def require_real(self, atoms: Sequence[Atom], what: str, rewrite: str) -> None:
        if any(atom.type.dtype.kind == "c" for atom in atoms):
            self.cx.reject(f"This derivative needs a real {what}, not a complex one.", rewrite)

    def require_floating_outputs(self) -> None:
        if len(self.floating_outputs) < self.count:
            problem = "The function's result holds integers or bools, which have no derivative."
            self.cx.reject(problem, "Return them as aux, with `has_aux=True`.")
