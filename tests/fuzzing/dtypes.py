"""Mixed dtypes, three axes, and indices and slices that may fall outside, so that some raise.

`A`, `u` and `v` hold ints or bools of any dtype, and `p` and `s` are Python ints. Floats (`F`, `w`)
are small multiples of a quarter, so their sums and products are exact in any order.
"""

import random

import numpy as np
from oracle import wave

from .writing import Dialect, rules_of

GRAMMAR = r"""
new_n := len(u)
new_A := (M * 4).astype($dtype)[:, None] * np.ones((3, 1), bool) || np.zeros((n, 3, n), $dtype)
    || (np.arange(3 * n * n) * 37).astype($dtype).reshape(n, 3, n)
new_v := (M[0] * 4).astype($dtype) || np.arange(n, dtype=$whole) || u[::-1].copy() || M[1] > 0
new_F := M.astype($float) || M.T.copy()
new_w := M[k].astype($float) || np.zeros(n, $float)
new_p := k || int(M[0, 1]) || n - 2 || 5
new_s := 1 || k - 1
loss_A := np.sum(A % 7 * np.arange(len(A)))
loss_u := np.sum(u % 11 * np.arange(len(u)))
loss_v := np.sum(v % 13 * np.arange(len(v)))
loss_F := np.sum(F[::2])
loss_w := np.sum(w[1:])
loss_p := p % 100
loss_s := s % 10
passed_u := u || v || u[::-1] || A[0, 1]
passed_v := v || u || A[:, 2, 1]
whole := np.int8 || np.int16 || np.int32 || np.int64 || np.uint8 || np.uint16 || np.uint32
dtype := $whole || $whole || np.int64 || bool
float := np.float32 || np.float64
vec := u || v
small := 1 || 2 || 3 || 7 || 100 || -1 || -3 || 0 || True
positive := 1 || 2 || 3 || 5
axis := 0 || 1 || 2 || -1 || (0, 2) || (1, 2) || None

returned := int($scalar) % 100
opening := $loop || $simple || $compound
head := for $next in range(3): || for $next in range($bound, $bound): || for $next in range(k, n):
    || for $next in range($bound, $bound, $step): || for $next in range(n - 1, -1, -2):
    || $next = -1\nwhile $next < 3 and $test:\n    $next += 1
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving || assert $test or $test
    || try:\n$body\nexcept (IndexError, ZeroDivisionError, OverflowError):\n$body
test := $element $compare $small || $scalar $compare $scalar || ($test and $test) || not $test
    || ($integer % 3 == 0).any() || ($real >= 0).all() || $bound < $counter <= $bound
compare := < || <= || == || != || > || >=
bound := $counter || k || p % 9 - 4 || n || -1 || 0 || 2 || n + 2 || -n - 1 || $counter - 2
    || n - $counter || s % 5
step := 1 || 2 || -1 || -2 || 3 || k + 1 || -1 - k || k - 1
wild := $bound:$bound || $bound: || :$bound || $bound:$bound:$step || ::$step || $bound::$step
    || :$bound:$step
windows := : ; ::-1 || : || 1: ; :-1 || $wild || $wild || k: ; :n - k
index := $counter % n || $counter || 0 || -1 || k || p % n || -1 - s % n || $counter - 1 || $bound
middle := 0 || -1 || k || $counter % 3
element := p || s || $counter || $vec[$index] || $vec[$index] || A[$index, $middle, $index]
line := $vec[$window] || $vec[$window] || A[$index, $middle, $window] || A[$window, $middle, $index]
block := A[$window, :, $window] || A[$window, $middle, $window][:, None] || A.T[$window, :, $window]
    || A[$window, ::-1][..., $window]
sign := + || - || * || & || | || ^ || +
sets := = || = || = || += || -= || *= || ^= || |=

scalar := $element || ($scalar $sign $scalar) || ($scalar $sign $small) || ($scalar // $small)
    || ($scalar % $positive) || ($scalar % $scalar) || ($scalar // $scalar)
    || ($scalar >> $positive)
    || abs($scalar) || (-$scalar) || $dtype($vec[$index]) || int($scalar) || $integer.sum()
    || len($integer) || np.count_nonzero($matrix) || $vec.argmax() || $vec[$wild].max()
    || ($integer @ $integer) || int($real.sum()) || min(int($scalar), int($scalar))
    || (int($scalar) if $test else $small + 0) || $matrix.sum() || np.searchsorted(np.sort($vec), p)
    || $integer.prod(dtype=$whole) || A[$wild, $middle, $wild].sum() || round(w[$index])
    || divmod($scalar, $small)[1] || ($scalar $compare $scalar) || $vec[$vec % 2 == 0].size
integer := $line || ($integer $sign $integer) || ($integer $sign $small) || ($scalar $sign $integer)
    || ($integer // $integer) || ($integer % $integer) || ($integer // $small) || (~$integer)
    || ($integer % $small) || ($integer << $positive) || ($integer >> ($integer % 4)) || (-$integer)
    || ($integer ** $positive) || abs($integer) || $integer.astype($dtype) || np.sign($integer)
    || ($integer $compare $integer) || ($integer $compare $small) || ($real $compare $integer)
    || np.where($integer, $integer, $integer) || np.minimum($integer, $integer) || np.sort($integer)
    || np.cumsum($integer) || np.argsort($integer, kind="stable") || $vec[$integer % n]
    || np.maximum.accumulate($integer) || $matrix.sum(axis=(0, 1)) || $matrix.any(axis=(1, 2))
    || $matrix[:, 0].diagonal() || np.clip($integer, $small, 50) || $real.astype(np.int32)
    || np.arange(len($line)) || np.logical_xor($integer, $real) || np.gcd($integer, $integer)
    || ($matrix[:, -1] @ $integer) || np.roll($integer, $bound) || np.repeat($integer, 2)[1::2]
    || $matrix.max(axis=(0, 1), initial=1) || $matrix.argmin(axis=1).sum(0)
real := w[$window] || F[$index, $window] || ($real + $real) || ($real - $integer % 8)
    || ($real * ($integer % 4)) || np.floor($real) || np.round($real) || abs($real) || ($real % 3)
    || ($real // 0.5) || ($integer % 16 / 4) || $real.astype($float) || np.maximum($real, $real)
    || np.where($integer, $real, 0.5) || np.copysign($real, $integer % 3 - 0.5) || np.sort($real)
    || F[$window, $window].sum(axis=0) || np.fmod($real, -1.5) || np.cumsum($real)
matrix := $block || ($matrix $sign $matrix) || ($matrix $sign $integer) || $matrix.T
    || ($integer[:, None, None] $sign $matrix) || $matrix.astype($dtype) || $matrix.cumsum(axis=-1)
    || np.where($matrix > 1, $matrix, $small) || np.sort($matrix, axis=0) || np.flip($matrix, $axis)
    || ($matrix - $matrix.sum(axis=$axis, keepdims=True)) || np.roll($matrix, $bound, axis=0)

simple := $line = $integer || $line = $integer || $line $sets $integer || $line $sets $small
    || $vec[$index] = $scalar % 100 || A[$index, $middle, $index] $sets $vec[$index]
    || p = int($scalar) % 1000 || s += int($scalar) % 7 - 3 || p, s = s, p || $vec[$wild] = $small
    || A[$window, :, $window] = $matrix
    || A[$window, :, $window] $sets $matrix || $vec1 = $vec1[::-1].copy()
    || w[$window] = $real % 16 || F[$window, $index] = $real % 8 || A[A > $small] $sets $positive
    || $vec1[$vec1 % 2 == 1] = $vec[$index] || A[$vec % n, $middle, $vec % n] = $vec
    || A[$vec % n, :, $index] = A[:, :, 0] || np.add.at($vec, $vec % n, $positive) || $vec.sort()
    || A[$wild, $middle, $wild] $sets $positive || $vec1 = ($vec1 $sign $vec).astype($vec1.dtype)
    || A[:, $middle][$vec > 0] = $vec || $vec[:] = np.bincount($vec % n, minlength=n)
    || A.reshape(n, -1)[$index, $wild] = $small
    || np.maximum($line, $line, out=$line, casting="unsafe")
"""


def arguments(n, k, seed):
    dtype = random.Random(seed).choice(["i1", "i2", "i4", "i8", "i8", "u1", "u2", "u4", "?"])
    waves = wave(n + 1 + k, n)[k:]
    return np.round(abs(waves[:n]) * 60) / 4, (waves[n] * 120).astype(int).astype(dtype), k


DIALECT = Dialect(
    "dtypes",
    rules_of(GRAMMAR),
    "M, u, k",
    arguments,
    lambda depth, is_slow: (4, 5) if is_slow or depth > 2 else (4, 5, 9, 17, 35),
    is_smooth=False,
)
