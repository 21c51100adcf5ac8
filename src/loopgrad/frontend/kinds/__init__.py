"""What Python's operations do to each kind of value, in one file for each.

Read `ranges.py` first: it has a kind's record and its behaviour.
`state/behaviours.py` lists the operations. Importing this package registers every file in it.
"""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)
