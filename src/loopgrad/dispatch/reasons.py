"""Says why a call needs another version than the one before it."""

from __future__ import annotations

import reprlib
from functools import partial
from typing import Any

from ..frontend import Key, Leaves, Traced
from ..frontend.inputs import reads
from ..frontend.inputs.array_likes import is_array
from ..frontend.inputs.parameters import given
from ..frontend.inputs.signatures import Tag
from ..ir import Var
from ..passes.evaluation import parameters
from .versions import fits

_PLACES: dict[Any, str] = {
    reads.global_name: "global",
    reads.closure_name: "enclosed variable",
    reads.default_of: "default of",
}


def why_keys_differ(old: Key, new: Key) -> str:
    """Keys are from `describe_call`."""
    if (len(old[1]), [n for n, _ in old[2]]) != (len(new[1]), [n for n, _ in new[2]]):
        return "It was given other arguments, by position or by name."
    places = [
        ("The function", old[0], new[0]),
        *((f"Argument {i}", *pair) for i, pair in enumerate(zip(old[1], new[1], strict=True))),
        *((f"`{name}`", a, b) for (name, a), (_, b) in zip(old[2], new[2], strict=True)),
    ]
    return next(_change(*place) for place in places if place[1] != place[2])


def why_refused(traced: Traced, arguments: Leaves) -> str:
    """For a call that has the version's key."""
    leaves = arguments.copy()
    for read in traced.reads:
        if (key := leaves.add(read.value(leaves), read.fixed)) != read.key:
            if read.name == "np.geterr()":
                return "The setting of `np.errstate` or `np.seterr` changed."
            place = f"The {_PLACES.get(read.getter, 'attribute')} `{read.name}`"
            is_named = read.name and isinstance(read.name, str)
            return _change(place if is_named else "Something that it reads", read.key, key)
    arrays = [leaf for leaf, x in enumerate(leaves.values) if is_array(x)]
    names = {leaf: f"`{var.name}`" for var, leaf in traced.params.items() if var.name}
    for number, (sizes, actual) in enumerate(zip(traced.shapes, leaves.shapes, strict=True)):
        if not fits(traced, leaves, sizes, actual):
            name, rank = names.get(arrays[number], "an array"), leaves.values[arrays[number]].ndim
            before = tuple("any" if size.terms else size.offset for size in sizes)
            if len(actual) == rank:
                change = f"shape of {name} changed from {before} to {actual}"
            elif fits(traced, leaves, sizes[:rank], actual[:rank]):
                change = f"strides of {name} changed from {before[rank:]} to {actual[rank:]} items"
            else:
                change = f"shape of {name} changed from {before[:rank]} to {actual[:rank]}"
            return f"The {change}.".replace("'", "")
    value = partial(given, traced.params, leaves)
    for guard in traced.guards:
        if not guard.holds(value):
            values = [f"{_number(traced, x)} is {value(x)}" for x in parameters(guard.atom)]
            return f"Now {' and '.join(values)}, which changes what the code needs as a constant."
    return "What it reads from outside changed."


def _number(traced: Traced, param: Var) -> str:
    if isinstance(traced.params[param], tuple):
        return "a length"
    return f"`{param.name}`" if param.name else "a number"


def _change(place: str, old: Key, new: Key) -> str:
    if old[0] == new[0] and len(old) == len(new) and old[0] not in (Tag.STATIC, Tag.ARRAY):
        for a, b in zip(old[1:], new[1:], strict=True):
            if a != b and _is_key(a) and _is_key(b):
                is_function = old[0] in (Tag.TRANSFORMED, Tag.PARTIAL) or place == "The function"
                is_whole = is_function or place.startswith("Part of")
                part = place if is_whole else f"Part of {place[0].lower()}{place[1:]}"
                return _change(part, a, b)
    before, after = _spell(old), _spell(new)
    return f"{place} changed." if before == after else f"{place} changed from {before} to {after}."


def _is_key(x: Any) -> bool:
    return type(x) is tuple and bool(x) and isinstance(x[0], str)


def _spell(key: Key) -> str:
    match key:
        case (Tag.STATIC, _, value, *_):
            name = getattr(value, "__name__", None) or reprlib.repr(value)
            return "nothing" if value is reads.Missing else name
        case (Tag.ARRAY, _, dtype, strides, is_writeable, *_):
            shown = f"({', '.join(strides)})" if isinstance(strides, str) else strides
            layout = "" if strides == "C" else f" with strides {shown}"
            return f"{'an' if is_writeable else 'a read-only'} array of {dtype}{layout}"
        case (Tag.TEXT, _):
            return "any string"
        case (Tag.SAME, *_):
            return "an object that the call has already"
        case (Tag.MEMBERS, members, _):
            return f"a set of {len(members)}"
        case (Tag.DEFAULTING, *_):
            return "a defaultdict"
        case (Tag.TREE, _):
            return "a tree"
        case (Tag.LIST, *items):
            return f"a list of {len(items)}"
        case (Tag.COPIED, kind, *_):
            return f"one of Numba's of class {kind.__name__}"
        case (Tag.TUPLE, kind, *items):
            return f"a {kind.__name__} of {len(items)}"
        case (Tag.NUMBER | Tag.FIELDS | Tag.EXTERNAL | Tag.HANDED_OVER | Tag.LINKED, kind, *_):
            return f"{'an' if kind.__name__[0] in 'aeiouAEIOU' else 'a'} {kind.__name__}"
    return "a long list, dict or set" if key[0] == Tag.PACKED else "a function"
