"""How the heap holds lists, dicts and objects: item by item, or packed into vectors.

Read `contents.py` first, then Note [Packed lists] in `columns.py`.
"""

from .contents import (
    SHORT,
    contents_of,
    count,
    fields,
    held_by,
    joined,
    key,
    list_items,
    new,
    new_list,
    new_sequence,
    store,
    tell_aliases,
)
