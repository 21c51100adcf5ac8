"""Addresses a refusal to the user, who may not own the code that it is about."""

from __future__ import annotations

import sys
import traceback
from dataclasses import replace
from pathlib import Path

from ..frontend.syntax.packages import is_installed
from ..ir import CompileError, Fault, Location

_OURS = str(Path(__file__).parents[1])
_NOT_YOURS = (
    "That line is in an installed package. Unless what you pass it is the cause, make the change in"
    " a copy of the function, or make your own call through `lg.callback`."
)


def addressed(error: CompileError) -> CompileError:
    """The error, to be raised from the user's call. Doing this twice changes nothing more."""
    for own in (error, *error.others):
        where = own.location
        if where and is_installed(where.file) and not isinstance(own, Fault):
            own.rewrite = "\n".join(
                (own.rewrite.removesuffix(_NOT_YOURS).strip(), _NOT_YOURS)
            ).strip()
        own.location = _trimmed(where)
    return error.with_traceback(None)


def _trimmed(where: Location | None) -> Location | None:
    """From a line of the user's, with only the last of each run of lines in packages."""
    if where is None:
        return _users_call()
    caller = where.caller
    if is_installed(where.file):
        while caller and is_installed(caller.file):
            caller = caller.caller
    elif caller is None:
        return where
    return replace(where, caller=_trimmed(caller))


def _users_call() -> Location | None:
    for frame, line in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        if not (file.startswith(_OURS) or is_installed(file)):
            return Location(file, line, frame.f_code.co_name)
    return None
