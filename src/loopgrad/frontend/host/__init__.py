"""Calls of real Python while the program runs, and the objects that pass through them.

Read `calls.py` first. `fallback/` is the way through for what cannot be compiled.
"""

from .calls import call, emit
from .forms import NOTHING, SOME_ERROR, TEXT, TRUTH, form_of, form_of_sample, opaque, returning
