"""Loop nests over whole grids: recurrences, stencils, sums and independent trips.

These reach what the `cpu` back end does to loops: lanes, threads, wavefronts and tiles. Every
counter stays off the border, so that its neighbours are in range.
"""

from .slices import FLOATS, arguments
from .writing import Dialect, rules_of

GRAMMAR = r"""
new_order := (np.arange(n) * 3 + k) % n
outside := (k + 1)
opening := $loop || $grid || $grid
head := for $next in range(1, n - 1): || for $next in range(1, n - 1): || for _ in range(k + 1):
    || for $next in range(n - 2, 0, -1): || for $next in range(1, $counter):
    || for $next in range($counter + 1, n - 1): || for $next in range(1, n - 1, 2):
    || for $next in range(max(1, $counter - 2), min(n - 1, $counter + 2)): || for _ in range(9):
    || $next = 0\nwhile $next < n - 2 and $test:\n    $next += 1
test := $element > $level || $counter < $counter || ($counter + $counter) % 2 == 0
    || $counter != $counter || ($test and $test) || $counter > n // 2 || $element < $level
shift := + 0 || + 0 || - 1 || + 1
row := $next_innermost $shift
column := $innermost $shift
index := $counter || $counter $shift || $counter $shift || n - 1 - $counter || 0 || -1 || k
    || order[$counter] || $counter // 2 || ($counter + $counter) % n || $counter - 2
windows := : || : ; ::-1 || 1:-1 ; 2: ; :-2 || 1: ; :-1 || $counter1: ; :n - $counter1 || :$counter
    || $counter + 1:
cell := $mat[$row, $column] || $mat[$row, $column] || $mat[$row, $column] || $mat[$column, $row]
    || $vec[$column] || $vec[$index] || $mat[$index, $index]
element := $cell || $cell || $cell || $num
line := $vec[$window] || $mat[$column, $window] || $mat[$window, $column] || $mat[$index, $window]
block := $mat[$window, $window]

scalar := $element || (0.5 * $scalar + 0.4 * $scalar) || ($scalar * $scalar / 2)
    || (0.3 * $cell - 0.3 * $cell + 0.3 * $cell) || min($scalar + 0.01, $scalar * 0.9)
    || ($scalar if $test else $scalar) || ($vector @ $vector / n) || (np.sum($vector) / n)
    || np.tanh($scalar) || ($counter / n - $scalar / 2) || max($scalar, $level)
vector := $line || (0.5 * $vector - 0.4 * $vector) || ($vector * $scalar / 2)
    || ($block @ $vector / n) || ($vector * $vector / 2) || np.tanh($vector)
    || ($vector @ $block / n)
matrix := $block || (0.5 * $matrix - 0.4 * $matrix) || (0.3 * ($block + $block - $block))
    || np.outer($vector, $vector) || ($matrix * $matrix / 2)

simple := $cell = $scalar || $cell = $scalar || $cell += $scalar / n || $num = $scalar
    || $num += $scalar / n**2 || $line = $vector || $line -= $vector / n || $block = $matrix
    || $block += $matrix / n || $cell *= 0.9 || M, N = N, M || a, c = c, a || $vec = $mat @ $vec / n
    || $cell1, $cell2 = $cell2, $cell1 || $num = max($num, $scalar + 0.01) || $vec = 0.9 * $vec
    || $mat1[$next_innermost, $innermost] = 0.4 * $mat1[$next_innermost, $innermost - 1] +
    0.3 * $mat1[$row, $column] + 0.2 * $scalar
    || $mat1[:, $innermost] = 0.6 * $mat1[:, $column] + 0.3 * $mat[:, $column] * $vec
    || $mat1[1:-1, 1:-1] $sets 0.1 * ($mat1[2:, 1:-1] + $mat1[1:-1, :-2] - $mat[:-2, 2:])
    || $vec1[1:] -= $vec2[:-1] / n\n$vec1[:-1] += $vec2[1:] / n
"""

DIALECT = Dialect(
    "nests",
    rules_of(FLOATS + GRAMMAR),
    "M, a, b, k",
    arguments,
    lambda depth, is_slow: (5, 6) if is_slow or depth > 3 else (6, 9) if depth > 2 else (7, 19, 35),
)
