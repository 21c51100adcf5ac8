"""`shard_map`: a function written for one member's blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..api.axes import binding, specs_for
from ..api.staging import call_on_copies
from ..dispatch import Function
from ..frontend import Transformation
from ..frontend.containers.trees import Tree
from ..frontend.state import Trace
from ..frontend.values import Value
from .meshes import Mesh, P
from .regions import MeshRegion, Placed, whole_shape


def shard_map(
    f: Callable[..., Any],
    *,
    mesh: Mesh,
    in_specs: Any,
    out_specs: Any,
    axis_names: Iterable[Any] = (),
) -> Function:
    """Each member of the mesh runs `f` on its blocks of the arguments, and the results are joined.

    `in_specs` and `out_specs` are each a `P`, or a tree of them. None passes a value on as it is.
    Keyword arguments are replicated. Inside `f`, the mesh's axes have their names for collectives.
    A divided result is a `ShardedArray` if an argument is one, and else a whole array.
    With `axis_names`, it takes only those axes, and leaves the rest to the maps that `f` calls.
    """
    return Function(ShardMap(), (f, mesh, in_specs, out_specs, tuple(axis_names)))


def is_spec(value: Value) -> bool:
    return value is None or isinstance(value, P)


def _divides(spec: Value) -> bool:
    return isinstance(spec, P) and bool(spec.groups)


def placed(region: MeshRegion, specs: Value, value: Value, what: str) -> tuple[Tree, list[Placed]]:
    cx = region.cx
    tree, leaves = specs_for(cx, specs, value, what, is_spec, what == "in_specs", _divides)
    return tree, [(x, region.layout(spec or P(), len(whole_shape(cx, x)))) for x, spec in leaves]


@dataclass(frozen=True)
class ShardMap(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, mesh, in_specs, out_specs, axis_names = parts
        region, forms = MeshRegion(cx, mesh, cx.constant(axis_names, "`axis_names`") or None), []
        inputs, leaves = placed(region, in_specs, args, "in_specs")

        def call(blocks: list[Value]) -> list[Placed]:
            with binding(
                cx.enclosing, {axis.name: (region.binding(axis),) for axis in region.axes}
            ):
                result = call_on_copies(cx, f, inputs, blocks, kwargs)
            outputs, found = placed(region, out_specs, result, "out_specs")
            forms.append(outputs)
            return found

        results = region.run(leaves, call)
        return forms[0].unflatten(cx, results)
