"""Python's `hash`, worked out as the program runs."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .... import ops
from ....ir import FLOAT, INT, Atom, Builder, Size, as_size
from ....ops import Term
from ...arrays import wide_ints
from ...arrays.conversion import as_atom, as_index
from ...arrays.wide_ints import UINT
from ...inputs.boxes import Box
from ...inputs.codes import NOT_A_TIME, decoded
from ...state import Trace
from ...state.places import Pooled
from ...values import (
    Choice,
    Coded,
    Container,
    Instance,
    Maybe,
    Mixed,
    Reference,
    Scalar,
    Value,
    is_number,
    is_static,
    kind_of,
)
from .. import texts

# A number's hash is its value modulo this prime, in which a power of two only rotates the bits.
_BITS = 61
_MODULUS = 2**_BITS - 1
# Those of xxHash, as Objects/tupleobject.c uses them.
_PRIME_1, _PRIME_2, _PRIME_5 = 11400714785074694791, 14029467366897019727, 2870177450012600261
_LENGTH_MASK, _FOR_MINUS_ONE = _PRIME_5 ^ 3527539, 1546275796


def hash_of(cx: Trace, key: Value) -> Size:
    """An object that equals only itself has a hash of ours, and so has a NaN."""
    b, key = cx.b, cx.usable(key)
    if isinstance(key, Scalar):
        return _of_number(cx, key)
    if is_number(key) and key == key:
        return Size(hash(key))
    if is_number(key):
        return _of_atom(b, as_atom(cx, key))
    if isinstance(key, Maybe):
        arms = (lambda: hash_of(cx, key.value), lambda: hash_of(cx, None))
        return as_size(ops.either(b, key.is_present, *arms))
    if isinstance(key, tuple) and type(key).__hash__ is tuple.__hash__:
        return _of_tuple(b, [hash_of(cx, item) for item in key])
    if is_static(key) or (isinstance(key, Choice) and is_static(key.options)):
        # These differ from process to process, and a version may be loaded by another.
        options, index = (key.options, key.index) if isinstance(key, Choice) else ((key,), Size(0))
        table = as_atom(cx, cx.inputs.read(None, _hashes, options))
        return as_size(ops.read(b, table, (index,)))
    if isinstance(key, Coded) and is_number(key.codes):
        return _of_coded(b, key.dtype, as_atom(cx, key.codes))
    if isinstance(key, Mixed):
        first, *rest = key.options
        others = Mixed(as_size(key.index) - 1, tuple(rest)) if rest[1:] else rest[0]
        arms = (lambda: hash_of(cx, first), lambda: hash_of(cx, others))
        return as_size(ops.either(b, ops.apply(b, "equal", key.index, 0), *arms))
    if texts.is_text(key):
        return texts.hash_of(b, texts.handle_of(cx, key))
    return _of_object(cx, key)


def rests_on_address(cx: Trace, key: Value) -> bool:
    """Then `hash_of` does not give what Python would."""
    if isinstance(key, Maybe):
        return rests_on_address(cx, key.value)
    if isinstance(key, Mixed):
        return any(rests_on_address(cx, option) for option in key.options)
    if isinstance(key, Instance | Reference) and kind_of(key).__hash__ is object.__hash__:
        return True
    parts = key if isinstance(key, tuple) else _hashed_fields(cx, key)
    return any(rests_on_address(cx, part) for part in parts or ())


def _hashed_fields(cx: Trace, key: Value) -> tuple | None:
    """Of a dataclass whose `__hash__` was written for it."""
    kind: Any = kind_of(key)
    code = dataclasses.is_dataclass(kind) and getattr(kind.__hash__, "__code__", None)
    if not code or "__create_fn__" not in code.co_qualname:
        return None
    fields = [x for x in dataclasses.fields(kind) if (x.compare if x.hash is None else x.hash)]
    return tuple(cx.attribute(key, field.name) for field in fields)


def _hashes(_: None, options: tuple) -> np.ndarray:
    return np.array(list(map(hash, options)))


def _of_coded(b: Builder, dtype: np.dtype, code: Atom) -> Size:
    """That of a time or of bytes rests on Python's own hash of a buffer."""
    if dtype.kind == "f":
        return _of_atom(b, code)

    def run(values: Sequence[Any]) -> list[Any]:
        key = decoded(values[0], dtype)[()]
        return [np.int64(hash(key) if values[0] != NOT_A_TIME else 0)]

    (found,) = ops.call_host(b, ops.ROUTINE, "hash", run, [code], [(INT, ())], is_harmless=True)
    return as_size(found)


