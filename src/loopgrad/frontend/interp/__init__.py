"""The interpreter: it walks a function's syntax tree, and inlines the functions that it calls.

Read `expressions.py` first, then `flow.py` and `calls.py`.
"""

from ..objects.attributes import attribute
from ..objects.iteration import unpack
from . import contexts, exceptions, for_while, statements  # which register themselves
from .calls import call
