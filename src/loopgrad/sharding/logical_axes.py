"""`xmap` and `pmap`: named array axes, as a `shard_map` around a `vmap` for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..api.axes import axes_for, binding, specs_for
from ..api.staging import call_on_copies
from ..api.vmap import LaneMap
from ..dispatch import Function
from ..frontend import Transformation, containers
from ..frontend.arrays.conversion import is_sequence
from ..frontend.containers import trees
from ..frontend.containers.trees import Tree
from ..frontend.objects.subscripts import get_item
from ..frontend.state import Trace
from ..frontend.values import Container, Dict, Value, kind_of
from ..library.arguments import axis_argument
from ..ops import MeshAxis
from ..transforms.sharding.blocks import member_count
from .meshes import Mesh, P
from .regions import MeshRegion, Placed, whole_shape

# The name of each named axis of an array, by its position.
Names = dict[int, Any]
Named = tuple[Value, Names]

# Beyond this many threads in a compiled function, `pmap` gives each of its own several lanes.
_MOST_THREADS = 64


def xmap(
    f: Callable[..., Any],
    in_axes: Any,
    out_axes: Any,
    *,
    axis_resources: dict[Any, Any] | None = None,
    mesh: Mesh | None = None,
) -> Function:
    """`f` for each element along the named axes of the arguments, which it does not see.

    An array's axes are named as in `["batch", ...]` or `{1: "batch"}`, and `in_axes` and `out_axes`
    are each one of these or a tree of them. `axis_resources` gives, for some names, the axis or
    axes of the mesh that divide it. The rest are vectorised. Collectives take the arrays' names.
    """
    return Function(Xmap(), (f, in_axes, out_axes, axis_resources, mesh))


def pmap(
    f: Callable[..., Any],
    axis_name: Any = None,
    *,
    in_axes: Any = 0,
    out_axes: Any = 0,
    mesh: Mesh | None = None,
) -> Function:
    """As `vmap`, with the lanes divided among the members of `mesh`, or else each on a thread."""
    return Function(Pmap(), (f, axis_name, in_axes, out_axes, mesh))


class _NamedMap:
    """`resources` has, for each name in the arguments, the names of the mesh's axes for it."""

    def __init__(self, cx: Trace, f: Value, mesh: Value, resources: dict[Any, tuple]) -> None:
        self.cx, self.f, self.resources = cx, f, resources
        self.region = MeshRegion(cx, mesh, [name for names in resources.values() for name in names])
        self._outputs = trees.static(None)
        self._out_names: list[Names] = []

    def run(
        self,
        inputs: tuple[Tree, list[Named]],
        kwargs: dict[str, Value] | None,
        name_outputs: Callable[[Value], tuple[Tree, list[Named]]],
    ) -> Value:
        cx, (tree, leaves) = self.cx, inputs

        def innermost(values: list[Value]) -> tuple:
            result = call_on_copies(cx, self.f, tree, values, kwargs)
            self._outputs, found = name_outputs(result)
            self._out_names = [names for _, names in found]
            for name in (x for names in self._out_names for x in names.values()):
                if name not in self.resources:
                    cx.reject(f"No argument has an axis named {name!r}.", "Leave it out.")
            return tuple(x for x, _ in found)

        def on_blocks(blocks: list[Value]) -> list[Placed]:
            all_names = [names for _, names in leaves]
            values = [self._moved(x, own, True) for x, own in zip(blocks, all_names, strict=True)]
            results = self._over(list(self.resources), values, all_names, innermost)
            pairs = zip(results, self._out_names, strict=True)
            return [self._placed(self._moved(x, names, False), names) for x, names in pairs]

        results = self.region.run([self._placed(*leaf) for leaf in leaves], on_blocks)
        return self._outputs.unflatten(cx, results)

    def _placed(self, x: Value, names: Names) -> Placed:
        rank = len(whole_shape(self.cx, x))
        groups = {axis_argument(self.cx, i, rank): self.resources[n] for i, n in names.items()}
        return x, self.region.layout(P(*map(groups.get, range(rank))), rank)

    def _moved(self, x: Value, names: Names, is_to_front: bool) -> Value:
        """At the front, the named axes are in the order of `resources`."""
        places = tuple(sorted(names, key=lambda i: list(self.resources).index(names[i])))
        ends = (places, tuple(range(len(places))))
        return self.cx.call(np.moveaxis, x, *ends[:: 1 if is_to_front else -1]) if names else x

    def _over(
        self,
        pending: list[Any],
        values: list[Value],
        all_names: Sequence[Names],
        innermost: Callable[[list[Value]], tuple],
    ) -> tuple[Value, ...]:
        if not pending:
            return innermost(values)
        cx, (name, *rest) = self.cx, pending
        axes = self.region.layout(P(self.resources[name]), 1)[0]
        members = tuple(map(self.region.binding, axes))
        inner = partial(self._over, rest, all_names=all_names, innermost=innermost)

        def mapped(values: Sequence[Value], named: Sequence[Names]) -> list[tuple[Value, Any]]:
            pairs = zip(values, named, strict=True)
            return [(x, 0 if name in names.values() else None) for x, names in pairs]

        leaves = mapped(values, all_names)
        if not members or any(whole_shape(cx, x)[0] != 1 for x, axis in leaves if axis == 0):

            def place(result: Value) -> tuple[Tree, list[tuple[Value, Any]]]:
                results = cx.unpack(result)
                return trees.flat_tuple(len(results)), mapped(results, self._out_names)

            return tuple(cx.unpack(LaneMap(cx, leaves, name, members).run(inner, place)))
        # Each member has one lane, so its collectives are the mesh's own.
        with binding(cx.enclosing, {name: members}):
            results = inner([x if axis is None else get_item(cx, x, 0) for x, axis in leaves])
        stacked = mapped(results, self._out_names)
        return tuple(x if axis is None else cx.call(np.expand_dims, x, 0) for x, axis in stacked)


