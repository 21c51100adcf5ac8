"""Searches for many keys, which go one of three ways by the spacing of the table and the keys."""

import numpy as np
import pytest

import loopgrad as lg

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RNG = np.random.default_rng(0)
EVEN = np.linspace(-1, 2, 40)
TABLES = [
    EVEN,
    EVEN + RNG.uniform(-0.03, 0.03, 40),
    np.sort(RNG.normal(size=40).round(1)),
    np.r_[-np.inf, EVEN[1:-1], np.inf],
    np.r_[EVEN[:-2], np.nan, np.nan],
    np.zeros(40),
]


def searched(a, v):
    return np.searchsorted(a, v), np.searchsorted(a, v, "right")


def keys_for(table):
    beside = [np.nextafter(table, end) for end in (-np.inf, np.inf)]
    keys = np.r_[table, *beside, RNG.uniform(-2, 3, 300), -np.inf, np.inf, np.nan]
    return RNG.permutation(keys), np.sort(keys)


def assert_same(compiled, f, *args):
    for got, want in zip(compiled(*args), f(*args), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_places_are_numpys():
    compiled = lg.jit(searched)
    for table in TABLES:
        for keys in keys_for(table):
            assert_same(compiled, searched, table, keys)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32, np.complex128])
def test_places_of_other_types_and_lengths(dtype, backend):
    compiled = lg.jit(searched, backend=backend)
    for entries, count in ((30, 256), (0, 20), (1, 3), (13, 0), (200, 129)):
        keys = RNG.integers(0, 220, (count, 2)).astype(dtype).T
        for table in (np.arange(entries), np.sort(RNG.integers(0, 200, entries))):
            assert_same(compiled, searched, table.astype(dtype), keys)


def test_interpolation_is_numpys():
    compiled, samples = lg.jit(np.interp), np.r_[RNG.normal(size=30), np.inf, np.inf, np.ones(8)]
    for table in TABLES[:3]:
        for keys in keys_for(table):
            want = np.interp(keys, table, samples)
            np.testing.assert_allclose(compiled(keys, table, samples), want, 1e-13, 1e-15)


def test_blocks_of_keys_are_shared_among_threads():
    found = str(lg.explain(np.searchsorted, EVEN, np.zeros(10**5)))
    assert "782 trips in order" not in found


@pytest.mark.parametrize("search", [np.argmax, np.argmin])
def test_the_first_extremum_of_a_long_vector_is_found(search):
    compiled, n = (
        lg.jit(lambda x: (search(x), search(x > 0.5), search(x, 0, keepdims=True))),
        17_500,
    )
    for places in ([0, 9], [1023, 1024], [n - 1], [n - 1000, n - 2], [17_407, 17_408], []):
        for value in (2.0, -2.0, np.nan):
            x = np.zeros(n)
            x[places] = value
            assert_same(compiled, compiled.__wrapped__, x)
