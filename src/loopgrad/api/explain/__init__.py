"""`explain`: what the compiler makes of each line of a function.

Read this file first, then `operations.py`. `profile.py` and `nans.py` say what a run did there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...dispatch.compiler import compiling
from ...dispatch.functions import Function, Preview
from ...dispatch.refusals import addressed
from ...ir import CompileError, reporting_faults
from . import operations
from .calling import as_call, title_of
from .listings import listings_of
from .report import Explanation


def explain(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """The source of `f` and its helpers, with notes on how each line runs for these arguments.

    `f` is a plain function or a transformed one. It gains no compiled version, and only its prelude
    is run. The result prints as text, and a notebook shows it as HTML.
    """
    function, args = as_call("explain", f, args)
    try:
        with compiling():
            preview = function.preview(args, kwargs)
            program = preview.program
            notes = []
            if preview.backend.is_native:
                from ...backends.cpu.notes import notes_on  # Importing a back end loads LLVM.
                from ...backends.cpu.prepare.generators import stack_generators
                from ...backends.meshes import for_one_member

                with reporting_faults(program.location):
                    notes = notes_on(for_one_member(program))
                    program = replace(program, body=stack_generators(program.body))
            notes += operations.notes_on(program)
    except CompileError as error:
        raise addressed(error) from None
    notes += operations.notes_on_prelude(preview.prelude)
    locations = [op.location for op in program.body.walk()] + [x.location for x in preview.prelude]
    return Explanation(list(_summary(function, preview)), listings_of(locations), notes)


def _summary(function: Function, preview: Preview) -> Iterator[str]:
    yield f"{title_of(function)}, on the {preview.backend.name} back end."
    if preview.last_reason:
        yield f"Compiled versions: {function.compilations}. The latest: {preview.last_reason}"
    if preview.next_reason:
        yield f"These arguments need another: {preview.next_reason}"
    if total := operations.saved_in_all(preview.program):
        yield total
