"""Array code in short loops: views, slices that change size, overlapping writes, masks and lists.

`x` is a view, `Z` is complex, `kept` a list of numbers and `rows` one of arrays. `wide` is only at
times as long as the others. `q` holds ints, `m` bools and `h` float32, which nothing with a
derivative flows into, since its rounding would hide the slope. `ramp` breaks ties.
"""

import numpy as np
from oracle import wave

from .writing import Dialect, rules_of

FLOATS = r"""
new_n := len(b) || M.shape[1]
new_ramp := np.arange(n) / 7
new_order := np.arange(n) * 2 % n
new_N := M * 0.7 || M.T.copy() || np.outer(a, b) || np.zeros((n, n)) || np.cos(M)
new_c := a * M[0] || M[:, 1].copy() || M[-1] * b || np.full(n, M[1, 1]) || np.zeros(n)
new_s := M[1, 0] || 0.25 || float(M[0, 1])
new_t := a[1] || M[2, 2]
loss_M := np.sum(M[::-1] * M) / len(M)
loss_N := np.sum(N * np.arange(len(N))) / len(N)
loss_a := a @ np.arange(len(a)) / len(a)
loss_b := b @ b[::-1]
loss_c := np.sum(c[1:] * c[:-1])
loss_s := s * 0.7
loss_t := t * t
passed_M := M || N || N.T || M[::-1]
passed_N := N || M || N[:, ::-1]
passed_a := a || b || c[::-1] || M[1]
passed_b := b || c || b[::-1]
passed_c := c || a || N[:, 0]
vec := a || b || c
mat := M || N
num := s || t
sets := = || = || += || -=
level := 0.123 || -0.234 || 0.345 || -0.012
"""

