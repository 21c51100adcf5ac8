"""The back end of `find_nan`. See Note [Origins]."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....frontend import Restart, write_back_after
from ....frontend.host.journal import CURRENT, Journal
from ....ir import Fault, Program
from ....transforms.origins import LATE, NANS, NANS_AND_INFINITIES, Met, with_origins
from ... import Executable
from ...complex_pairs import on_pairs
from ..compiling import compile_real
from . import REPORTS, for_another_run

_NOWHERE = -1.0


def compile_program(program: Program) -> Executable:
    return on_pairs(program, _Search)


class _Search:
    """It reports where a NaN was made, after where any infinity that led to it was."""

    def __init__(self, program: Program) -> None:
        self.program, self.run = program, compile_real(with_origins(program))

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        journal, before = CURRENT.get() or Journal(), for_another_run(self.program, arguments)

        def again(target: float) -> list[Any]:
            given = [*for_another_run(self.program, before), target, NANS_AND_INFINITIES]
            return journal.replaying(self.run, given)

        def visit(time: float) -> Met:
            try:
                again(time % LATE)
            except Met as met:
                write_back_after(Restart, [])
                return met
            raise Fault("This function took another course when it was run again.")

        *results, origin = journal.recording(self.run, [*arguments, _NOWHERE, NANS])
        if origin >= LATE and not all(np.isfinite(x).all() for x in results):
            origin = again(_NOWHERE)[-1]
        found = [visit(origin)] if origin < math.inf else []
        if found and found[0].inherited < math.inf:
            found.insert(0, visit(found[0].inherited))
        REPORTS.get().append(found)
        return results
