"""Plain NumPy, loops and all: compiled, differentiated and batched.

This file only gathers the public names. Read `api/jit.py` first, and docs/architecture.md.
"""

from . import linalg, solvers
from .api.autodiff.checking import check_grads
from .api.autodiff.checkpoints import checkpoint
from .api.autodiff.custom import custom_jvp, custom_vjp
from .api.autodiff.derivatives import (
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
from .api.autodiff.primal import ZeroDerivativeWarning
from .api.callbacks import callback
from .api.control import cond, dynamic_slice, dynamic_update_slice, fori_loop, switch, while_loop
from .api.explain import explain
from .api.export import export
from .api.jit import jit
from .api.scan import scan
from .api.vmap import vmap
from .bridges import to_jax, to_torch
from .bridges.for_c import cfunc
from .frontend import HostCallWarning
from .ir import CompileError
from .ragged import Ragged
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
from .solvers.implicit import implicit
from .solvers.optimize.on_trees import least_squares, minimize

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
    "cfunc",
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
    "implicit",
    "jacfwd",
    "jacrev",
    "jit",
    "jvp",
    "least_squares",
    "linalg",
    "linearize",
    "minimize",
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
