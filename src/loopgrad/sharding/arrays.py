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
from ..frontend.registry import intrinsic, intrinsic_property, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Value, scalar
from ..transforms.shards import member_count
from .meshes import Mesh, P
from .regions import Region, fields_of, whole_shape
from .whole_arrays import pjit


@dataclass(frozen=True, eq=False)
class ShardedArray:
    """`local` is what this process holds: a rank's own block, or for threads, the whole array.

    Arithmetic operators keep it divided. `np.asarray`, and so any NumPy function, gathers it. On a
    mesh of ranks, every rank must take part in making one and in each of those.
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
        object.__setattr__(self, "local", local := np.asarray(self.local))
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
        array = np.asarray(array)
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

    def __len__(self) -> int:
        return self.shape[0]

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
    region = Region(cx, None, mesh)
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
    "size": lambda cx, x: cx.call(math.prod, cx.attribute(x, "shape")),
}
for _name, _getter in _PROPERTIES.items():
    intrinsic_property((ShardedArray, _name))(_getter)
for _name in ("__len__", "__getitem__"):
    written_in_numpy((ShardedArray, _name))(getattr(ShardedArray, _name))


def _operate(function: Any, is_reflected: bool, x: ShardedArray, *others: Any) -> Any:
    operands = (*others, x) if is_reflected else (x, *others)
    return pjit(function, mesh=x.mesh)(*operands)


def _define_operator(name: str, function: Any, is_reflected: bool) -> None:
    setattr(ShardedArray, name, lambda *operands: _operate(function, is_reflected, *operands))
    intrinsic((ShardedArray, name))(lambda cx, *xs: cx.call(_operate, function, is_reflected, *xs))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    _define_operator(f"__r{_name}__", getattr(operator, _name), True)
    _define_operator(f"__{_name}__", getattr(operator, _name), False)
for _name in ("neg", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    _define_operator(f"__{_name}__", getattr(operator, _name), False)
