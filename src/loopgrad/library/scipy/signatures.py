"""Binds a call by the signature of SciPy's own function, so that ours need not repeat it."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache

from ...frontend.registry import F, intrinsic
from ...frontend.state import Trace
from ...frontend.values import Value
from ..arguments import require_default

_signature = cache(inspect.signature)


def with_signature_of(name: str) -> Callable[[F], F]:
    """As `written_in_numpy`, for a version that names only the parameters that it supports.

    They get SciPy's defaults, and the others must be left at those. An `overwrite_` argument only
    permits a write, so it may have any value.
    """

    def register(version: F) -> F:
        def run(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
            theirs, ours = _signature(pkgutil.resolve_name(name)), _signature(version).parameters
            bound = cx.run_now(theirs.bind, *args, **kwargs)
            for key, value in bound.arguments.items():
                if key not in ours and not key.startswith("overwrite_"):
                    require_default(cx, key, value, theirs.parameters[key].default)
            bound.apply_defaults()
            return cx.call(version, **{key: x for key, x in bound.arguments.items() if key in ours})

        intrinsic(name)(run)
        return version

    return register
