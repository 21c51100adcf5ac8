"""Trees, lists and graphs of objects. See Note [Linked objects]."""

import copy

import numpy as np
import pytest
from linked_programs import CASES
from oracle import assert_same

import loopgrad as lg
from loopgrad.frontend.inputs.reads import attribute_names
from loopgrad.frontend.inputs.structures import is_linkable


def graph_of(root):
    """All that it leads to, in order, with a number in the place of each object that may change."""
    numbers, queue, found = {}, [root], []
    for x in queue:
        is_object = is_linkable(type(x))
        if is_object or isinstance(x, list | np.ndarray):
            is_new = id(x) not in numbers
            found.append(numbers.setdefault(id(x), len(numbers)))
            if not is_new:
                continue
        if is_object:
            names = sorted(attribute_names(x, "").split())
            found.append(f"{type(x).__name__} {names}")
            queue += [getattr(x, name) for name in names]
        elif isinstance(x, list | tuple | dict):
            found.append(f"{type(x).__name__} of {len(x)}")
            queue += x.items() if isinstance(x, dict) else x
        else:
            found.append(x)
    return found


def agrees(function, *args, compiled=None, backend="cpu"):
    """The same results and arguments afterwards, which share the same parts."""
    theirs, ours = copy.deepcopy(args), copy.deepcopy(args)
    earlier = list(theirs), list(ours)
    want = function(*theirs)
    got = (compiled or lg.jit(function, backend=backend))(*ours)
    assert_same(graph_of((got, earlier[1])), graph_of((want, earlier[0])), strict=False)


@pytest.mark.parametrize("name", CASES)
def test_a_program_gives_what_python_does(name):
    function, args = CASES[name]
    agrees(function, *args)
