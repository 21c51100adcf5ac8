"""Learns the form of a library function's result, by trying it on made-up values.

C code may trust what it is given. So each made-up index is in range for every axis of every
argument, and a sparse matrix that was made from such values is used only if it is sound.
"""

from __future__ import annotations

import copy
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...ir import ONE, Atom, Size
from ..containers.trees import Tree
from ..values import External, Opaque, Value
from .forms import form_of_sample, returning
from .handles import reachable_from
from .materialising import Materialiser

_SOME_LENGTH = 6
# It is also a number and a date.
_SOME_TEXT = sys.intern("0")


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    state = np.random.get_state()
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        np.random.set_state(state)


@dataclass
class Trial:
    name: str
    function: Any
    # Its arguments and keywords.
    passed: Materialiser
    recipe: Callable[[Sequence[Any]], Any]
    # The arrays and objects among the arguments whose memory the result shares.
    shares_with: list[Value] = field(default_factory=list)

    def form(self) -> Tree:
        passed, recipe = self.passed, self.recipe
        shapes = (atom.type.shape for atom in passed.atoms)
        shortest = min((self._length(n) for shape in shapes for n in shape), default=0)
        forms, problem = [], None
        for style in range(len(_STYLES) * 2):
            objects = {slot: _to_try_on(value) for slot, value in passed.objects.items()}
            values = [
                np.float64(id(objects[slot]))
                if slot in objects
                else self._some_texts(atom)
                if slot in passed.texts
                else self._made_up(atom, style, shortest)
                for slot, atom in enumerate(passed.atoms)
            ]
            try:
                with _leaving_no_trace():
                    args, named = recipe(values)
                    result = self.function(*args, **dict(named))
                    _require_sound(result)
            except Exception as error:
                problem = problem or error
                continue
            forms.append((result, form_of_sample(result)))
            for slot, given in (passed.arrays | passed.objects).items():
                if _share_memory(result, objects.get(slot, values[slot])):
                    self.shares_with.append(given)
            if passed.decoded and _share_memory(result, (args, named)):
                self.shares_with += passed.decoded
            if len(forms) == 2:
                return _with_ones(forms[0][1], forms[0][0], forms[1][0])
        if forms:
            return forms[0][1]
        self.passed.cx.refuse(
            f"`{self.name}` is not supported, and failed on made-up, read-only values"
            f" ({type(problem).__name__}: {problem}).",
            "Call it through `lg.callback`, which is told the type of the result.",
        )

    def _some_texts(self, atom: Atom) -> Any:
        return np.full(tuple(map(self._length, atom.type.shape)), id(_SOME_TEXT))[()]

    def _made_up(self, atom: Atom, style: int, shortest: int) -> Any:
        if (value := self.passed.cx.evaluate(atom)) is not None:
            return value
        shape = tuple(map(self._length, atom.type.shape))
        noise = np.random.default_rng(style).uniform(0.1, 0.9, shape)
        dtype = atom.type.dtype
        values = _STYLES[style // 2](noise)
        if dtype.kind in "iu":
            values = 3 * values + 1 if style else np.arange(noise.size).reshape(shape) + (not shape)
            values = values % max(shortest, 1) if shape else values
        array = np.array(values > 0.5 if dtype.kind == "b" else values).astype(dtype)
        array.flags.writeable = False
        return array[()]

    def _length(self, size: Size) -> int:
        def guess(var: Any) -> Size:
            value = self.passed.cx.evaluate(var.size)
            return Size(_SOME_LENGTH if value is None else int(value))

        return max(size.substitute(guess).offset, 0)


def _with_ones(form: Tree, first: Any, second: Any) -> Tree:
    """Lengths that are 1 in two trials are taken to be so always, so that they broadcast."""
    is_array = type(first) is np.ndarray and form.kind == "leaf" and form.detail.sample is None
    if is_array and np.ndim(second) == first.ndim:
        ones = [
            ONE if m == n == 1 else None for m, n in zip(first.shape, second.shape, strict=True)
        ]
        return returning(np.ndarray, first.dtype, ones)
    if isinstance(first, tuple) and form.children and len(first) == len(second):
        return replace(form, children=tuple(map(_with_ones, form.children, first, second)))
    return form


def _require_sound(result: Any) -> None:
    for part in result if isinstance(result, tuple) else (result,):
        if hasattr(part, "indptr") and hasattr(part, "check_format"):
            part.check_format(full_check=True)


def _share_memory(first: Any, second: Any) -> bool:
    ours, theirs = (
        [x for x in reachable_from(root) if isinstance(x, np.ndarray)] for root in (first, second)
    )
    return any(np.may_share_memory(x, y) for x in ours for y in theirs)


def _to_try_on(value: External | Opaque) -> Any:
    """A copy, in case the function changes it. What cannot be copied, such as a factorisation, is
    taken to be changed by nothing.
    """
    sample = value.sample
    try:
        return copy.deepcopy(sample)
    except TypeError:
        return sample


def _definite(noise: np.ndarray) -> np.ndarray:
    is_square = noise.ndim > 1 and noise.shape[-1] == noise.shape[-2]
    return noise @ noise.mT + np.eye(noise.shape[-1]) if is_square else noise


_STYLES: Sequence[Any] = (
    lambda noise: np.sort(noise, None).reshape(noise.shape),
    _definite,
    lambda noise: noise / noise.sum(-1 if noise.ndim else None, keepdims=True),
    np.ones_like,
)
