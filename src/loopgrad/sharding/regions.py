"""A region that the members of a mesh each run on their own blocks: the core of every map here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import ops, passes
from ..api.axes import Binding
from ..api.staging import writing_nothing_shared
from ..frontend import containers
from ..frontend.arrays import memory
from ..frontend.arrays.conversion import as_atom
from ..frontend.state import Raised, Trace, setting
from ..frontend.values import Array, Cell, Container, Value, is_divided, kind_of
from ..ir import Atom, Block, Shape, Size, Type, Var, variables
from ..ops import MeshAxis, Over
from ..transforms.autodiff import is_floating
from ..transforms.batching.divergence import Divergence
from ..transforms.sharding import blocks, replication
from ..transforms.sharding.blocks import Layout
from .meshes import Mesh, P, indivisible, spec_of

# A value, and how the whole that it is a block of is divided.
Placed = tuple[Value, Layout]


class _Argument(NamedTuple):
    """A member's block of an argument, in a cell of its own."""

    cell: Cell
    block: Atom
    source: Array
    layout: Layout
    is_part: bool


def fields_of(cx: Trace, sharded: Value) -> tuple[Array, Mesh, P]:
    assert isinstance(sharded, Container)
    local, mesh, spec = map(containers.fields(cx, sharded).get, ("local", "mesh", "spec"))
    assert isinstance(local, Array) and isinstance(mesh, Mesh) and isinstance(spec, P)
    return local, mesh, spec


def whole_shape(cx: Trace, x: Value) -> Shape:
    if not is_divided(x):
        return x.shape if isinstance(x, Array) else ()
    local, mesh, spec = fields_of(cx, x)
    pairs = zip(local.shape, mesh.layout(spec, len(local.shape)), strict=True)
    return tuple(n if mesh.comm is None else n * blocks.member_count(axes) for n, axes in pairs)


