"""The list of kernels, with their inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Kernel:
    function: Callable
    inputs: Callable[[np.random.Generator], tuple]
    scalar: bool  # It loops over single elements, which would take Python seconds.
    smooth: bool  # It has a gradient by its first argument.

    def arguments(self, dtype: str) -> tuple:
        made = self.inputs(np.random.default_rng(0))
        return tuple(x.astype(dtype) if getattr(x, "dtype", None) == "f8" else x for x in made)


KERNELS: dict[str, Kernel] = {}


def kernel(inputs: Callable, scalar: bool = False, smooth: bool = True) -> Callable:
    def register(function: Callable) -> Callable:
        KERNELS[function.__name__] = Kernel(function, inputs, scalar, smooth)
        return function

    return register
