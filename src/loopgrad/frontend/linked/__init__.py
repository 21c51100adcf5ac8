"""Objects that refer to one another, as rows of columns. Read `rows.py` first.

Note [Linked objects]
A tree or a graph has a shape that only the running program knows, so its objects cannot each be a
place in the heap. They are rows instead. A class has a column for each attribute, which is a packed
list in a place of its own, and an object is a Reference: its class and the number of its row. So a
join merges references as it does ints, and derivatives pass through attributes as they do through
lists. A reference whose class depends on data is a Choice of references with one row number.

A class is linked once objects that lead to others of their class meet at a join or in a packed
list, and the function is then traced again. Its instances move to rows as they are made. Whatever
is stored in an attribute moves then, and holds only where it went: an object to a row, and a list
to a pool. An array is copied, so that rebinding it leaves nothing behind. But once one is written
in place, the function is traced again with that attribute's arrays in an arena.

The caller's own objects are the first rows. See `given.py`. For trees of tuples, lists and dicts,
see `boxing.py`.
"""

from .boxing import box_of, holds_node, holds_number, is_box, opened
from .deciding import aligned, as_reference, is_linked, link_cycle, note_visit
from .given import open_structure, settle
from .rows import attribute_of, attributes_of, followed, made, set_attribute
from .slopes import Slopes, is_structure
