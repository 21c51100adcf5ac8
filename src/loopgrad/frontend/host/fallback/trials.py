"""Guesses the form of what a function of NumPy's or SciPy's gives, by trying it on made-up values.

That saves the first call a compilation, and lets a program be inspected without being run. A wrong
guess does no harm: see Note [Learning].

C code may trust what it is given. So each made-up index is in range for every axis of every
argument, and a sparse matrix that was made from such values is used only if it is sound.
"""

from __future__ import annotations

import copy
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....ir import ONE, Atom, Size
from ...containers.trees import Tree
from ..forms import form_of_sample, returning
from ..reaching import state_of_draws
from .learning import Outcome
from .lending import Lender
from .loans import Loan, Receipt

_SOME_LENGTH = 6
# It is also a number and a date.
_SOME_TEXT = sys.intern("0")


@contextmanager
def undoing_draws() -> Iterator[list[Any]]:
    """The list gets an item if anything is drawn from `np.random`."""
    state, before, drawn = np.random.get_state(legacy=False), state_of_draws(), list[Any]()
    try:
        yield drawn
    finally:
        if state_of_draws() != before:
            drawn.append(state)
            np.random.set_state(state)


@dataclass
class Trial:
    lender: Lender
    loan: Loan
    # Whether it may change the objects that it is given.
    copies: bool
    draws: bool = False

    def outcome(self) -> Outcome | None:
        """None if no made-up values suit it."""
        shapes = (atom.type.shape for atom in self.lender.atoms)
        shortest = min((self._length(n) for shape in shapes for n in shape), default=0)
        found: list[Receipt] = []
        for style in range(len(_STYLES) * 2):
            with (
                suppress(Exception),
                undoing_draws() as drawn,
                np.errstate(all="ignore"),
                warnings.catch_warnings(action="ignore"),
            ):
                found.append(self._try(style, shortest))
            self.draws |= bool(drawn)
            if len(found) == 2:
                break
        if not found:
            return None
        first, form = found[0], form_of_sample(found[0].result)
        form = _with_ones(form, first.result, found[1].result) if found[1:] else form
        return Outcome(form, form_of_sample(first.changes), first.shares())

    def _try(self, style: int, shortest: int) -> Receipt:
        lender = self.lender
        objects = {
            slot: _copy_of(x.sample) if self.copies else x.sample
            for slot, x in lender.objects.items()
        }
        values = [
            self._addresses(atom, np.float64(id(objects[slot])))
            if slot in objects
            else self._addresses(atom, id(_SOME_TEXT))
            if slot in lender.texts
            else self._made_up(atom, style, shortest)
            for slot, atom in enumerate(lender.atoms)
        ]
        found = self.loan.call(values)
        _require_sound(found.result)
        return found

    def _addresses(self, atom: Atom, address: Any) -> Any:
        return np.full(tuple(map(self._length, atom.type.shape)), address)[()]

    def _made_up(self, atom: Atom, style: int, shortest: int) -> Any:
        if (value := self.lender.cx.evaluate(atom)) is not None:
            return value
        shape = tuple(map(self._length, atom.type.shape))
        noise = np.random.default_rng(style).uniform(0.1, 0.9, shape)
        dtype = atom.type.dtype
        values = _STYLES[style // 2](noise)
        if dtype.kind in "iu":
            values = 3 * values + 1 if style else np.arange(noise.size).reshape(shape) + (not shape)
            values = values % max(shortest, 1) if shape else values
        return np.array(values > 0.5 if dtype.kind == "b" else values).astype(dtype)[()]

    def _length(self, size: Size) -> int:
        def guess(var: Any) -> Size:
            value = self.lender.cx.evaluate(var.size)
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


def _copy_of(sample: Any) -> Any:
    """A copy, in case the function changes it. What cannot be copied, such as a factorisation, is
    taken to be changed by nothing.
    """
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
