"""The way through for a function that cannot be compiled: Python runs it, on its real values.

Read `calling.py` first. A call goes in the prelude if it can: see Note [The prelude]. Else it is
made in its place, and the form of its result is guessed or learned: see Note [Learning].
"""

from .calling import attribute, call_on_host
from .learning import lessons_within
from .loans import call_method
from .names import is_foreign, is_never_inlined, module_of, name_of, only_computes, source_of
