"""Signatures, guards and caches. All back ends share them."""

from .functions import Function, Options, Transparent
