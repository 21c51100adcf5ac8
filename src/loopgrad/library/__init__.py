"""NumPy, SciPy and Python's own modules for compiled code. Each folder mirrors what it stands for.

A function `written_in_numpy` is compiled like the user's own code, which gives it derivatives and
every back end: prefer it. An `intrinsic` makes IR directly. `numpy/creation/windows.py` is a short
file to read first. Importing this package imports, and so registers, every file in it.
"""

import pkgutil
from importlib import import_module

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
