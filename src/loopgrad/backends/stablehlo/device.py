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

# On a CPU, XLA makes one kernel of a loop whose trips each touch less memory than this. Its own
# limit is 1 kB, past which it launches each operation of each trip, and is ten times as slow.
_SMALL_TRIP_BYTES = 2**16


def is_cpu() -> bool:
    return backend.get_default_device().platform == "cpu"


def _field(number: int, content: bytes) -> bytes:
    """A field of a protocol buffer."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    return varint(8 * number + 2) + varint(len(content)) + content


def _options(device: Any) -> Any:
    options = backend.get_compile_options(1, 1, np.array([[device]]))
    if device.platform != "cpu":
        return options
    # jaxlib has no setter for `executable_build_options.debug_options.xla_backend_extra_options`.
    # Messages merge when they are joined, and ours is first so that `XLA_FLAGS` overrides it.
    key, value = b"xla_cpu_small_while_loop_byte_threshold", b"%d" % _SMALL_TRIP_BYTES
    ours = _field(3, _field(3, _field(500, _field(1, key) + _field(2, value))))
    return options.ParseFromString(ours + options.SerializeAsString())


class Loaded:
    """A module on JAX's default device. `kinds` are those of its parameters."""

    def __init__(self, text: str, kinds: Sequence[Kind]) -> None:
        self._device = backend.get_default_device()
        self._sharding = jax.sharding.make_single_device_sharding(self._device)
        self._types = [jax.core.ShapedArray(shape, dtype) for dtype, shape in kinds]
        options = _options(self._device)
        self.executable = self._device.client.compile_and_load(text, [self._device], options)

    def __call__(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        """The results are read-only."""
        try:
            results = self.executable.execute(list(map(self._placed, arguments, self._types)))
            # Waiting raises if a result got no memory. Reading it at once would abort the process.
            return [np.asarray(result.block_until_ready()) for result in results]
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
