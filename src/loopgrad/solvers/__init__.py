"""SciPy's solvers: roots, optima, differential equations and integrals.

Read `implicit.py` for their derivatives, and `calling.py` for how SciPy's binaries get the user's
function. Importing this package imports, and so registers, every file in it.
"""

import pkgutil
from importlib import import_module

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
