"""`explain`: what the compiler makes of each line of a function.

Read this file first, then `operations.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from types import MethodType
from typing import Any

from ...dispatch.compiler import compiling
from ...dispatch.functions import Function, Preview
from ...dispatch.refusals import addressed
from ...ir import CompileError, reporting_faults
from ..jit import jit
from . import operations
from .listings import listings_of
from .report import Explanation


def explain(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """The source of `f` and its helpers, with notes on how each line runs for these arguments.

    `f` is a plain function or a transformed one. It gains no compiled version, and only its prelude
    is run. The result prints as text, and a notebook shows it as HTML.
    """
    if not callable(f):
        raise TypeError(f"explain takes a function and its arguments, not {type(f).__name__}")
    if isinstance(f, MethodType) and isinstance(f.__func__, Function):
        args, f = (f.__self__, *args), f.__func__
    function = f if isinstance(f, Function) else jit(f)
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
    locations = [x.location for x in (*program.body.walk(), *preview.prelude)]
    return Explanation(list(_summary(function, preview)), listings_of(locations), notes)


def _summary(function: Function, preview: Preview) -> Iterator[str]:
    title = repr(function).removeprefix("<loopgrad ")[:-1]
    yield f"{title}, on the {preview.backend.name} back end."
    if preview.last_reason:
        yield f"Compiled versions: {function.compilations}. The latest: {preview.last_reason}"
    if preview.next_reason:
        yield f"These arguments need another: {preview.next_reason}"
    if total := operations.saved_in_all(preview.program):
        yield total
