"""The classes under which tuples, lists, dicts and leaves are linked. See Note [Boxes]."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice, repeat
from numbers import Number
from typing import Any, ClassVar

import numpy as np

# A box's one attribute.
CONTENT = "<content>"
# So many children of a node are looked at to tell whether it is a tree.
_WIDEST = 32
# Past this, the strings that tuples start with are names, and not tags.
_MOST_CLASSES = 16
_LEAVES = (np.ndarray, float, int, str, type(None), np.generic, complex)

# A class, and then a tuple's length and its first item if that is a string, a dict's keys if they
# are constant strings, or an array's dtype and number of axes.
Form = tuple[Any, ...]


class Box:
    """Each form has a subclass, which has no instances."""

    __slots__ = ()
    form: ClassVar[Form]


@cache
def box_for(form: Form) -> type[Box]:
    return type(f"node of {form}", (Box,), {"form": form, "__slots__": ()})


def is_node(form: Form) -> bool:
    """As against a leaf."""
    return issubclass(form[0], tuple) or form[0] in (list, dict)


def tuple_form(items: tuple) -> Form:
    """A tag such as "add" is part of it, so that a test of the tag tells what the rest holds."""
    is_tagged = type(items) is tuple and items and type(items[0]) is str
    return type(items), tuple.__len__(items), items[0] if is_tagged else None


def form_of_real(x: Any, has_tag: bool = True) -> Form:
    if isinstance(x, tuple):
        return tuple_form(x) if has_tag else (type(x), tuple.__len__(x), None)
    if type(x) is dict and all(type(key) is str for key in x):
        return dict, *x
    return (np.ndarray, x.dtype, x.ndim) if type(x) is np.ndarray else (type(x),)


def _is_container(kind: type) -> bool:
    return is_node((kind,))


def children_of(x: Any) -> Iterable[Any]:
    return x.values() if type(x) is dict else x


def has_containers(x: Any) -> bool:
    return any(map(isinstance, islice(children_of(x), _WIDEST), repeat((tuple, list, dict))))


def nesting_of(root: Any, most: int, depth: int) -> int:
    """How many nodes, up to `most`, are inside one of their form. 0 unless it starts a tree.

    Plain tuples and lists often hold each other, so they count only from this `depth` on.
    """
    count, recurs = 0, type(root) is list and len(set(map(type, root))) == 1 < len(root)
    queue: list[tuple[Any, tuple]] = [(root, ())]
    for x, above in islice(queue, most * _WIDEST):
        if type(x) in (tuple, list):
            form, is_nested = None, above[-depth:] == (None,) * depth
        else:
            if not (form := form_of_real(x))[1:] and x:  # It has other keys than strings.
                return 0
            is_nested = form in above
        recurs |= is_nested and above[0] == form
        if (count := count + is_nested) >= most and recurs:
            break
        path = (*above[: 2 * _WIDEST], form)
        for child in islice(children_of(x), _WIDEST):
            if not isinstance(child, _LEAVES):
                if not _is_container(type(child)):
                    return 0
                queue.append((child, path))
    return count if recurs else 0


def is_mixed(items: Sequence[Any], kinds: set[type]) -> bool:
    """Whether a column of these must be one of boxes. Points and lists of numbers need none."""
    if not any(map(_is_container, kinds)):
        return len(kinds) > 1 and not all(issubclass(kind, Number) for kind in kinds)
    kind, *others = kinds
    if not others and (
        kind is list or (kind is not dict and len(set(map(len, items))) == 1 and items[0])
    ):
        return not all(issubclass(own, Number) for own in set(map(type, chain(*items))))
    return True


def boxes_in(roots: Sequence[Any]) -> dict[type[Box], list[Any]]:
    """What these trees must have in boxes, by class. The roots come first."""
    found = _boxes_in(roots, True)
    return found if len(found) <= _MOST_CLASSES else _boxes_in(roots, False)


def _boxes_in(roots: Sequence[Any], has_tags: bool) -> dict[type[Box], list[Any]]:
    found: dict[Form, dict[int, Any]] = defaultdict(dict)
    for x in roots:
        found[form_of_real(x)][id(x)] = x
    # The children so far that are not known to be mixed, by their parents' form and their place.
    plain: dict[Any, list[Any] | None] = defaultdict(list)
    fresh, seen = {form: list(own.values()) for form, own in found.items()}, set(map(id, roots))
    while fresh:
        parents, fresh = fresh, defaultdict(list)
        for form, own in parents.items():
            columns = (
                zip(*map(children_of, own), strict=True)
                if form[1:]
                else [chain(*map(children_of, own))]
            )
            for place, column in enumerate(columns):
                children = [x for x in column if x is not None]
                if (earlier := plain[form, place]) is not None:
                    sample = earlier[:1] + children
                    if not is_mixed(sample, set(map(type, sample))):
                        earlier += children
                        continue
                    children, plain[form, place] = earlier + children, None
                for x in children:
                    if id(x) not in seen:
                        seen.add(id(x))
                        found[key := form_of_real(x, has_tags)][id(x)] = x
                        if _is_container(key[0]):
                            fresh[key].append(x)
    return {box_for(form): list(own.values()) for form, own in found.items()}


def changeable_in(boxes: dict[type[Box], list[Any]]) -> list[Any] | None:
    """The lists and dicts of some trees. None if they hold objects, which may change unseen."""
    nodes = [x for kind, own in boxes.items() if is_node(kind.form) for x in own]
    parts = [*nodes, *chain.from_iterable(map(children_of, nodes))]
    if not all(issubclass(kind, _LEAVES) or _is_container(kind) for kind in set(map(type, parts))):
        return None
    return list({id(x): x for x in parts if type(x) in (list, dict)}.values())
