"""Products of tensors."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .... import ops
from ....frontend.arrays import memory, views
from ....frontend.arrays.broadcasting import broadcast_shape, conform, is_one, stretch
from ....frontend.arrays.conversion import as_array, as_atom, common_dtype
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Array, Value, is_number
from ....ir import BOOL, INT, ZERO, Atom, Builder, Size, estimate
from ...arguments import axes_argument, dtype_argument
from ...results import store
from .products import converted

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# Multiply-adds from which it pays to pack the factors as matrices, for BLAS.
_LARGE = 2**20
# Up to this many factors, every order of the products is tried.
_FEW = 5


class Factor(NamedTuple):
    atom: Atom
    letters: str

    @property
    def lengths(self) -> dict[str, Size]:
        return dict(zip(self.letters, self.atom.type.shape, strict=True))

    def ordered(self, b: Builder, letters: str) -> Atom:
        return ops.transpose(b, self.atom, [self.letters.index(letter) for letter in letters])


@intrinsic(np.einsum)
def einsum(
    cx: Trace,
    *operands: Value,
    out: Value = None,
    dtype: Value = None,
    order: Value = "K",
    casting: Value = "safe",
    optimize: Value = False,
) -> Value:
    subscripts, given = _subscripts(cx, operands)
    arrays = [as_array(cx, x) for x in given]
    # NumPy finds the faults in the subscripts, given arrays of the same ranks.
    cx.run_now(np.einsum, subscripts, *(np.zeros((1,) * len(a.shape)) for a in arrays))
    terms, result = _parsed(subscripts, [len(a.shape) for a in arrays])
    named = [_diagonals(cx, a, term) for a, term in zip(arrays, terms, strict=True)]
    (first, letters), *others = named
    if result and not others and len(letters) == len(result) and out is None:
        return views.arranged(cx.b, first, [letters.index(letter) for letter in result])
    dtype = dtype_argument(cx, dtype) or common_dtype(cx, arrays if out is None else [*arrays, out])
    factors = [Factor(as_atom(cx, cx.call(converted, a, dtype, casting)), own) for a, own in named]
    atom = _product(cx.b, _broadcast(cx, factors), result)
    product = memory.new_array(cx, atom, order == "C") if result else memory.result(cx, atom)
    return store(cx, product, out, casting)


def _subscripts(cx: Trace, operands: Sequence[Value]) -> tuple[str, Sequence[Value]]:
    """The subscripts as a string, whichever way they were given, and the arrays."""
    if len(operands) < 2:
        cx.fail(ValueError, "einsum needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        return operands[0], operands[1:]

    def spelled(sublist: Value) -> str:
        labels = cx.constant(tuple(cx.unpack(sublist)), "A subscript of `np.einsum`")
        if any(label is not ... and label not in range(len(_LETTERS)) for label in labels):
            cx.fail(ValueError, "subscript is not within the valid range [0, 52)")
        return "".join("..." if label is ... else _LETTERS[label] for label in labels)

    result = "->" + spelled(operands[-1]) if len(operands) % 2 else ""
    return ",".join(map(spelled, operands[1::2])) + result, operands[:-1:2]


def _parsed(subscripts: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """A letter for each axis of each operand, and of the result."""
    given, arrow, result = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in _LETTERS if letter not in given)[: max(hidden)]
    if not arrow:
        result = "..." + "".join(letter for letter in _LETTERS if given.count(letter) == 1)
    terms = [t.replace("...", spare[len(spare) - n :]) for t, n in zip(terms, hidden, strict=True)]
    return terms, result.replace("...", spare)


def _diagonals(cx: Trace, a: Array, letters: str) -> tuple[Array, str]:
    """A view in which no letter is repeated."""
    letter = next((letter for letter in letters if letters.count(letter) > 1), None)
    if letter is None:
        return a, letters
    pair = [letters.index(letter), letters.rindex(letter)]
    rest = [axis for axis in range(len(letters)) if axis not in pair]
    a = views.arranged(cx.b, a, pair + rest)
    message = f"the axes named '{letter}' in one operand have lengths {{}} and {{}}"
    cx.require(ops.apply(cx.b, "equal", *a.shape[:2]), ValueError, message, *a.shape[:2])
    a = views.extend(cx.b, a, views.WriteableDiagonal(a.shape[1:]))
    return _diagonals(cx, a, letter + "".join(letters[axis] for axis in rest))


def _broadcast(cx: Trace, factors: Sequence[Factor]) -> list[Factor]:
    """With one length for each letter. A factor loses the axes along which it would repeat."""
    lengths = {
        letter: broadcast_shape(cx, [(f.lengths[letter],) for f in factors if letter in f.letters])[
            0
        ]
        for factor in factors
        for letter in factor.letters
    }
    fitted = []
    for factor in factors:
        own = factor.lengths
        kept = "".join(x for x, n in own.items() if not _repeats(cx, n, lengths[x]))
        index = tuple(ops.Span(ZERO, n) if x in kept else ZERO for x, n in own.items())
        shape = tuple(lengths[letter] for letter in kept)
        message = "the operands of einsum could not be broadcast together"
        fitted.append(Factor(stretch(cx, ops.read(cx.b, factor.atom, index), shape, message), kept))
    return fitted


def _repeats(cx: Trace, own: Size, common: Size) -> bool:
    return own != common and is_one(cx, own) and not is_one(cx, common)


def _product(b: Builder, factors: Sequence[Factor], result: str) -> Atom:
    """The sum of products, taken two factors at a time."""
    dtype = factors[0].atom.type.dtype
    left = [Factor(ops.cast(b, x, INT if dtype == BOOL else dtype), own) for x, own in factors]
    for positions in _cheap_order(factors, result):
        chosen = [left.pop(position) for position in sorted(positions, reverse=True)]
        product = chosen.pop()
        while chosen:
            other = chosen.pop()
            needed = result + "".join(factor.letters for factor in left + chosen)
            product = _pair(b, product, other, needed)
        left.append(product)
    return ops.cast(b, _summed(b, left[0], result).ordered(b, result), dtype)


def _cheap_order(factors: Sequence[Factor], result: str) -> list[tuple[int, ...]]:
    """The positions of the factors to multiply at each step. Their product goes last."""
    if len(factors) < 3:
        return [tuple(range(len(factors)))]
    models = [
        np.broadcast_to(False, [max(int(estimate((n,))), 1) for n in factor.atom.type.shape])
        for factor in factors
    ]
    subscripts = ",".join(factor.letters for factor in factors) + "->" + result
    search = "optimal" if len(factors) <= _FEW else "greedy"
    return np.einsum_path(subscripts, *models, optimize=(search, 2**62))[0][1:]


def _summed(b: Builder, factor: Factor, needed: str) -> Factor:
    axes = [axis for axis, letter in enumerate(factor.letters) if letter not in needed]
    kept = "".join(letter for letter in factor.letters if letter in needed)
    return Factor(ops.reduce(b, "add", factor.atom, axes), kept)


def _pair(b: Builder, x: Factor, y: Factor, needed: str) -> Factor:
    x, y = _summed(b, x, needed + y.letters), _summed(b, y, needed + x.letters)
    lengths = x.lengths | y.lengths
    shared = [letter for letter in x.letters if letter in y.letters]
    stack = "".join(letter for letter in shared if letter in needed)
    depth = "".join(letter for letter in shared if letter not in needed)
    rows, columns = ("".join(n for n in z.letters if n not in shared) for z in (x, y))
    if not (rows and columns and depth) or estimate(tuple(lengths.values())) < _LARGE:
        out = "".join(sorted(stack + rows + columns, key=needed.index))
        return Factor(ops.dot(b, x.atom, y.atom, ops.Contraction(x.letters, y.letters, out)), out)

    def matrices(factor: Factor, *groups: str) -> Factor:
        """With each group of axes merged into one, which is named after the first."""
        if all(len(group) == 1 for group in groups) and factor.letters.startswith(stack):
            return factor
        shape = tuple(ops.times(b, *map(lengths.__getitem__, g)) for g in (*stack, *groups))
        merged = ops.reshape(b, factor.ordered(b, stack + "".join(groups)), shape)
        return Factor(merged, stack + "".join(group[0] for group in groups))

    x, y = matrices(x, rows, depth), matrices(y, depth, columns)
    contraction = ops.Contraction(x.letters, y.letters, stack + rows[0] + columns[0])
    out = stack + rows + columns
    product = ops.dot(b, x.atom, y.atom, contraction)
    return Factor(ops.reshape(b, product, tuple(lengths[letter] for letter in out)), out)


@intrinsic(np.tensordot)
def tensordot(cx: Trace, a: Value, b: Value, axes: Value = 2) -> Value:
    a, b = as_array(cx, a), as_array(cx, b)
    if is_number(axes):
        count = cx.constant(axes, "`axes`")
        axes = tuple(range(-count, 0)), tuple(range(count))
    ours, theirs = (
        axes_argument(cx, given, len(x.shape))
        for given, x in zip(cx.unpack(axes), (a, b), strict=True)
    )
    if len(ours) != len(theirs):
        cx.fail(ValueError, "shape-mismatch for sum")
    left, right = _LETTERS[: len(a.shape)], list(_LETTERS[len(a.shape) :][: len(b.shape)])
    shape = list(b.shape)
    for i, j in zip(ours, theirs, strict=True):
        right[j], shape[j] = left[i], a.shape[i]
    dtype, both = common_dtype(cx, (a, b)), left + "".join(right)
    y = conform(cx, as_atom(cx, b, dtype), tuple(shape), "shape-mismatch for sum")
    factors = Factor(as_atom(cx, a, dtype), left), Factor(y, "".join(right))
    result = "".join(letter for letter in both if both.count(letter) == 1)
    return memory.new_array(cx, _product(cx.b, factors, result))
