"""Making random generators, and seeding them."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from ...frontend import containers, host
from ...frontend.arrays import wide_ints
from ...frontend.arrays.conversion import as_atom, as_index
from ...frontend.containers.columns import Handles
from ...frontend.host import journal, locks
from ...frontend.host.handles import handle_of, kept
from ...frontend.host.materialising import Materialiser
from ...frontend.inputs.reads import ByIdentity
from ...frontend.registry import helper, intrinsic
from ...frontend.state import Trace
from ...frontend.values import List, Opaque, Value, is_number, is_static, kind_of, object_at
from ...ir import BOOL, FLOAT, INT, TRUE, Atom, Builder, as_size, constant
from .streams import GENERATOR, LEGACY, draws, in_python, lock, offset_of_state

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_WORD = np.dtype(np.uint64)
_PROMISES = [(_WORD, ())] * ops.Seeding.WORDS


def _made_by_numpy(cx: Trace, name: str, args: tuple, kwargs: dict[str, Value]) -> Value:
    function = getattr(np.random, name)
    sources = (np.random.Generator, np.random.RandomState, np.random.BitGenerator)
    for x in (*args, *kwargs.values()):
        if issubclass(kind_of(x), sources):
            lock(cx, x)
    sample = np.random.default_rng(0) if name == "Generator" else function(0)
    return host.call(cx, function, args, kwargs, host.opaque(sample))


def _constructor(name: str) -> None:
    def make(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        return _made_by_numpy(cx, name, args, kwargs)

    intrinsic(f"numpy.random.{name}")(make)


for _name in ("Generator", "RandomState", "SeedSequence", *_BIT_GENERATORS):
    _constructor(_name)


def _whole_numbers(cx: Trace, seed: Value) -> Sequence[Value]:
    """Those that the seed is made of, if that is all."""
    parts = containers.contents_of(cx, seed) if isinstance(seed, List) else seed
    parts = parts if type(parts) is tuple else (parts,)
    are_whole = (is_number(x) and np.dtype(kind_of(x)).kind in "iu" for x in parts)
    return parts if all(are_whole) else ()


def _hashed(b: Builder, *call: Any, name: str = "a seed's hash") -> list[Atom]:
    return ops.call_host(b, ops.ROUTINE, name, *call, is_harmless=True)


def _words_for(numbers: Any) -> list[Any]:
    """And last, whether they are a valid seed."""
    sequence = np.random.SeedSequence([max(x, 0) for x in numbers])
    return [*sequence.generate_state(ops.Seeding.WORDS, _WORD), np.bool_(min(numbers) >= 0)]


def _seed_words(cx: Trace, numbers: Sequence[Value]) -> Sequence[Atom]:
    """As `_words_for`. Machine code hashes 64-bit numbers, and Python any that turn out wider."""
    if is_static(tuple(numbers)):
        return [constant(x, x.dtype) for x in _words_for(numbers)]
    b, atoms, fits = cx.b, [], ops.Term(cx.b, TRUE)
    for x in numbers:
        if exact := kind_of(x) is int and wide_ints.exact_of(b, x):
            fits &= exact.fits
        atoms.append(exact.size if exact else as_atom(cx, x))
    make = (passed := Materialiser(cx)).callable_for(tuple(numbers))
    with b.inside() as narrow:
        words = [ops.cast(b, x, _WORD) for x in atoms]
        native = locks.DRAWS, "hash_seed"
        words = _hashed(b, lambda values: _words_for(values)[:-1], words, _PROMISES, native)
        words.append(reduce(operator.and_, [~ops.Term(b, x).less(0) for x in atoms]).atom)
    with b.inside() as wide:
        name, promises = "a seed's hash if it overflows", [*_PROMISES, (BOOL, ())]
        found = _hashed(b, lambda x: _words_for(make(x)), passed.atoms, promises, name=name)
    return ops.branch(b, fits.atom, narrow.finish(words), wide.finish(found))


def _words_of_sequence(cx: Trace, sequence: Value) -> list[Atom]:
    sample = np.random.SeedSequence(0)
    fields = ctypes.string_at(id(sample), type(sample).__basicsize__)
    offset = fields.index(np.uintp(id(sample.pool)).tobytes())

    def run(values: Sequence[Any]) -> list[Any]:
        return list(object_at(values[0] - offset).generate_state(ops.Seeding.WORDS, _WORD))

    place = as_size(ops.cast(cx.b, handle_of(cx.inputs, sequence), INT)) + offset
    return _hashed(cx.b, run, [place], _PROMISES, (locks.DRAWS, "hash_pool"))


@intrinsic("numpy.random.default_rng")
def default_rng(cx: Trace, seed: Value = None) -> Value:
    """From whole numbers or a SeedSequence, a back end may do without the real object."""
    if kind_of(seed := cx.usable(seed)) is np.random.Generator:
        return seed
    if cx.backend.is_native and kind_of(seed) is np.random.SeedSequence:
        words = _words_of_sequence(cx, seed)
    elif cx.backend.is_native and (numbers := _whole_numbers(cx, seed)):
        *words, is_valid = _seed_words(cx, numbers)
        cx.require(is_valid, ValueError, "expected non-negative integer")
    else:
        return _made_by_numpy(cx, "default_rng", (seed,), {})
    make = (passed := Materialiser(cx)).callable_for(seed)

    def run(values: Sequence[Any]) -> list[Any]:
        # Another version may skip some of these calls, so its journal must tell them apart.
        name, own = f"default_rng {values[0]:x}", make(values[len(words) :])
        return [kept(journal.once(name, lambda: np.random.default_rng(own)))]

    offset, operands = offset_of_state(np.random.Generator), (*words, *passed.atoms)
    (handle,) = ops.call_host(
        cx.b, ops.HOST, "default_rng", run, operands, [(FLOAT, ())], kind=ops.Seeding, offset=offset
    )
    return Opaque(handle, np.random.default_rng(0))


@intrinsic((GENERATOR, "spawn"), ("numpy.random.SeedSequence", "spawn"))
def spawn(cx: Trace, parent: Value, n_children: Value) -> Value:
    kind: Any = kind_of(parent)
    asked = as_index(cx, n_children)
    count = ops.size(cx.b, "maximum", asked, 0)
    make = (passed := Materialiser(cx)).callable_for(parent)

    def run(values: Sequence[Any]) -> list[Any]:
        children = journal.once("spawn", lambda: kind.spawn(make(values[1:]), int(values[0])))
        return [np.array([kept(child) for child in children], FLOAT)]

    operands, promise = (asked, *passed.atoms), (FLOAT, (count,))
    (handles,) = host.emit(cx, "spawn", run, operands, [promise], kind=ops.Distinct)
    sample = np.random.default_rng(0) if issubclass(kind, np.random.Generator) else kind(0)
    return containers.new(cx, list, Handles(handles, ByIdentity(sample)))


def _state_changer(name: str) -> None:
    def function(cx: Trace, /, *args: Value, **kwargs: Value) -> None:
        host.call(cx, getattr(np.random, name), args, kwargs, host.NOTHING)

    def method(cx: Trace, rng: Value, /, *args: Value, **kwargs: Value) -> None:
        cx.call(in_python, rng, name, None, *args, **kwargs)

    intrinsic(f"numpy.random.{name}")(function)
    intrinsic((LEGACY, name))(method)


_state_changer("seed")
_state_changer("set_state")


@draws("bytes")
@helper
def bytes_(cx: Trace, rng: Value, length: Value) -> Value:
    method = cx.run_now(getattr, kind_of(rng), "bytes")
    return host.call(cx, method, (rng, length), {}, host.opaque(b""))


@intrinsic("numpy.random.set_bit_generator")
def set_bit_generator(cx: Trace, bitgen: Value) -> None:
    cx.refuse("Compiled code cannot replace `np.random`'s bit generator.", "Do it before the call.")
