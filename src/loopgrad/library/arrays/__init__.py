"""Making, viewing, joining and ordering arrays."""

from . import (
    along_axes,
    blocks,
    broadcasting,
    creation,
    editing,
    functional_updates,
    grids,
    inspection,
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
