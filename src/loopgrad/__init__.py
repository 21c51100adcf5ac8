"""Plain NumPy, loops and all: compiled and differentiated."""

from .checking import check_grads
from .compilation import jit
from .custom import checkpoint, custom_jvp, custom_vjp
from .derivatives import (
    grad,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    linearize,
    stop_gradient,
    value_and_grad,
    vjp,
)
from .ir import CompileError

__all__ = [
    "CompileError",
    "check_grads",
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jit",
    "jvp",
    "linearize",
    "stop_gradient",
    "value_and_grad",
    "vjp",
]
