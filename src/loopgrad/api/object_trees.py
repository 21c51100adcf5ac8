"""Nested containers of real objects, for the code that runs in Python around compiled calls.

In compiled code, `frontend/containers/trees.py` does this on values.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from ..frontend.inputs.reads import attribute_names
from ..frontend.inputs.structures import is_plain_class


def tree_map(
    kind: Any, change: Callable[..., Any], tree: Any, *others: Any, opens_objects: bool = False
) -> Any:
    """A copy with each leaf of this kind changed. `change` also gets those of the other trees.

    Objects other than dataclasses stay as they are unless it `opens_objects`.
    """
    copies: dict[int, Any] = {}

    def visit(tree: Any, *others: Any) -> Any:
        if isinstance(tree, kind):
            return change(tree, *others)
        if isinstance(tree, tuple) or type(tree) is list:
            items = [visit(*row) for row in zip(tree, *others, strict=True)]
            return tuple.__new__(type(tree), items) if isinstance(tree, tuple) else items
        if isinstance(tree, dict):
            return {key: visit(x, *(y[key] for y in others)) for key, x in tree.items()}
        if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
            names, changed = [field.name for field in dataclasses.fields(tree)], copy.copy(tree)
        elif id(tree) in copies:
            return copies[id(tree)]
        elif (
            opens_objects
            and is_plain_class(type(tree))
            and (names := attribute_names(tree, "").splitlines())
        ):
            changed = copies[id(tree)] = tree.__new__(type(tree))
        else:
            return tree
        for name in names:
            object.__setattr__(changed, name, visit(*(getattr(x, name) for x in (tree, *others))))
        return changed

    return visit(tree, *others)
