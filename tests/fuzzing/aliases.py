"""Names, tuples, lists and objects that come to hold the same arrays, which are then written to."""

from .slices import FLOATS, arguments
from .writing import Dialect, rules_of

GRAMMAR = r"""
preamble := from fuzzing.containers import Body
new_box := Body(0.5, c) || Body(0.5, M[:, k]) || Body(0.5, a * M[1])
new_pair := (a, c) || (c, M[2] * b)
new_held := [c, b] || [M[1], b[::-1]] || [M[0] * 2, M[1] * 3]
new_history := [c] || [M[0] * 2]
new_best := None
new_grown := M[0] * 2 || c || M[1, :k] + 1 || M[k:, 1] || a[k:]
result_history := [z + 0 for z in history]
loss_box := box.v[1]
loss_pair := pair[0][0] * pair[1][2]
loss_held := held[0][1] - held[1][0] * held[0][2]
loss_history := sum(z[1] * i for i, z in enumerate(history))
loss_best := (0.0 if best is None else best[2])
loss_grown := grown @ grown

opening := $loop\n$simple || $compound\n$simple || $simple\n$loop || $grid\n$simple
head := for $next in range(3): || for $next in range($counter): || for $next in range(k + 2):
    || $next = -1\nwhile $next < 2 and $test:\n    $next += 1 || for c in (a, b): || for a in held:
test := $element > $level || $counter % 2 == 0 || $array is $array || best is None || $counter == 1
index := $counter % 3 || 0 || -1 || k
place := $vec || $vec || $vec || $vec || $vec || box.v || held[$index % 2]
array := $vec || $place || $place || pair[$index % 2] || ($vec if best is None else best)
element := $array[$index] || $num
scalar := $element || (0.5 * $element + 0.25)
new := $array * 0.9 || 0.5 * $array + 0.3 * $array[::-1] || $array.copy() || $array * $element / 2
    || M[$index] * 0.5 || np.zeros(len(b))

simple := $place = $array || $place = $array || $place = $new || $place = $new || $place += $new
    || $array[$index] $sets $scalar || $array[$index] $sets $scalar || $array[:] = $array[::-1]
    || $place1, $place2 = $place2, $place1 || a, b, c = b, c, a || a, b = b, $new || a = b = $new
    || $num += $element || $place = $array if $test else $new || best = $array || best = $new
    || pair = ($array, $array) || a, c = pair || held.reverse() || box = Body(0.5, $array)
    || history.append($array) || history.append($new) || $vec = history[-1] || $array[1:] *= 0.9
    || $vec = np.multiply($array, 0.9, out=$array) || $vec = np.asarray($array) || $vec = $array[:]
    || grown = np.append(grown, $scalar) || grown = grown[1:] * 0.9
    || grown = $array || grown *= 0.9
    || $vec = M[$index] || $vec = $array[::-1] || M[$index] = $array || best = None
    || np.fill_diagonal(M, $scalar) || for j in range(k + 1):\n    $array[j] $sets $scalar
    || grown = grown[1:] || grown = $array[$index:] || $num += grown.sum() / 9
"""

DIALECT = Dialect(
    "aliases",
    rules_of(FLOATS + GRAMMAR),
    "M, a, b, k",
    arguments,
    lambda depth, is_slow: (3, 4) if is_slow else (3, 5, 70),
    refusals=("`is` is not supported",),
    statements=2,
)
