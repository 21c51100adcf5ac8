"""Machine code for random draws. See Note [Draws] in library/random/streams.py.

From a PCG64, most draws take one step and a product. That is tried on a copy of the state, which
is kept if it succeeds. Otherwise NumPy's function starts from the state as it was.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ....frontend.host.locks import BINOMIAL_WORDS, DRAWS, SPARE_NORMAL_AT
from ....ir import FLOAT, FLOAT32, INT, Type
from ....ops import Seeding
from ...llvm.builder import POINTER, UNSIGNED, Function, Place, Value, constant_data
from ...llvm.computation import Computation
from ...llvm.procedures import Int, Pointer, procedure
from ...loop_ir.expressions import Expr, Kind, Storage
from ...loop_ir.statements import HostCall
from ..runtime import c_api, pcg
from .frames import Frame

_HALF, _DOUBLE_WORD = np.dtype(np.uint32), np.dtype("V16")
# The halves in the pool of a SeedSequence, unless it is told otherwise.
_POOL = 4
# No array overlaps a generator.
_STATES = Storage(Kind.INPUT, Type(INT))


def _function_of_pcg(f: Frame, symbol: str) -> Value:
    name = f.external(symbol, pcg.__name__)
    return f.value(Place(f"@{name}", symbols={name: f"@{name} = external global i8"}))


def _part(f: Frame, start: Value, offset: int, dtype: np.dtype) -> Place:
    return f.field(start, offset, dtype)._replace(marks=f", align 4{f.alias_mark(_STATES)}")


def _is_pcg(f: Frame, bitgen: Value) -> Value:
    return f.load(_part(f, bitgen, 8, POINTER)).equal(_function_of_pcg(f, "next_uint64"))


class _Pcg:
    """A copy of a generator's state, which LLVM keeps in registers."""

    def __init__(self, f: Frame, bitgen: Value) -> None:
        outer = f.load(_part(f, bitgen, 0, POINTER))
        inner = f.load(_part(f, outer, 0, POINTER))
        homes = [_part(f, inner, 0, _DOUBLE_WORD), *(_part(f, outer, n, _HALF) for n in (8, 12))]
        copies = [f.variable(f.load(home)) for home in homes]
        self.f, self._increment = f, f.load(_part(f, inner, 16, _DOUBLE_WORD))
        self._state, self._has_spare, self._spare = copies
        self._pairs, self._is_halved = list(zip(homes, copies, strict=True)), False

    def keep(self) -> None:
        for home, copy in self._pairs if self._is_halved else self._pairs[:1]:
            self.f.store(home, self.f.load(copy))

    def word(self) -> Value:
        f = self.f
        f.store(self._state, state := f.load(self._state) * pcg.multiplier() + self._increment)
        high = (state >> 64).cast(UNSIGNED)
        folded = high.bitwise_xor(state.cast(UNSIGNED))
        return f.call(UNSIGNED, "llvm.fshr.i64", folded, folded, high >> 58)

    def half(self) -> Value:
        """The low half of a word, and the next time its high half."""
        f, self._is_halved = self.f, True
        found, had_spare = f.variable(f.load(self._spare)), f.load(self._has_spare).truth
        with f.when(~had_spare):
            f.store(found, (word := self.word()).cast(_HALF))
            f.store(self._spare, (word >> 32).cast(_HALF))
        f.store(self._has_spare, (~had_spare).cast(_HALF))
        return f.load(found).cast(UNSIGNED)

    def bits_for(self, dtype: np.dtype) -> Value:
        return self.word() if dtype == FLOAT else self.half()


# A draw, and whether it stands.
Attempt = tuple[Value, Value]


def _uniform(dtype: np.dtype, bits: _Pcg) -> Attempt:
    digits = np.finfo(dtype).nmant + 1
    whole = bits.bits_for(dtype) >> (8 * dtype.itemsize - digits)
    return whole.cast(INT).cast(dtype) * 2.0**-digits, bits.f.value(True)


