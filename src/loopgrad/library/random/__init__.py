"""Random numbers, from NumPy's generators and from Python's."""

from . import choices, laws, standard, streams
