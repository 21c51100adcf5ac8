"""Compiles and runs modules with jaxlib's PJRT client. Only this file imports JAX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import CompileError
from .text import Kind

try:
    import jax
    from jax.extend import backend
    from jaxlib.xla_client import batched_device_put
except ImportError as error:
    raise CompileError(
        "The xla back end needs JAX, which cannot be imported.",
        "Install loopgrad with its `xla` extra. For a GPU, install JAX's build for it, such"
        " as `jax[cuda12]`.",
    ) from error


class Loaded:
    """A module on JAX's default device. `kinds` are those of its parameters."""

    def __init__(self, text: str, kinds: Sequence[Kind]) -> None:
        self._device = backend.get_default_device()
        self._sharding = jax.sharding.SingleDeviceSharding(self._device)
        self._types = [jax.core.ShapedArray(shape, dtype) for dtype, shape in kinds]
        options = backend.get_compile_options(1, 1, np.array([[self._device]]))
        self.executable = self._device.client.compile_and_load(text, [self._device], options)

    def __call__(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        """The results are read-only."""
        try:
            results = self.executable.execute(list(map(self._placed, arguments, self._types)))
            return [np.asarray(result) for result in results]
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
                raise MemoryError(str(error)) from None
            raise

    def _placed(self, x: Any, type: Any) -> Any:
        if isinstance(x, jax.Array) and x.devices() == {self._device}:
            return x
        # `jax.device_put` takes five times as long, and by default it narrows float64.
        values, devices = [np.asarray(x, type.dtype)], [self._device]
        return batched_device_put(type, self._sharding, values, devices, enable_x64=True)
