"""Plain NumPy, loops and all: compiled, differentiated and batched."""

from . import linalg, roots
from .bridges import to_jax, to_torch
from .callbacks import callback
from .checking import check_grads
from .checkpoints import checkpoint
from .compilation import jit
from .control import cond, dynamic_slice, dynamic_update_slice, fori_loop, switch, while_loop
from .custom import custom_jvp, custom_vjp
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
from .explaining import explain
from .exporting import export
from .frontend import HostCallWarning
from .ir import CompileError
from .mapping import vmap
from .primal import ZeroDerivativeWarning
from .ragged import Ragged
from .scanning import scan
from .sharding import (
    Mesh,
    P,
    ShardedArray,
    all_gather,
    all_to_all,
    axis_index,
    pjit,
    pmap,
    pmax,
    pmean,
    pmin,
    ppermute,
    psum,
    psum_scatter,
    shard_map,
    xmap,
)

__all__ = [
    "CompileError",
    "HostCallWarning",
    "Mesh",
    "P",
    "Ragged",
    "ShardedArray",
    "ZeroDerivativeWarning",
    "all_gather",
    "all_to_all",
    "axis_index",
    "callback",
    "check_grads",
    "checkpoint",
    "cond",
    "custom_jvp",
    "custom_vjp",
    "dynamic_slice",
    "dynamic_update_slice",
    "explain",
    "export",
    "fori_loop",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jit",
    "jvp",
    "linalg",
    "linearize",
    "pjit",
    "pmap",
    "pmax",
    "pmean",
    "pmin",
    "ppermute",
    "psum",
    "psum_scatter",
    "scan",
    "shard_map",
    "stop_gradient",
    "switch",
    "to_jax",
    "to_torch",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
    "xmap",
]
