"""The state of one compilation, and how the layers reach each kind of value.

Read `trace.py` first, then `behaviours.py`.
"""

from .behaviours import Behaviour, behaviour, behaviour_of
from .context import setting
from .strategy import Retrace
from .trace import Raised, Trace
