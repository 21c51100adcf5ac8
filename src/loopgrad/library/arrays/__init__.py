"""Making, viewing, joining and ordering arrays."""

from . import (
    blocks,
    broadcasting,
    creation,
    editing,
    functional_updates,
    grids,
    inspection,
    joining,
    matrices,
    padding,
    searching,
    selecting,
    sets,
    shapes,
    sorting,
    splitting,
    stacking,
)
