"""Derivatives, from IR to IR. Read `forward.py` first, then `reverse.py`."""

from .activity import floating, is_floating, with_floating
from .checkpointing import checkpoint_loops
from .decisions import deciding_alone
from .forward import forward
from .kinks import with_poison
from .probing import with_probes
from .reverse import reverse, transpose