def _from_ziggurat(ziggurat: pcg.Ziggurat, bits: _Pcg) -> Attempt:
    f, word = bits.f, bits.bits_for(dtype := np.dtype(ziggurat.dtype))
    layer = (word >> ziggurat.layer_at) & 255
    place = (word >> ziggurat.place_at) & (2**ziggurat.place_bits - 1)

    def entry(table: np.ndarray) -> Value:
        data = constant_data(f"{ziggurat.law}.{dtype}.{table.dtype}", table.tobytes())
        return f.load(Place(f.item(data, layer, table.dtype), table.dtype))

    step, count = map(entry, pcg.layers(ziggurat))
    x = place.cast(INT).cast(dtype) * step
    if ziggurat.sign_at is not None:  # A branch would be mispredicted every other time.
        unsigned = np.dtype(f"u{dtype.itemsize}")
        sign = (word >> ziggurat.sign_at).cast(unsigned) << (8 * dtype.itemsize - 1)
        x = x.bits_as(unsigned).bitwise_xor(sign).bits_as(dtype)
    return x, place < count


def _scaled(standard: Callable[[_Pcg], Attempt], bits: _Pcg, *params: Value) -> Attempt:
    """The scale is the last parameter, and a location may come before it."""
    x, stands = standard(bits)
    return (params[0] + params[1] * x if params[1:] else params[0] * x), stands


def _bounded(bits: _Pcg, first: Value, span: Value, *_: Value) -> Attempt:
    """Lemire's method, for 2 to 2**32 - 1 values."""
    count = span.cast(UNSIGNED) + 1
    product = bits.half() * count
    return first + (product >> 32).cast(INT), (count > 1) & ((product & 2**32 - 1) >= count)


def _ziggurat(*fields: Any) -> Callable[[_Pcg], Attempt]:
    return partial(_from_ziggurat, pcg.Ziggurat(*fields))


_ATTEMPTS: dict[str, Callable[..., Attempt]] = {
    "standard_uniform": partial(_uniform, FLOAT),
    "standard_uniform_f": partial(_uniform, FLOAT32),
    "standard_normal": _ziggurat("standard_normal", np.float64, 0, 8, 9, 52),
    "standard_normal_f": _ziggurat("standard_normal", np.float32, 0, 8, 9, 23),
    "standard_exponential": _ziggurat("standard_exponential", np.float64, 3, None, 11, 53),
    "bounded_uint64": _bounded,
}
for _law in ("uniform", "normal", "exponential"):
    _ATTEMPTS[_law] = partial(_scaled, _ATTEMPTS[f"standard_{_law}"])


def _legacy_normal(f: Frame, bitgen: Value, loc: Value, scale: Value) -> Value:
    """Marsaglia's polar method makes two at a time, and a RandomState keeps one for later."""
    has_spare = _part(f, bitgen, SPARE_NORMAL_AT, _HALF)
    spare = _part(f, bitgen, SPARE_NORMAL_AT + 8, FLOAT)
    found, had_spare = f.variable(f.load(spare)), f.load(has_spare).truth
    f.store(spare, 0.0)
    with f.when(~had_spare), f.loop():
        x, y = (2.0 * _by_numpy(f, "standard_uniform", FLOAT, bitgen) - 1.0 for _ in range(2))
        square = x * x + y * y
        f.repeat_unless((square < 1.0) & (square > 0.0))
        factor = (-2.0 * f.call(FLOAT, "log", square) / square).sqrt()
        f.store(spare, factor * x)
        f.store(found, factor * y)
        f.break_unless(f.value(False))
    f.store(has_spare, (~had_spare).cast(_HALF))
    return loc + scale * f.load(found)


def _legacy_exponential(f: Frame, bitgen: Value, scale: Value) -> Value:
    return scale * -f.call(FLOAT, "log", 1.0 - _by_numpy(f, "standard_uniform", FLOAT, bitgen))


# RandomState's older algorithms, which NumPy does not export.
_LEGACY: dict[str, Callable[..., Value]] = {
    "legacy_normal": _legacy_normal,
    "legacy_lognormal": lambda f, *args: f.call(FLOAT, "exp", _legacy_normal(f, *args)),
    "legacy_exponential": _legacy_exponential,
}


