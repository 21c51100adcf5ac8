"""`ShardedArray`: an array of which each rank holds only its own block."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..dispatch import Function
from ..frontend import Transformation
from ..frontend.inputs.array_likes import plain_array
from ..frontend.registry import intrinsic, intrinsic_property, written_in_numpy
from ..frontend.state import Trace
from ..frontend.values import Value, scalar
from ..transforms.sharding.blocks import member_count
from .meshes import Mesh, P
from .regions import MeshRegion, fields_of, whole_shape
from .whole_arrays import pjit


@dataclass(frozen=True, eq=False)
class ShardedArray:
    """`local` is what this process holds: a rank's own block, or for threads, the whole array.

    Operators, `.T`, `.astype` and `.copy` keep it divided. Reductions such as `.sum` work on the
    blocks, and give whole results. `np.asarray`, and so other NumPy functions, gather it. On a mesh
    of ranks, every rank must take part in making one and in each of those.
    """

    local: np.ndarray
    mesh: Mesh
    spec: P

    # For the frontend, and for NumPy, which then leaves `array + sharded` to this class.
    IS_DIVIDED: ClassVar = True
    __array_priority__: ClassVar = 100

    def __post_init__(self) -> None:
        if not isinstance(self.mesh, Mesh):
            raise TypeError(f"a ShardedArray needs a Mesh, not {self.mesh!r}")
        object.__setattr__(self, "local", local := plain_array(self.local))
        if self.mesh.comm is not None:
            kinds = self.mesh.comm.allgather(f"{local.dtype}{list(local.shape)}")
            if odd := [rank for rank, kind in enumerate(kinds) if kind != kinds[0]]:
                raise ValueError(
                    f"the blocks of a ShardedArray must be alike, but rank 0 has {kinds[0]} and"
                    f" rank {odd[0]} has {kinds[odd[0]]}"
                )
        self.mesh.local_index(self.shape, self.spec)  # which refuses lengths that do not divide

    @staticmethod
    def from_global(array: Any, mesh: Mesh, spec: P) -> ShardedArray:
        """A copy of this process's part of the array, which may be memory-mapped."""
        array = plain_array(array)
        return ShardedArray(array[mesh.local_index(array.shape, spec)].copy(), mesh, spec)

    @property
    def shape(self) -> tuple[int, ...]:
        pairs = zip(self.local.shape, self.mesh.layout(self.spec, self.ndim), strict=True)
        return tuple(n if self.mesh.comm is None else n * member_count(axes) for n, axes in pairs)

    @property
    def ndim(self) -> int:
        return self.local.ndim

    @property
    def dtype(self) -> np.dtype:
        return self.local.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> ShardedArray:
        return _on_blocks(np.transpose, self)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("gathering a ShardedArray always copies it")
        return np.asarray(Function(Gather(), ())(self), dtype)


@dataclass(frozen=True)
class Gather(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        return _gathered(cx, *args)


@intrinsic((ShardedArray, "__array__"))
def _gathered(cx: Trace, x: Value) -> Value:
    local, mesh, spec = fields_of(cx, x)
    if mesh.comm is None:
        return cx.call(np.array, local)
    region = MeshRegion(cx, mesh)
    region.gathers, layout = True, mesh.layout(spec, len(local.shape))
    return region.run([(x, layout)], lambda blocks: [(blocks[0], layout)])[0]


@intrinsic(ShardedArray, ShardedArray.from_global)
def _made_inside(cx: Trace, *args: Value, **kwargs: Value) -> Value:
    cx.refuse("A ShardedArray cannot be made in compiled code.", "Return one from `shard_map`.")


@intrinsic_property((ShardedArray, "local"))
def _local(cx: Trace, x: Value) -> Value:
    cx.refuse("`.local` differs from rank to rank.", "Use `shard_map` to work on the blocks.")


_PROPERTIES: dict[str, Callable[[Trace, Value], Value]] = {
    "shape": lambda cx, x: tuple(scalar(n, True) for n in whole_shape(cx, x)),
    "ndim": lambda cx, x: len(whole_shape(cx, x)),
    "dtype": lambda cx, x: fields_of(cx, x)[0].dtype,
    "T": lambda cx, x: cx.call(_on_blocks, np.transpose, x),
    "size": lambda cx, x: cx.call(math.prod, cx.attribute(x, "shape")),
}
for _name, _getter in _PROPERTIES.items():
    intrinsic_property((ShardedArray, _name))(_getter)
for _name in ("__len__", "__bool__", "__getitem__"):
    written_in_numpy((ShardedArray, _name))(getattr(ShardedArray, _name))


def _on_blocks(function: Any, x: ShardedArray, *others: Any, **options: Any) -> Any:
    return pjit(function, mesh=x.mesh)(x, *others, **options)


def _reflected(function: Any, x: ShardedArray, other: Any) -> Any:
    return pjit(function, mesh=x.mesh)(other, x)


def _reduced(function: Any, x: ShardedArray, *others: Any, **options: Any) -> Any:
    """The result is whole, since `np.sum` and its kin hand their work to these methods."""
    return pjit(function, mesh=x.mesh, out_specs=P())(x, *others, **options)


def _define(name: str, how: Callable[..., Any], function: Any) -> None:
    setattr(ShardedArray, name, lambda *args, **kwargs: how(function, *args, **kwargs))
    intrinsic((ShardedArray, name))(lambda cx, *xs, **ys: cx.call(how, function, *xs, **ys))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or"):
    _define(f"__{_name}__", _on_blocks, getattr(operator, f"__{_name}__"))
    _define(f"__r{_name}__", _reflected, getattr(operator, f"__{_name}__"))
for _name in ("neg", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    _define(f"__{_name}__", _on_blocks, getattr(operator, _name))
for _name in ("astype", "copy"):
    _define(_name, _on_blocks, getattr(np, _name))
for _name in ("sum", "mean", "max", "min", "any", "all"):
    _define(_name, _reduced, getattr(np, _name))
