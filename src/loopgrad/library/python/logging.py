"""`logging`. A message below its logger's level costs nothing."""

from __future__ import annotations

import logging
from functools import partial

from ...frontend.host import fallback
from ...frontend.objects.classes import host_method
from ...frontend.registry import intrinsic
from ...frontend.state import Retrace, Trace
from ...frontend.values import External, Value, is_static

_LEVELS = ("debug", "info", "warning", "error", "critical")


def _is_enabled(cx: Trace, logger: Value, level: Value) -> Value:
    """None if only the running program can tell."""
    if logging in cx.strategy.volatile or not (isinstance(logger, External) and is_static(level)):
        return None
    return cx.inputs.read(logger, logging.Logger.isEnabledFor, level)


def _report(name: str, cx: Trace, logger: Value, /, *args: Value, **kwargs: Value) -> None:
    if _is_enabled(cx, logger, getattr(logging, name.upper())) is not False:
        cx.call(host_method(logger, name), *args, **kwargs)


for _name in _LEVELS:
    intrinsic((logging.Logger, _name))(partial(_report, _name))


@intrinsic((logging.Logger, "isEnabledFor"))
def is_enabled_for(cx: Trace, logger: Value, level: Value) -> Value:
    known = _is_enabled(cx, logger, level)
    return cx.call(host_method(logger, "isEnabledFor"), level) if known is None else known


def _changing_levels(function: Value, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if logging not in cx.strategy.volatile:
        cx.strategy.volatile.add(logging)
        raise Retrace
    return fallback.call_on_host(cx, function, args, kwargs)


for _function in (logging.basicConfig, logging.disable):
    intrinsic(_function)(partial(_changing_levels, _function))
intrinsic((logging.Logger, "setLevel"))(partial(_changing_levels, logging.Logger.setLevel))
