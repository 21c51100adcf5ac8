"""Turns calls into a loop that holds their function's body once. Read `segments.py` first.

Note [Calls]

The code is cut at each call into segments, which jump to one another. Those that several others
jump to are the states of a loop, whose trips each run one state up to the next. What a caller
needs after its call waits in a register of that loop, or under recursion on a stack, which is an
ordinary vector. So derivatives, batching and the back ends see only loops and branches, and no
recursion can overflow the machine's stack.
"""

from .linking import emit_recursion, link
