"""NumPy, `math` and Python's built-ins for compiled code. Importing this registers them.

An `intrinsic` makes IR directly. A function `written_in_numpy` is compiled like the user's own
code, which gives it derivatives and every back end for free; prefer it.
"""

from . import arrays, numerics, python, random, special
