"""What machine code must know of NumPy's PCG64 and its ziggurats, found by trying them."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np

# A `bitgen_t` has the address of its state, and then these functions of that.
FUNCTIONS = ("next_uint64", "next_uint32", "next_double", "next_raw")


class Ziggurat(NamedTuple):
    """How a law cuts up a word: the byte that picks a layer, a sign, and a place in the layer."""

    law: str
    dtype: type
    layer_at: int
    sign_at: int | None
    place_at: int
    place_bits: int


def _set(bits: Any, state: int, increment: int, spare: int | None = None) -> None:
    half = {"has_uint32": spare is not None, "uinteger": spare or 0}
    bits.state = {"bit_generator": "PCG64", "state": {"state": state, "inc": increment}, **half}


def _words(address: int, count: int) -> list[int]:
    return list((ctypes.c_uint64 * count).from_address(address))


def c_function(symbol: str) -> int:
    """The linker asks for this."""
    return _bitgen()[1 + FUNCTIONS.index(symbol)]


@cache
def _bitgen() -> list[int]:
    """Its state has the address of two 128-bit numbers, then a flag and the half word it flags."""
    _set(bits := np.random.PCG64(0), 2 << 64 | 1, 4 << 64 | 3, 5)
    bitgen = _words(bits.ctypes.bit_generator.value or 0, 1 + len(FUNCTIONS))
    numbers, spare = _words(bitgen[0], 2)
    assert [*_words(numbers, 4), spare] == [1, 2, 3, 4, 5 << 32 | 1], "PCG64 has another layout"
    return bitgen


@cache
def multiplier() -> int:
    _set(bits := np.random.PCG64(0), 1, 0)
    bits.random_raw()
    return bits.state["state"]["state"]


@cache
def layers(ziggurat: Ziggurat) -> tuple[np.ndarray, np.ndarray]:
    """For each layer, the step between its places, and how many of them are taken at once."""
    rng = np.random.default_rng(0)
    bits, draw = rng.bit_generator, getattr(rng, ziggurat.law)

    def drawn(layer: int, place: int) -> tuple[float, bool]:
        # From a state of 0, the next state and the next word are both the increment.
        _set(bits, 0, word := layer << ziggurat.layer_at | place << ziggurat.place_at)
        x, after = draw(dtype=ziggurat.dtype), bits.state
        is_halved = ziggurat.dtype is np.float32
        return x, after["state"]["state"] == word and after["has_uint32"] == is_halved

    steps = np.array([drawn(layer, 1)[0] for layer in range(256)])
    # What lies under the layer above is taken at once. Too few would only cost time.
    shares = np.minimum(np.roll(steps, 1) / steps, 1) * (1 - 1e-6)
    counts = (shares * 2**ziggurat.place_bits).astype(np.uint64)
    is_sure = [drawn(layer, int(count))[1] for layer, count in enumerate(counts)]
    return steps.astype(ziggurat.dtype), counts * np.array(is_sure)
