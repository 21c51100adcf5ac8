"""`pjit`: a function written for whole arrays, run on blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import passes
from ..api.axes import specs_for
from ..api.staging import call_on_copies, stage
from ..dispatch import Function
from ..frontend import Transformation
from ..frontend.arrays import arenas, memory
from ..frontend.arrays.conversion import as_atom, dtype_of
from ..frontend.containers.trees import Tree
from ..frontend.outputs.results import changed_places
from ..frontend.state import Raised, Trace
from ..frontend.values import Array, Value, is_divided
from ..ir import Atom, Size, Type, Var
from ..transforms.sharding import Partitioner, blocks
from .manual import is_spec
from .meshes import Mesh, P
from .regions import MeshRegion, Placed, fields_of, whole_shape

_WRITES_OUTSIDE = (
    "Under `pjit`, a function writes to its argument or to something outside.",
    "Write to a `.copy()`, and return it.",
)


def pjit(
    f: Callable[..., Any], *, mesh: Mesh, in_specs: Any = None, out_specs: Any = None
) -> Function:
    """`f`, with its arrays divided over the mesh, and with the collectives that this takes.

    The specs are as for `shard_map`. Where one is None, a `ShardedArray` keeps its own spec,
    another argument is replicated, and a result is left as it falls. `explain` lists each gather.
    """
    return Function(Pjit(), (f, mesh, in_specs, out_specs))


@dataclass(frozen=True)
class Pjit(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        f, mesh, in_specs, out_specs = parts
        region = MeshRegion(cx, mesh)
        region.calls_host_once = True
        inputs, leaves = specs_for(cx, in_specs, args, "in_specs", is_spec, False)
        arrays = [_placed(region, x, spec) for x, spec in leaves if _is_array(x)]
        params = [_stand_in(cx, *pair) for pair in arrays]
        # The form of the result and its leaves with their specs, unless the function raises.
        outputs: list[tuple[Tree, list[tuple[Value, Value]]]] = []

        def run(atoms: list[Atom]) -> Value:
            wholes = [
                memory.new_array(cx, atom, memory.has_c_order(x))
                for atom, (x, _) in zip(atoms, arrays, strict=True)
            ]
            before, rest = dict(cx.heap), iter(wholes)
            values = [next(rest) if _is_array(x) else x for x, _ in leaves]
            try:
                with arenas.own_arrays_only(cx, " ".join(_WRITES_OUTSIDE)):
                    result = call_on_copies(cx, f, inputs, values, kwargs)
            except Raised:
                return ()  # The block ends in the check that raises.
            changed = changed_places(cx.inputs, cx.heap, before)
            if not all(arenas.has_only_moved(x, cx.heap[x]) for x in changed):
                cx.reject(*_WRITES_OUTSIDE)
            outputs.append(specs_for(cx, out_specs, result, "out_specs", is_spec, False))
            return tuple(x for x, _ in outputs[0][1])

        staged = stage(cx, run, (), params)
        block = staged.block if cx.enclosing.derivative_depth else passes.expand_calls(staged.block)
        block = passes.simplify(block)

        def call(blocks: list[Value]) -> list[Placed]:
            partitioner = Partitioner(cx.b)
            given = [(as_atom(cx, x), own) for x, (_, own) in zip(blocks, arrays, strict=True)]
            partitioner.run(block, given)
            if not outputs:
                raise Raised
            found = []
            for x, (_, spec) in zip(block.results, outputs[0][1], strict=True):
                layout = partitioner.layout(x) if spec is None else region.layout(spec, x.type.rank)
                region.require_divisible(partitioner.shape(x), layout)
                own = partitioner.block(x, layout, "`out_specs`")
                found.append((memory.result(cx, own), layout))
            return found

        results = region.run(arrays, call)
        return outputs[0][0].unflatten(cx, results)


def _is_array(x: Value) -> bool:
    return isinstance(x, Array) or is_divided(x)


def _placed(region: MeshRegion, x: Value, spec: Value) -> Placed:
    if spec is None and is_divided(x):
        _, mesh, own = fields_of(region.cx, x)
        spec = own if mesh == region.mesh else None
    return x, region.layout(spec or P(), len(whole_shape(region.cx, x)))


def _stand_in(cx: Trace, x: Value, layout: blocks.Layout) -> Var:
    """For the whole array. Its divided lengths are constants."""
    pairs = zip(whole_shape(cx, x), layout, strict=True)
    shape = (
        Size(cx.constant(n, "Under `pjit`, a divided length")) if axes else n for n, axes in pairs
    )
    return Var(Type(dtype_of(cx, fields_of(cx, x)[0] if is_divided(x) else x), tuple(shape)))