def _by_numpy(f: Frame, law: str, dtype: np.dtype, bitgen: Value, *params: Value) -> Value:
    if law in _LEGACY:
        return _LEGACY[law](f, bitgen, *params)
    if law == "binomial":
        with f.at_entry():
            f.store(memory := f.alloca(INT, count=BINOMIAL_WORDS), 0)
        params = (*params, f.value(memory))
    return f.call(dtype, f.external(f"random_{law}", DRAWS), bitgen, *params, attributes="nounwind")


def _one(f: Frame, law: str, dtype: np.dtype, bitgen: Value, *params: Value) -> Value:
    found, end = f.alloca(dtype), f.fresh("drawn")
    if law in _ATTEMPTS:
        f.jump_unless(_is_pcg(f, bitgen), otherwise := f.fresh("otherwise"))
        x, stands = _ATTEMPTS[law](bits := _Pcg(f, bitgen), *params)
        with f.when(~stands, is_rare=True):
            f.jump(otherwise)
        bits.keep()
        f.store(found, x)
        f.jump(end)
        f.label(otherwise)
    f.store(found, _by_numpy(f, law, dtype, bitgen, *params))
    f.label(end)
    return f.load(found)


def _fill(f: Frame, law: str, out: Storage, bitgen: Value, *operands: Value) -> None:
    (*params, count), dtype, start, done = operands, out.type.dtype, f.base(out), f.variable(0)

    def put(x: Value) -> None:
        f.store(Place(f.item(start, at := f.load(done), dtype), dtype, 1, f.alias_mark(out)), x)
        f.store(done, at + 1)

    with f.loop():
        if law in _ATTEMPTS:
            with f.when(_is_pcg(f, bitgen)):
                bits = _Pcg(f, bitgen)
                with f.loop():
                    f.break_unless(f.load(done) < count)
                    x, stands = _ATTEMPTS[law](bits, *params)
                    f.break_unless(stands)
                    bits.keep()
                    put(x)
        f.break_unless(f.load(done) < count)
        put(_by_numpy(f, law, dtype, bitgen, *params))


def _partners(f: Frame, out: Storage, bitgen: Value, count: Value) -> None:
    """What a shuffle swaps each place with, from the last down to place 1: none beyond itself.

    A quarter of the draws are too large. Each is stored anyway, since a branch would cost more.
    """
    start, place = f.base(out), f.variable(count - 1)

    def offer(draw: Callable[[Value], Value]) -> None:
        with f.loop():
            f.break_unless((last := f.load(place)) > 0)
            partner = draw(last).cast(INT)
            f.store(f.word(start, last)._replace(marks=f.alias_mark(out)), partner)
            f.store(place, last - (partner <= last).cast(INT))

    def masked(half: Value, last: Value) -> Value:
        return half & (half.like(-1) >> f.call(UNSIGNED, "llvm.ctlz.i64", last, True))

    with f.when(_is_pcg(f, bitgen) & (count <= 2**32)):
        bits = _Pcg(f, bitgen)
        offer(lambda last: masked(bits.half(), last))
        bits.keep()
    offer(partial(_by_numpy, f, "interval", INT, bitgen))


def _seeded(f: Frame, words: list[Value]) -> Value:
    """A `bitgen_t` and all that it points to, which last until this statement is next reached."""

    def number(at: int) -> Value:
        high, low = (word.cast(_DOUBLE_WORD) for word in words[at : at + 2])
        return high << 64 | low

    increment, inner = number(2) << 1 | 1, f.alloca(_DOUBLE_WORD, count=2, alignment=16)
    f.store(inner, (increment + number(0)) * pcg.multiplier() + increment)
    f.store(f.field(inner, 16, _DOUBLE_WORD), increment)
    functions = [_function_of_pcg(f, symbol) for symbol in pcg.FUNCTIONS]
    bitgen = f.on_stack([outer := f.on_stack([inner, 0]), *functions])
    f.pinned.update(x.address for x in (inner, outer, bitgen))
    return f.value(bitgen)