class MeshRegion:
    """It binds those of the mesh's `axes` that no enclosing region has."""

    # Whether a host call is made for all members, and not by each.
    calls_host_once = False
    # Whether the results are whole arrays, even if a ShardedArray came in.
    gathers = False

    def __init__(self, cx: Trace, mesh: Value, names: Sequence[Any] | None = None) -> None:
        if not isinstance(mesh, Mesh):
            cx.reject("`mesh` must be a `Mesh`.", 'Give one such as `lg.Mesh({"x": 2})`.')
        self.cx, self.mesh = cx, mesh
        if unknown := [name for name in names or () if name not in mesh.axis_names]:
            cx.fail(ValueError, f"{unknown[0]!r} is no axis of {mesh}")
        chosen = [axis for axis in mesh.axes if names is None or axis.name in names]
        self.axes = [axis for axis in chosen if axis not in cx.enclosing.mesh_axes]
        for inner, outer in ((x, y) for x in self.axes for y in cx.enclosing.mesh_axes):
            if inner.ranks and outer.ranks and inner.ranks not in outer.ranks.siblings:
                problem = "Two different meshes of ranks are nested."
                self.cx.reject(problem, "Use two axes of one mesh.")
        # The class of the ShardedArrays that came in, if any did.
        self._kind: type | None = None
        # What stands in the body for each rank's own part, with the part and its layout.
        self._parts: dict[Var, tuple[Atom, Layout]] = {}
        self._arguments: list[_Argument] = []
        # The contents of each ShardedArray's field, read before the body.
        self._outer: dict[Array, Atom] = {}
        self._result_count = 0
        # The whole copies of those that came in divided in another way.
        self._gathered: list[Value] = []

    def layout(self, spec: Value, rank: int) -> Layout:
        layout = self.cx.run_now(self.mesh.layout, spec, rank)
        for axis in (axis for axes in layout for axis in axes if axis not in self.axes):
            problem = f"{spec} divides an array along {axis}, which "
            if axis not in self.cx.enclosing.mesh_axes:
                self.cx.reject(f"{problem}is not in `axis_names`.", "Add it there.")
            problem += "an enclosing map has divided."
            self.cx.reject(problem, "Leave it out of the enclosing map's `axis_names`.")
        return layout

    def require_divisible(self, shape: Shape, layout: Layout) -> None:
        for along, (length, axes) in enumerate(zip(shape, layout, strict=True)):
            if axes:
                rest = ops.Term(self.cx.b, length).remainder(blocks.member_count(axes))
                self.cx.require(rest.equal(0).atom, ValueError, indivisible(along, axes), length)

    def binding(self, axis: MeshAxis) -> Binding:
        return Binding(axis, Size(axis.size), ops.member(self.cx.b, axis))

    def run(
        self, inputs: Sequence[Placed], call: Callable[[list[Value]], Sequence[Placed]]
    ) -> list[Value]:
        """`call` gets this member's blocks of the inputs, and gives its blocks of the outputs."""
        cx, b = self.cx, self.cx.b
        inputs = [(self._on_this_mesh(x, layout), layout) for x, layout in inputs]
        parts = (fields_of(cx, x)[0] for x, _ in inputs if is_divided(x))
        self._outer = {array: memory.read(cx, array) for array in parts}
        problem = "A member of a mesh writes to something that is not its argument."
        rewrite = "Pass it in, write to a copy, or return the value."
        try:
            with (
                setting(cx.enclosing, mesh_axes=(*cx.enclosing.mesh_axes, *self.axes)),
                writing_nothing_shared(cx, problem, rewrite),
                b.inside() as scope,
            ):
                scope.is_mesh_region = True
                outputs = list(call([self._block_of(*pair) for pair in inputs]))
                written = [own for own in self._arguments if cx.heap[own.cell] is not own.block]
                atoms = [as_atom(cx, x) for x, _ in outputs]
                atoms += [memory.contents(cx, own.cell) for own in written]
        except Raised:
            self._inline(scope.finish(()), [])
            cx.fail(RuntimeError, "the members of a mesh all raised")
        if any(own.source in self._gathered for own in written):
            problem = "A ShardedArray is written to, but it is not divided as its spec here says."
            self.cx.reject(problem, "Give it the array's own mesh and spec, or write to a copy.")
        self._result_count = len(outputs)
        layouts = [layout for _, layout in outputs] + [own.layout for own in written]
        blocks = self._inline(scope.finish(atoms), layouts)
        for own, block in zip(written, blocks[len(outputs) :], strict=True):
            new = self._leaving(block, own.layout, own.is_part)
            memory.write(cx, own.source, ops.relabel(b, new, own.source.shape))
        return [self._result(*pair) for pair in zip(blocks, layouts[: len(outputs)], strict=False)]

    # Going in.

    def _on_this_mesh(self, x: Value, layout: Layout) -> Value:
        """An array that is divided in another way is gathered first."""
        if not is_divided(x):
            return x
        _, mesh, spec = fields_of(self.cx, x)
        if self.cx.enclosing.mesh_axes:
            problem = "A ShardedArray is used inside a map over a mesh, but is not its argument."
            self.cx.reject(problem, "Pass it to the outermost map, with a spec.")
        self._kind = kind_of(x)
        if mesh == self.mesh and spec == spec_of(layout):
            return x
        self._gathered.append(self.cx.call(self.cx.attribute(x, "__array__")))
        return self._gathered[-1]

    def _block_of(self, x: Value, layout: Layout) -> Value:
        cx, b = self.cx, self.cx.b
        array = fields_of(cx, x)[0] if is_divided(x) else x
        if not isinstance(array, Array):
            return x
        is_part = is_divided(x) and self.mesh.comm is not None
        if is_part:
            stand_in = Var(Type(array.dtype, array.shape))
            self._parts[stand_in] = self._outer[array], layout
            block = self._own_part(stand_in.atom, layout)
        else:
            self.require_divisible(array.shape, layout)
            block = blocks.own_block(b, memory.read(cx, array), layout)
        own = memory.new_array(cx, block)
        memory.overlap(own.cell, array.cell)
        self._arguments.append(_Argument(own.cell, block, array, layout, is_part))
        return own

    def _own_part(self, x: Atom, layout: Layout) -> Atom:
        for axis in (axis for axes in layout for axis in axes):
            x = self.cx.b.emit(ops.OWN_PART, (x,), Over(axis))
        return x

    # The body.

    def _inline(self, body: Block, layouts: Sequence[Layout]) -> list[Atom]:
        if not self.calls_host_once:
            body = replication.with_own_host_calls(body, self.axes)
        for axis in self.axes:
            body = replication.resolve_replication(body, axis)
            self._refuse_false_claims(Divergence(body, axis), layouts)
            body = replication.with_whole_cotangents(body, axis)
        return passes.Copier(self.cx.b, self._entering(body)).inline(body)

    def _refuse_false_claims(self, divergence: Divergence, layouts: Sequence[Layout]) -> None:
        axis = divergence.axis
        for number, (x, layout) in enumerate(zip(divergence.body.results, layouts, strict=True)):
            is_unsafe = divergence.varies(x) and not any(axis in axes for axes in layout)
            if not (is_unsafe or divergence.varies(*x.type.shape)):
                continue
            source = next((var.op for var in variables(x) if var.op and var.op.location), None)
            self.cx.b.location = source.location if source else self.cx.b.location
            is_result = number < self._result_count
            title = f"Result {number}" if is_result else "An argument that is written"
            if not is_unsafe:
                problem = f"{title} may have another shape for each member along {axis}."
                self.cx.reject(problem, "Pad it.")
            self.cx.reject(
                f"{title} may differ between the members along {axis}, but its spec"
                f" {spec_of(layout)} says that it is replicated there.",
                f"Combine it over {axis}, as with `psum`, or name {axis} in the spec.",
            )

    def _entering(self, body: Block) -> dict[Var, Atom]:
        """What the body takes from outside. See Note [Cotangents of replicated values]."""
        copies = {}
        for var in body.free:
            x, layout = self._parts.get(var, (var.atom, ()))
            for axis in self.axes if is_floating(x) else ():
                if not any(axis in axes for axes in layout):
                    x = self.cx.b.emit(ops.ENTER, (x,), Over(axis))
            copies[var] = x
        return copies

    # Coming out.

    def _leaving(self, x: Atom, layout: Layout, is_part: bool) -> Atom:
        b = self.cx.b
        if is_part:
            x = self._own_part(x, layout)
        else:
            x = blocks.all_blocks(b, x, layout, "a result's blocks")
        for axis in self.axes if is_floating(x) else ():
            if not (is_part and any(axis in axes for axes in layout)):
                x = b.emit(ops.LEAVE, (x,), Over(axis))
        return x

    def _result(self, block: Atom, layout: Layout) -> Value:
        is_sharded = self._kind is not None and any(layout) and not self.gathers
        is_part = is_sharded and self.mesh.comm is not None
        x = memory.result(self.cx, self._leaving(block, layout, is_part))
        if self._kind is None or not is_sharded:
            return x
        fields = {"local": x, "mesh": self.mesh, "spec": spec_of(layout)}
        return containers.new(self.cx, self._kind, fields)
