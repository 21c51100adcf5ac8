"""Nested containers of real objects, for the code that runs in Python around compiled calls.

In compiled code, `frontend/containers/trees.py` does this on values.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any


def tree_map(kind: Any, change: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """A copy with each leaf of this kind changed. `change` also gets those of the other trees."""
    if isinstance(tree, kind):
        return change(tree, *others)
    if isinstance(tree, tuple) or type(tree) is list:
        items = [tree_map(kind, change, *row) for row in zip(tree, *others, strict=True)]
        return tuple.__new__(type(tree), items) if isinstance(tree, tuple) else items
    if isinstance(tree, dict):
        return {
            key: tree_map(kind, change, x, *(y[key] for y in others)) for key, x in tree.items()
        }
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        changed = copy.copy(tree)
        for field in dataclasses.fields(tree):
            parts = (getattr(x, field.name) for x in (tree, *others))
            object.__setattr__(changed, field.name, tree_map(kind, change, *parts))
        return changed
    return tree
