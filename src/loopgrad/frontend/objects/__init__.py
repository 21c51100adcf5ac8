"""Python's data model: special methods, attributes, subscripts, iteration and making instances.

An instance that compiled code makes is a Container. One from outside stays an External, whose
attributes are read as they are needed; each that is written gets a Field in the heap, as a global
does. Read `classes.py` first.
"""

from .classes import holder_of, special
