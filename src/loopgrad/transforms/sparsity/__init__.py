"""Finds which elements of a linear map's result depend on which of its argument.

Note [Sparsity]
A pattern depends on no floating-point value, but only on the map's *structure*: the lengths, the
indices and the branches that steer its tangents.

1. `if_conversion.py` takes the cheap branches out of the structure, by running both arms.
2. `structure.py` records what is left of it as the *key*, and makes the map follow that record.
3. For a key that is new, `graphs.py` runs the map on the numbers of nodes in place of tangents, and
   so writes down the graph of their dependence. That takes one run, whatever the size.
"""

from .graphs import dependence_graph
from .structure import keyed, with_poison_aside
