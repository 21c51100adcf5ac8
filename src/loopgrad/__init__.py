"""Plain NumPy, loops and all: compiled, differentiated and batched.

This file only gathers the public names, each when it is first used.
Read `api/jit.py` first, and docs/architecture.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import linalg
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
    from .api.control import (
        cond,
        dynamic_slice,
        dynamic_update_slice,
        fori_loop,
        switch,
        while_loop,
    )
    from .api.explain import explain
    from .api.explain.nans import find_nan
    from .api.explain.profile import profile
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

_HOMES = {
    "api.autodiff.checking": "check_grads",
    "api.autodiff.checkpoints": "checkpoint",
    "api.autodiff.custom": "custom_jvp custom_vjp",
    "api.autodiff.derivatives": "grad hessian jacfwd jacrev jvp linearize"
    " stop_gradient value_and_grad vjp",
    "api.autodiff.primal": "ZeroDerivativeWarning",
    "api.callbacks": "callback",
    "api.control": "cond dynamic_slice dynamic_update_slice fori_loop switch while_loop",
    "api.explain": "explain",
    "api.explain.nans": "find_nan",
    "api.explain.profile": "profile",
    "api.export": "export",
    "api.jit": "jit",
    "api.scan": "scan",
    "api.vmap": "vmap",
    "bridges": "to_jax to_torch",
    "bridges.for_c": "cfunc",
    "frontend": "HostCallWarning",
    "ir": "CompileError",
    "ragged": "Ragged",
    "solvers.implicit": "implicit",
    "solvers.optimize.on_trees": "least_squares minimize",
    "sharding": "Mesh P ShardedArray all_gather all_to_all axis_index pjit pmap pmax pmean pmin"
    " ppermute psum psum_scatter shard_map xmap",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted([*_HOME_OF, "linalg"])


def __getattr__(name: str) -> Any:
    if name == "linalg":
        return import_module(".linalg", __name__)
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOME_OF[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
