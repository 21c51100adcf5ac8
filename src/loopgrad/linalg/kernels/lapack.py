"""LAPACK's routines, for a whole stack in each call."""

from __future__ import annotations

from typing import Any

from ...library.arguments import refuse


def unavailable(*args: Any) -> Any:
    refuse("LAPACK cannot be called yet.", "Use another method.")


qr = lu = solve = cholesky = solve_triangular = eigh = svd = eig = unavailable
