"""Named axes and meshes. `shard_map` is the one mechanism, and the other maps are layers on it.

Read `manual.py` first, then `regions.py`, which does its work.
"""

from .arrays import ShardedArray
from .collectives import (
    all_gather,
    all_to_all,
    axis_index,
    pmax,
    pmean,
    pmin,
    ppermute,
    psum,
    psum_scatter,
)
from .logical_axes import pmap, xmap
from .manual import shard_map
from .meshes import Mesh, P
from .whole_arrays import pjit