def _half(f: Function, start: Place | Value, index: Value) -> Place:
    return Place(f.item(start, index, _HALF), _HALF)


def _folded(x: Value) -> Value:
    return x.bitwise_xor(x >> 16)


def _hasher(f: Function, first: int, growth: int) -> Callable[[Value], Value]:
    """One of SeedSequence's two, whose key changes with each use."""
    key = f.variable(np.uint32(first))

    def hashed(x: Value) -> Value:
        f.store(key, (old := f.load(key)) * growth)
        return _folded(x.bitwise_xor(old) * f.load(key))

    return hashed


@procedure("noinline")
def _mix_pool(f: Function, numbers: Pointer, count: Int, halves: Pointer, pool: Pointer) -> None:
    """`SeedSequence(numbers).pool`. `halves` has room for all of theirs, and for a pool."""
    length, hashed, half = f.variable(0), _hasher(f, 0x43B0D7E5, 0x931E8875), partial(_half, f)
    f.do("llvm.memset.p0.i64", halves, np.uint8(0), 4 * _POOL, False)
    with f.counting(0, count) as i:
        number, at = f.load(f.word(numbers, i, UNSIGNED)), f.load(length)
        f.store(half(halves, at), number.cast(_HALF))
        f.store(half(halves, at + 1), high := (number >> 32).cast(_HALF))
        f.store(length, at + 1 + high.truth.cast(INT))
    with f.counting(0, _POOL) as i:
        f.store(half(pool, i), hashed(f.load(half(halves, i))))
    # Each of the pool, and then each half that it had no room for, is mixed into the others.
    sources = f.load(length).maximum(_POOL)
    with f.counting(0, sources) as i, f.counting(0, _POOL) as j, f.when(i.not_equal(j)):
        source = hashed(f.load(half((i < _POOL).select(pool, halves), i)))
        f.store(half(pool, j), _folded(f.load(half(pool, j)) * 0xCA01F9DD - source * 0x4973F715))


def _words_from(f: Frame, pool: Place | Value, length: Value | int) -> list[Value]:
    """`SeedSequence.generate_state`."""
    out, hashed = f.alloca(INT, count=Seeding.WORDS), _hasher(f, 0x8B51F9DD, 0x58F38DED)
    with f.counting(0, 2 * Seeding.WORDS) as i:
        f.store(_half(f, out, i), hashed(f.load(_half(f, pool, i % length))))
    return [f.load(f.word(out, i, UNSIGNED)) for i in range(Seeding.WORDS)]


def emit(f: Frame, call: HostCall) -> None:
    """For a function whose home is DRAWS."""
    assert call.function and call.function.native
    computation, name, result = Computation(f), call.function.native[1], call.received[0]
    args, found = [computation.value(x) for x in call.sent if isinstance(x, Expr)], []
    if isinstance(call.function, Seeding):
        found = [(_seeded(f, args).cast(INT) - call.function.offset).cast(FLOAT)]
    elif name == "hash_seed":
        halves, pool = f.alloca(_HALF, count=2 * len(args) + _POOL), f.alloca(_HALF, count=_POOL)
        _mix_pool(f, f.on_stack(args), len(args), halves, pool)
        found = _words_from(f, pool, _POOL)
    elif name == "hash_pool":  # from the place where a SeedSequence has its array
        array = f.load(f.word(args[0].cast(POINTER), 0, POINTER))
        parts = c_api.ARRAY.data, c_api.ARRAY.dimensions
        data, shape = (f.load(f.field(array, offset, POINTER)) for offset in parts)
        found = _words_from(f, data, f.load(f.word(shape, 0)))
    elif isinstance(result, Expr):
        found = [_one(f, name, result.dtype, args[0].cast(POINTER), *args[1:])]
    elif name == "partners":
        _partners(f, result.storage, args[0].cast(POINTER), args[1])
    else:
        _fill(f, name, result.storage, args[0].cast(POINTER), *args[1:])
    variables = [var for x in call.received if isinstance(x, Expr) for var in x.variables]
    f.variables.update(zip(variables, found, strict=True))
