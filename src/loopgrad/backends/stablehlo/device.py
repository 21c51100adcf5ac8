"""Compiles and runs modules with jaxlib's PJRT client. Only this file imports JAX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

try:
    import jax
    from jax.extend import backend
except ImportError as error:
    raise ImportError(
        "The xla back end needs JAX: install loopgrad with its `xla` extra, or `pip install jax`."
        " For a GPU, install JAX's build for it, such as `jax[cuda12]`."
    ) from error

# XLA's CPU runtime starts a kernel for each fused operation of each trip, unless the loop touches
# fewer bytes than this. Then the whole loop is one kernel.
_CPU_OPTIONS = {"xla_backend_extra_options": "xla_cpu_small_while_loop_byte_threshold=65536"}


class Loaded:
    """A module on JAX's default device."""

    def __init__(self, text: str) -> None:
        self._device = backend.get_default_device()
        options = backend.get_compile_options(
            num_replicas=1, num_partitions=1, device_assignment=np.array([[self._device]])
        )
        self._executable = self._device.client.compile_and_load(text, [self._device], options)

    def __call__(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        """The results are read-only. An argument that is on the device already is not copied."""
        try:
            with jax.enable_x64(True):  # for this thread, and only meanwhile
                placed = jax.device_put(list(arguments), self._device)
                return jax.device_get(self._executable.execute(placed))
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
                raise MemoryError(str(error)) from None
            raise