def refuse_node(cx: Trace) -> NoReturn:
    cx.refuse(
        "A node of a tree of tuples cannot be a key.", "Give each node a number, and use that."
    )


def _of_object(cx: Trace, key: Value) -> Size:
    kind: Any = kind_of(key)
    if issubclass(kind, Box):
        refuse_node(cx)
    if kind.__hash__ is None:
        cx.fail(TypeError, f"unhashable type: '{kind.__name__}'")
    if not isinstance(key, Instance | Reference | tuple):
        cx.refuse(
            f"A {kind.__name__} as a key or a set's member is not supported here.",
            "Use numbers, strings, or tuples of these.",
        )
    if kind.__hash__ is object.__hash__:
        # One that is in no row and no pool is in no table either.
        held = cx.load(key) if isinstance(key, Container) else key
        return (
            held.row
            if isinstance(held, Reference)
            else held.index
            if isinstance(held, Pooled)
            else Size(0)
        )
    if (fields := _hashed_fields(cx, key)) is not None:
        return hash_of(cx, fields)
    own = cx.call(cx.attribute(key, "__hash__"))
    return _not_minus_one(Term(cx.b, as_index(cx, own)), -2)


def _not_minus_one(code: Term, instead: int) -> Size:
    code = code.cast(INT)
    return as_size(code.equal(-1).select(code.like(instead), code).atom)


def _of_number(cx: Trace, number: Scalar) -> Size:
    if not wide_ints.is_large(number):
        return _of_atom(cx.b, number.atom)
    low, is_negative = wide_ints.as_word(cx, wide_ints.exact_of(cx.b, number))
    return _signed(_reduced(is_negative.select(-low, low)), is_negative)


def _of_atom(b: Builder, atom: Atom) -> Size:
    x, kind = Term(b, atom), atom.type.dtype.kind
    if kind == "c":
        real, imaginary = (Term(b, _of_atom(b, part)).cast(UINT) for part in ops.split(b, atom))
        return _not_minus_one(real + imaginary * sys.hash_info.imag, -2)
    if kind == "f":
        return _of_float(x.stop_gradient().cast(FLOAT))
    if atom.type.dtype == UINT:
        return _signed(_reduced(x), x.not_equal(x))
    x = x.cast(INT)
    is_own_hash = x.less(0).invert() & x.less(_MODULUS)
    size = x.less(0).select(-x, x).cast(UINT)
    return as_size(is_own_hash.select(x, _signed(_reduced(size), x.less(0))).atom)


def _reduced(size: Term) -> Term:
    folded = (size & _MODULUS) + size.right_shift(_BITS)
    return folded.less(_MODULUS).select(folded, folded - _MODULUS)


def _signed(residue: Term, is_negative: Term) -> Size:
    return _not_minus_one(is_negative.select(-residue, residue), -2)


def _of_float(x: Term) -> Size:
    b, size = x.b, x.absolute()

    def of_any() -> Atom:
        # The logarithm may be off by one, and this still leaves a whole number below the modulus.
        exponent = size.log2().floor() - 53
        half = (exponent / 2).floor()
        whole = (size * (-half).exp2() * (half - exponent).exp2()).cast(UINT)
        turn = exponent.cast(INT).remainder(_BITS).cast(UINT)
        turned = (whole.left_shift(turn) & _MODULUS) | whole.right_shift(_BITS - turn)
        special = size.equal(size).select(turned.like(sys.hash_info.inf), turned.like(0))
        return _signed(size.less(np.inf).select(turned, special), x.less(0))

    is_int = size.less(2.0**53) & x.trunc().equal(x)
    return as_size(ops.either(b, is_int.atom, lambda: _not_minus_one(x, -2), of_any))


def _of_tuple(b: Builder, codes: Sequence[Size]) -> Size:
    total = Term(b, Size(_PRIME_5)).cast(UINT)
    for code in codes:
        total += Term(b, code).cast(UINT) * _PRIME_2
        total = (total.left_shift(31) | total.right_shift(33)) * _PRIME_1
    return _not_minus_one(total + (len(codes) ^ _LENGTH_MASK), _FOR_MINUS_ONE)