def _is_naming(cx: Trace, value: Value) -> bool:
    if isinstance(value, Dict):
        return all(type(key) is int for key in containers.fields(cx, value))
    if not is_sequence(value):
        return value is None
    items = cx.unpack(value)
    are_names = all(x is None or x is ... or isinstance(x, str) for x in items)
    return are_names and (kind_of(value) is list or ... in items)


def _names(cx: Trace, naming: Value) -> Names:
    if isinstance(naming, Dict):
        found = containers.fields(cx, naming)
    else:
        items = [] if naming is None else cx.unpack(naming)
        if ... in items[:-1]:
            cx.reject("`...` must come last among an array's axes.", 'Write `{-1: "name"}`.')
        found = {i: x for i, x in enumerate(items) if x is not None and x is not ...}
    if len(set(found.values())) < len(found):
        cx.reject("Two axes of one array have the same name.", "Give each its own.")
    return found


@dataclass(frozen=True)
class Xmap(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, in_axes, out_axes, axis_resources, mesh = parts

        def named(namings: Value, what: str, value: Value) -> tuple[Tree, list[Named]]:
            is_leaf, has_names = partial(_is_naming, cx), lambda x: bool(_names(cx, x))
            skips = what == "in_axes"
            tree, leaves = specs_for(cx, namings, value, what, is_leaf, skips, has_names)
            return tree, [(x, _names(cx, naming)) for x, naming in leaves]

        inputs = named(in_axes, "in_axes", args)
        resources: dict[Any, tuple] = {x: () for _, names in inputs[1] for x in names.values()}
        if not isinstance(axis_resources, Container | None):
            cx.reject("`axis_resources` must be a dict.", 'Write `{"batch": "x"}`.')
        given = {} if axis_resources is None else containers.fields(cx, axis_resources)
        for name, group in given.items():
            if name not in resources or mesh is None:
                problem = f"`axis_resources` has {name!r}, but no `mesh` or no argument has it."
                cx.reject(problem, "Name that axis in `in_axes`, and give `mesh=`.")
            resources[name] = tuple(cx.unpack(group)) if is_sequence(group) else (group,)
        used = [axis for group in resources.values() for axis in group]
        if len(set(used)) < len(used):
            problem = "`axis_resources` uses an axis of the mesh twice."
            cx.reject(problem, "Give each name its own, or leave one to be vectorised.")
        return _NamedMap(cx, f, Mesh({}) if mesh is None else mesh, resources).run(
            inputs, kwargs, partial(named, out_axes, "out_axes")
        )


@dataclass(frozen=True)
class Pmap(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, axis_name, in_axes, out_axes, mesh = parts
        name = cx.constant(axis_name, "An axis's name")

        def named(axes: Value, what: str, value: Value) -> tuple[Tree, list[Named]]:
            tree, leaves = axes_for(cx, axes, value, what, what == "in_axes", gathers=False)
            return tree, [(x, {} if axis is None else {axis: name}) for x, axis in leaves]

        inputs = named((in_axes, 0), "in_axes", (args, containers.new(cx, dict, kwargs)))
        shapes = [(whole_shape(cx, x), axis) for x, names in inputs[1] for axis in names]
        if not shapes:
            cx.reject("`pmap` has no array to map over.", "Give an argument an axis.")
        if mesh is None:
            shape, axis = shapes[0]
            count = cx.constant(shape[axis_argument(cx, axis, len(shape))], "`pmap`'s length")
            mesh = _threads_for(cx, name, count)
        return _NamedMap(cx, f, mesh, {name: getattr(mesh, "axis_names", ())}).run(
            inputs, None, partial(named, out_axes, "out_axes")
        )


@dataclass(frozen=True, repr=False)
class _Threads:
    """The name of a `pmap`'s own axis. Those at one depth share their threads."""

    name: Any = field(compare=False)
    depth: int

    def __repr__(self) -> str:
        return repr(self.name)


# A compiled function has a thread for each combination of the members of all of its axes.
_AXES_SO_FAR: WeakKeyDictionary[Trace, dict[MeshAxis, None]] = WeakKeyDictionary()


def _threads_for(cx: Trace, name: Any, lanes: int) -> Mesh:
    """The most threads that divide the lanes, among those that there are or that may be added."""
    taken, own = _AXES_SO_FAR.setdefault(cx, {}), _Threads(name, len(cx.enclosing.mesh_axes))
    spare = _MOST_THREADS // member_count(list({*taken, *cx.enclosing.mesh_axes}))
    counts = [1, *range(2, spare + 1), *(axis.size for axis in taken if axis.name == own)]
    mesh = Mesh({own: max(n for n in counts if max(lanes, 1) % n == 0)})
    taken.update(dict.fromkeys(mesh.axes))
    return mesh
