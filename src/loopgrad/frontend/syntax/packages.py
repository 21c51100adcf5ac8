"""Tells the user's own files from those that the user has only installed."""

from __future__ import annotations

import sys
import sysconfig
from functools import lru_cache
from pathlib import Path


@lru_cache(1024)
def is_installed(file: str) -> bool:
    """Whether it is the standard library's, or lies where an installer has put packages."""
    folders = (x for x in Path(file).parents if str(x) in sys.path)
    home = next(folders, None)
    is_standard = file.startswith("<frozen") or home == Path(sysconfig.get_path("stdlib"))
    return is_standard or bool(home and any(home.glob("*.dist-info")))
