"""Functions written for Numba. Each case is one of them and its arguments."""

import math
import random

import numba as nb
import numpy as np
from numba import float32, float64, int32, int64, literal_unroll, njit, prange, typed, types, uint64
from numba.experimental import jitclass
from numba.extending import overload, register_jitable
from oracle import wave


@njit
def hashes(data, seed):
    fnv, state = uint64(14695981039346656037), seed
    for i in range(uint64(len(data))):
        fnv = (fnv ^ data[i] ^ i) * uint64(1099511628211)
        state = state * 6364136223846793005 + 1442695040888963407
        state ^= state >> 33
    return (
        fnv & (2**64 - 1),
        state * 2**-1,
        state,
        state % 1000,
        int32(state),
        np.uint8(state) + np.uint8(200),
    )


@njit
def edges(x, n, small):
    small[0] = 1000
    small[1:] += small[:-1]
    fused = (small + small[::-1]) // np.uint8(2)
    narrow = np.ones(2, float32)
    numbers = math.sqrt(-x), math.log(0 * x), math.exp(1e3 * x), (-x) ** 0.5, n**-1, math.floor(x)
    return (
        numbers,
        fused,
        sum(small),
        np.clip(small, 4.5, 220.0),
        narrow * 0.1,
        narrow * n,
        narrow[0] * 0.1,
        float(narrow[0] / float32(3)),
    )


@njit(["float32(float32[:], int32)", "float64(float64[:], float64)"], locals={"whole": int64})
def declared(x, scale):
    whole = x[0] * 10
    return x.sum() * scale + whole


@njit(error_model="numpy")
def quiet_ratio(a, b):
    return a / b, a // b


@njit
def ratio(a, b):
    return a / b


def norm(x):
    raise NotImplementedError


@overload(norm)
def _norm(x):
    if isinstance(x, types.Array):
        return lambda x: np.sqrt(np.sum(x * x))
    return lambda x: abs(x)


@register_jitable
def twice(n):
    return n * 2**62


@njit
def in_python(n):
    with nb.objmode(exact="float32"):
        exact = n * 2**62 / 7
    return exact


@njit
def extended(x, parts):
    total = norm(x) + norm(x[0])
    for part in literal_unroll(parts):
        total += norm(part)
    return total, twice(len(x)), in_python(len(x))


@njit(parallel=True)
def shared(x):
    total, highest, rows = 0.0, -np.inf, np.zeros(len(x))
    for i in prange(len(x)):
        rows[i] = np.sum(x[i] ** 2)
        total += math.sin(rows[i])
        highest = max(highest, rows[i])
    return total + highest + rows[0]


@nb.vectorize
def hinge(x, knee):
    return x - knee if x > knee else 0


@nb.vectorize([int32(int32, int32), float64(float64, float64)], identity=1)
def times(x, y):
    return x * y


@nb.guvectorize([(float64[:], float64, float64[:], float64[:])], "(n),()->(n),()")
def smoothed(x, rate, out, last):
    level = x[0]
    for i in range(len(x)):
        level += rate * (x[i] - level)
        out[i] = level
    last[0] = level


@nb.guvectorize("(n)->()")
def total_into(x, out):
    out[0] = x.sum()


def ufuncs(x):
    out, sums, k = np.empty((3, 4)), np.empty(3, np.float32), np.arange(1, 5, dtype=np.int32)
    times(x, x[0], out=out)
    total_into(x, sums)
    methods = times.reduce(x, axis=1), times.accumulate(k), times.outer(k, x[0])
    generalised = smoothed(x, x[:, 0]), smoothed(x[0], 0.5), smoothed(x, 0.5, axis=0)
    return hinge(x, 0.1), hinge(0.5, 0.25), times(k, 2), out, sums, methods, generalised


@nb.stencil(cval=1.0, standard_indexing=("weights",))
def blurred(a, weights):
    return weights[0] * a[-1, 0] + weights[1] * a[0, 2]


@jitclass([("level", float32), ("count", int32), ("history", float64[:])])
class Tracker:
    def __init__(self, level, length=4):
        self.level, self.count = level, 0
        self.history = np.zeros(length)

    def push(self, x):
        self.level += (x - self.level) / 3
        self.history[self.count % len(self)] = self.level
        self.count += 1

    def __len__(self):
        return len(self.history)

    @property
    def spread(self):
        return self.history.max() - self.history.min()


@njit
def tracked(x):
    tracker = Tracker(0.1, 4)
    for value in x:
        tracker.push(value)
    return tracker.spread + tracker.count


VECTOR = float64[:]


@njit
def grouped(keys, x):
    sums, rows = typed.Dict.empty(int64, float32), typed.Dict.empty(types.unicode_type, VECTOR)
    kept, counts = typed.List.empty_list(float64), {}
    for key, value in zip(keys, x):  # noqa: B905
        sums[key] = float32(sums.get(key, float32(0)) + value)
        counts[key] = 1
        kept.append(key)
    rows["x"] = x
    return sums, kept, len(counts), rows["x"], [key * 2 for key in keys]


@njit
def paths(scale, seed):
    np.random.seed(seed)
    random.seed(seed)
    walk = (
        np.random.normal(0.0, scale, 5).sum() + np.random.randint(10) + np.random.rand(2, 2).sum()
    )
    walk += np.random.permutation(5)[0]
    return walk + scale * np.random.exponential() + random.gauss(1.0, scale) + random.random()


def scaled_by(x, factor, out):
    out[0] = x.sum() * factor


def made_inside(x, n):
    @njit("f4(f8, i8)", locals={"whole": int32})
    def wrapped(y, n):
        whole = y * 10
        return whole + n * 2**62 / 2**63

    kind = nb.from_dtype(x.dtype)
    decorate = nb.guvectorize([(kind[:], kind, kind[:])], "(n),()->()")
    return wrapped(x[0], n), decorate(scaled_by)(x, n), njit(lambda k: k << 62)(n)


KEYS = np.array([3, 1, 3, 7])
CASES = {
    "hashes": (hashes, np.arange(200, 230, dtype=np.uint8), 12345),
    "edges": (edges, 1.5, 2, np.array([1, 250, 200], np.uint8)),
    "signature": (declared, wave(3).astype(np.float32), np.int32(3)),
    "other signature": (declared, wave(3), 2),
    "numpy's errors": (quiet_ratio, 1, 0),
    "python's errors": (ratio, np.float64(1), np.float64(0)),
    "extensions": (extended, wave(3), (1.5, -2, wave(2))),
    "prange": (shared, wave(5, 3)),
    "ufuncs": (ufuncs, wave(3, 4)),
    "stencil": (lambda a: blurred(a, a[0]), wave(4, 5)),
    "jitclass": (tracked, wave(7)),
    "factories": (made_inside, wave(3), 3),
    "draws": (paths, 0.5, 7),
}
