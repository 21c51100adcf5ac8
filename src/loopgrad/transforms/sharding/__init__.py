"""Rewrites a block of whole arrays as one member's share of it, with the collectives that it needs.

Layouts flow forward from the parameters. An operation works on blocks where its operands allow, and
else its operands are gathered. Only an axis of constant length is divided, and no scalar is.
Read `partitioner.py` first. `replication.py` serves `shard_map` and `vmap` too.
"""

from . import array_rules, control_rules  # which register themselves
from .partitioner import Partitioner
