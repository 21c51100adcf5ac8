"""Calls of real Python while the program runs, and the objects that pass through them.

Read `calls.py` first. `fallback.py` is the way through for what the library lacks.
"""

from .calls import call
from .forms import NOTHING, SOME_ERROR, TEXT, TRUTH, form_of, form_of_sample, opaque, returning
