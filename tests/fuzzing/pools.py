"""Windows of arrays with four short axes of odd lengths, reduced over several axes at once.

Each is also run in single precision. Small arrays live on the stack, in vectors of mixed
widths, and that is where LLVM has had faults. So these programs are always optimised.
"""

import random

import numpy as np
from oracle import wave

from .writing import Dialect, rules_of

GRAMMAR = r"""
new_X := M || M * 0.5 || M[:, ::-1] || M.copy()
new_out := np.zeros((len(M), 3, 3, M.shape[3]), M.dtype) || M[:, :3, :3] * 0.5
new_row := np.zeros(M.shape[3], M.dtype) || M[0, 1, 2] * 1
new_s := M[0, 0, 0, 0] * 1
loss_out := np.sum(out * out)
loss_row := np.sum(np.sin(row))
loss_s := s
result_X := X.shape
outside := k
returned := s
opening := $grid || $grid || $loop || $simple
head := for $next in range(3): || for $next in range(2): || for $next in range(M.shape[1] // 2 - 1):
test := $counter == $counter || X[0, $counter, 0, 0] > 0 || $counter % 2 == 0
i := $next_innermost % 3
j := $innermost % 3
pool := max || min || sum || mean
patch := X[:, 2 * ($i) : 2 * ($i) + 2, 2 * ($j) : 2 * ($j) + 2]
    || X[:, $i1 : $i1 + 3, $j1 : $j1 + 2]
    || X[:, $i1 : $i1 + 4 : 2, $j1 : $j1 + 3] || X[:, $i:, :2] || out[:, :2, 1:]
matrix := $patch || np.tanh($matrix) || $matrix * row || $matrix * $scalar || np.square($matrix)
    || np.maximum($matrix, 0.1) || ($matrix - $matrix.$pool(axis=(1, 2), keepdims=True))
vector := $matrix.$pool(axis=(1, 2)) || np.$pool($matrix, axis=(1, 2)) || out[:, $i, $j]
    || $matrix.$pool(axis=1).$pool(axis=1) || ($vector * $vector) || (0.5 * $vector - $vector)
    || np.einsum("nijc->nc", $matrix) || $matrix.$pool(axis=(0, 1, 2)) * X[:, 0, 0]
scalar := s || $matrix.$pool() / 9 || $vector.$pool() / 9 || X[0, $i, $j, -1]
    || $matrix.$pool(axis=(0, 3)).$pool() / 9
simple := out[:, $i, $j] = $vector || out[:, $i, $j] = $vector || out[:, $i, $j] += $vector / 4
    || row = np.tanh($matrix.$pool(axis=(0, 1, 2))) || s = np.tanh($scalar) || out[:, $i] *= 0.5
    || row[:] = $vector.$pool(axis=0) / 9 || out[..., 0] = X[:, :3, :3].$pool(axis=3)
    || out = X[:, :6, :6].reshape(len(X), 3, 2, 3, 2, -1).$pool(axis=(2, 4))
"""


def arguments(n, k, seed):
    draw = random.Random(seed)
    shape = (
        draw.choice((1, 2, 3, 4, 5)),
        n,
        n,
        draw.choice((1, 2, 3, 5, 6, 6, 7, 9, 10, 11, 12, 14)),
    )
    return np.roll(wave(*shape, dtype=float), k), k


DIALECT = Dialect(
    "pools", rules_of(GRAMMAR), "M, k", arguments, lambda depth, is_slow: (6, 7), is_optimised=True
)
