"""Shows that a long compilation is under way, to someone who is watching."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import TextIO

# In seconds.
PATIENCE, _INTERVAL = 2.0, 0.5


class Progress:
    """One line, which is written over, and is blank again at the end."""

    # That of the outermost compilation. Those that it causes have no line of their own.
    shown: Progress | None = None

    def __init__(self, name: str) -> None:
        self.name, self.step, self.has_ended = name, "reading its source", threading.Event()

    def show(self, stream: TextIO) -> None:
        start, width = time.monotonic(), 0
        self.has_ended.wait(PATIENCE)
        while not self.has_ended.is_set():
            line = (
                f"loopgrad is compiling {self.name}: {self.step}, {time.monotonic() - start:.0f} s"
            )
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=stream, flush=True)
            self.has_ended.wait(_INTERVAL)
        if width:
            print(f"\r{'':{width}}\r", end="", file=stream, flush=True)


@contextmanager
def showing_progress(name: str) -> Iterator[Progress]:
    """The caller holds the compiler's lock."""
    progress, stream = Progress(name), sys.stderr
    if Progress.shown or not _is_watched(stream):
        yield progress
        return
    # A notebook tells by the context which cell some output belongs to.
    thread = threading.Thread(target=copy_context().run, args=(progress.show, stream), daemon=True)
    try:
        Progress.shown = progress
        with suppress(RuntimeError):  # Python is ending.
            thread.start()
        yield progress
    finally:
        Progress.shown = None
        progress.has_ended.set()
        if thread.is_alive():
            thread.join()


def _is_watched(stream: TextIO | None) -> bool:
    with suppress(AttributeError, ValueError):  # There is none, or it is closed.
        return type(stream).__module__.startswith("ipykernel") or stream.isatty()  # type: ignore[union-attr]
    return False