GRAMMAR = r"""
new_q := order.astype(np.int32) || order + 1
new_m := b > 0.1
new_h := (order / 64).astype(np.float32)
new_x := a[1:] || c[::-1] || M[k] || M[::2, 1] || N[1:, k]
new_Z := M[0] + 1j * a || np.exp(1j * b) || c.astype(complex)
new_wide := np.cos(np.arange(n + k) * M[0, 1]) || np.full(n - 1 + k, a[0])
new_kept := [s] || [t, s * 2]
new_rows := [a * 2] || [c[1:].copy(), M[0] + 1]
result_kept := np.array(kept)
result_rows := rows[-1] + 0
loss_Z := np.sum(Z * Z.conj()[::-1] * (1 + 2j)).imag + Z[0].real
loss_x := np.sum(x * x)
loss_wide := wide @ wide / n
loss_kept := np.sin(sum(kept))
loss_rows := rows[-1].sum() * len(rows)

opening := $loop
head := for $next in range(3): || for $next in range($counter): || for $next in range($counter, 3):
    || for $next in range(2, -1, -1): || for $next in range(k + 1): || for $next in (2, 0):
    || $next = -1\nwhile $next < 2 and $test:\n    $next += 1 || for _ in range(n // 2):
    || for $next, t in enumerate($vec[:3]): || for $next in np.arange(k, 3):
test := $element > $level || $index % 2 == 0 || ($test and $test) || ($test or $test) || not $test
    || $element < $level || np.any($vector > 0.876) || np.all($vector > -0.876) || $scalar > $level
index := $counter || $counter || 0 || -1 || 1 || k || q[k] % 3 || -1 - $counter
start := $counter || $counter || k || 1 || m[:3].sum()
windows := : ; ::-1 || $start::2 || 1: ; :-1 ; :0:-1 || $start1: ; :n - $start1 || :-1:2 ; 1::2
    || :$start1 ; n - $start1: || 2: ; 1:-1 ; :-2 || $start1: ; :n - $start1 || ::$start + 1
    || $start1:3 ; :3 - $start1 || $start1::-1 ; :$start1 + 1
element := $num || $vec[$index] || $mat[$index, $index] || $mat[$index][$index]
line := $vec[$window] || $vec[$window] || $mat[$index, $window] || $mat[$window, $index]
block := $mat[$window, $window] || $mat[$window, $window] || $mat.T[$window, $window]

scalar := $element || np.sin($scalar + $scalar) || ($scalar * np.tanh($scalar))
    || ($scalar if $test else $scalar) || np.cos(np.sum($vector)) || ($vector @ $vector / n)
    || np.max($vec + ramp) || np.sin(np.sum($vec1[$vec1 > $level])) || ($vec[m] * h[m]).sum()
    || $vec1[np.argmax($vec1 + ramp)] || np.prod(np.cos($vector))
    || min($scalar, $scalar / 3 + 0.01)
    || ($scalar * q[$index] / n) || np.sin(sum(kept)) || (kept[-1] / len(kept)) || np.sin(x.sum())
    || np.sin(rows[0].sum() + rows[-1].sum()) || (0.5 * $scalar - 0.4 * $scalar)
    || (np.sum($matrix) / n**2) || ($scalar / (2 + $element ** 2)) || (np.trace($matrix) / n)
    || np.sqrt(1 + np.sum($vector ** 2) / n) || np.min($vector + ramp[$window], initial=0.567)
    || np.sin(sum(z * $element for z in $line))
vector := $line || (0.6 * $vector - 0.5 * $vector) || ($vector * np.cos($vector))
    || ($vector * $scalar / 2) || ($matrix @ $vector / n) || ($vector @ $matrix / n)
    || ($matrix.sum(axis=0) / n) || ($matrix.sum(axis=1) / n) || $vector.copy()
    || np.where($vector1 > $level, $vector1, $vector) || (np.cumsum($vector) / n)
    || np.sin(np.sort($vector + ramp[$window])) || np.where(m[$window], $vector, h[$window])
    || ($vector - q[$window] / n) || np.roll($vector, $index) || np.clip($vector, -0.345, 0.456)
    || $vector[::-1] || np.diag($matrix) || np.cumprod(np.cos($vector)) || $vec[order[$window]]
    || np.concatenate((a[:1], $vector))[:-1] || np.stack([$vector, $vector]).mean(0)
    || np.array([z * $element for z in $line]) || np.exp(-($vector ** 2))
    || (np.einsum("ij,ji->i", $matrix, $matrix) / n) || np.maximum($vector, $level)
    || (Z[$window] * ($vector - 0.3j)).real || Z.imag[$window] || abs(Z[$window] + 3) / 3
    || np.sin(($matrix + ramp[$window]).max(axis=1, initial=-0.987))
matrix := $block || (0.5 * $matrix + 0.4 * $matrix) || np.outer($vector, $vector) || $matrix.T
    || (0.5 * $matrix - 0.3 * $vector) || ($matrix @ $matrix / n) || ($matrix * $vector[:, None])
    || np.tanh($matrix) || np.triu($matrix) || np.diag($vector) || ($matrix.cumsum(axis=0) / n)
    || (($vector[:, None, None] * $matrix).sum(1) / n) || np.roll($matrix, $index, axis=1)
    || $matrix1.ravel()[::-1].reshape($matrix1.shape) || np.where($matrix1 > $level, $matrix1, 0)

simple := $line $sets $vector || $line $sets $vector || $num $sets $scalar || $line *= $scalar / 2
    || $vec[$index] $sets $scalar || $mat[$index, $index] $sets $scalar || $block $sets $matrix
    || $block $sets $matrix || $vec $sets 0.6 * $vec[::-1] + $element
    || $mat $sets 0.6 * $mat.T * $vec
    || $vec = 0.5 * $vec + 0.4 * $vec * $element
    || $vec[order] $sets $vec[order] || $block = $vector
    || $vec[order[::-1] // 2] $sets $vec[order] || $mat.reshape(-1)[$index] $sets $scalar
    || a, b = b, a || a, b, c = b, c, a || M, N = N, M || $vec = $vec || s, t = t, $scalar
    || q[$window] += q[$window] // 2 - m[$window] || q[:] = (q * 7 + np.argsort($vec + ramp)) % 11
    || m[$window] = $vector > $level || m[$window] ^= q[$window] % 2 == 0
    || h[$window] -= h[$window] / 4 || $vec[m] = $scalar
    || $vec[m] *= $vec[m] || $mat[m] += $vec / 4
    || np.add.at($vec, q % n, $vec / n) || x[::2] $sets $scalar || x *= $scalar / 2 || x = $vector
    || kept.append($scalar) || rows.append($vector * 0.9) || kept[-1] $sets $scalar
    || $mat1[[$index1, $index2]] = $mat1[[$index2, $index1]] || $mat[order, k] $sets $vec
    || np.multiply($vector, $vector, out=$line) || $vec = $mat[$index] || $vec = $vec[::-1]
    || $vec[$index], $vec[$index] = $element, $element || x = np.append(x, $scalar)
    || Z[$window] $sets (0.4 * $vector + 0.3j * Z[$window]) || Z.real[$window] $sets $vector
    || Z = Z[::-1] * (0.6 + 0.1j * $element) || Z[$index] *= Z[$index] / 2 || Z = np.fft.fft(Z) / n
    || $mat = $mat.T * 0.9 || $mat = $mat.T
    || $mat.ravel()[::n + 1] $sets $vec || $mat = $mat.copy()
    || $vec[:] = np.linalg.solve(np.tanh($mat) + 2 * n * np.eye(n), $vec) || $vec = $vec.copy()
    || np.fill_diagonal($mat, $scalar) || $mat = $mat @ $mat / n || $vec = $mat @ $vec / n
    || if len(wide) == n:\n    wide[:] = $vec || if len(wide) <= n:\n    wide[:] = $vec[:len(wide)]
    || if len(wide) == n:\n    $vec[:] = wide || wide[$index % 2] $sets $scalar
"""


def arguments(n, k, seed):
    waves = wave(n + 2 + k, n)[k:]
    return waves[:n].copy("CCCF"[seed % 4]), waves[n].copy(), np.cos(waves[-1] * 5), k


DIALECT = Dialect(
    "slices",
    rules_of(FLOATS + GRAMMAR),
    "M, a, b, k",
    arguments,
    lambda depth, is_slow: (3, 4, 7) if is_slow else (3, 4, 5, 8, 11, 19, 37, 67),
)
