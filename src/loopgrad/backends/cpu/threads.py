"""The one pool of threads. They sleep while there is nothing to do."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from . import system

_caught = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(system.usable_cores(), thread_count()), "loopgrad")


os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count() -> int:
    setting = os.environ.get("LOOPGRAD_NUM_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting)):
        raise ValueError(f"LOOPGRAD_NUM_THREADS must be a positive integer, not {setting!r}")
    return int(setting) if setting else system.usable_cores()


def run_with_help(work: Callable[[], None], assist: Callable[[], None]) -> None:
    """Run `work` here, and `assist` on each thread that wakes before it is done.

    Native code calls this, and frees what the helpers use when it returns. So it waits for them
    whatever happens, and keeps any exception for `raise_interruption`.
    """
    helpers: list[Future] = []
    try:
        helpers.extend(_pool().submit(assist) for _ in range(thread_count() - 1))
        work()
    except BaseException as error:
        _caught.error = error
    while True:
        try:
            wait([helper for helper in helpers if not helper.cancel()])
            return
        except BaseException as error:
            _caught.error = error


def raise_interruption() -> None:
    if error := vars(_caught).pop("error", None):
        raise error
