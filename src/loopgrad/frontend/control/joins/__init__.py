"""Merges the heaps of paths that meet. Read `heaps.py` first.

`merging.py` merges one value, with a part for arrays and one for containers. All of them put their
atoms in one `AtomMerger`.
"""

from .atoms import OUTCOME, Fork, Side
from .heaps import Join
