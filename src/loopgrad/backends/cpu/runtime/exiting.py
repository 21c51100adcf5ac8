"""Keeps a daemon thread out of BLAS while the process exits.

BLAS then takes its own threads and memory apart. Python would have stopped that thread too.
"""

from __future__ import annotations

import numpy as np

from ...llvm.builder import Function
from ...llvm.procedures import exported, global_variable

IN_BLAS, _IS_EXITING = map(global_variable, ("in_blas", "is_exiting"))


@exported
def enter_blas(f: Function) -> None:
    f.atomic("add", IN_BLAS, 1)
    with f.when(f.load(_IS_EXITING, "seq_cst")):
        leave_blas(f)
        with f.loop():
            f.do("usleep", np.intc(999_999))


@exported
def leave_blas(f: Function) -> None:
    f.atomic("sub", IN_BLAS, 1)


@exported
def close_blas(f: Function) -> None:
    """For `Py_AtExit`, which calls it once Python has stopped."""
    f.store(_IS_EXITING, 1, "seq_cst")
    with f.loop():
        f.break_unless(f.load(IN_BLAS, "seq_cst"))
        f.do("usleep", np.intc(1000))
