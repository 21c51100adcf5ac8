"""A compiled function as a differentiable operation of PyTorch or of JAX, or as a C function.

Read `operation.py` first. `for_torch.py` and `for_jax.py` each hand one to their framework.
`for_c.py` stands apart from those.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .operation import call


def to_torch(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` for tensors, with derivatives of any order and with `torch.func`'s transformations.

    `f` gets copies of the tensors as NumPy arrays, and other arguments as they are. The arrays and
    numbers that it returns become tensors. A derivative runs `f` again.
    """
    return _bridged(f, "for_torch", "PyTorch", "torch")


def to_jax(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` for JAX arrays, under `jax.jit`, `jax.vmap` and every derivative.

    `f` gets copies of the arrays, and other arguments as they are. The shapes of its results must
    follow from those of its arguments. A derivative runs `f` again.
    """
    return _bridged(f, "for_jax", "JAX", "xla")


def _bridged(f: Callable[..., Any], module: str, framework: str, extra: str) -> Callable[..., Any]:
    try:
        bridge = import_module(f"{__name__}.{module}")
    except ModuleNotFoundError as error:
        message = f"this needs {framework}: install loopgrad with its `{extra}` extra"
        raise ModuleNotFoundError(message, name=error.name) from error

    @functools.wraps(f, updated=())
    def bridged(*args: Any, **kwargs: Any) -> Any:
        return call(f, (args, kwargs), bridge)

    return bridged
