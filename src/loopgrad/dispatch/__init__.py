"""Signatures, guards and caches. All back ends share them.

Read `functions.py` first, then `versions.py`.
"""

from .functions import Function, Options, Transparent
