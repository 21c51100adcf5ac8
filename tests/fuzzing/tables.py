"""Dicts, sets and deques whose keys depend on data, flat and nested.

`table`, `members` and `line` are arguments, so the caller must see what happens to them. Results
and losses depend on the order in which each container is gone through.
"""

from collections import deque

from oracle import wave

from .writing import Dialect, rules_of

GRAMMAR = r"""
preamble := import heapq\nfrom collections import Counter, OrderedDict, defaultdict, deque
new_s := M[0, 1] || 0.25
new_t := M[2, 0] || -0.5
new_p := k || 0 || int(M[0, 0] > 0)
new_sums := {} || {0: M[1, 0]} || defaultdict(float) || dict(table) || OrderedDict({1: 0.5})
    || {i * 8: M[i % 3, 1] for i in range(k + 20)}
new_cells := {} || {(0, 1): M[1, 1]} || defaultdict(lambda: 0.5)
new_counts := Counter() || Counter(int(z * 3.3) for z in M.ravel())
new_seen := set() || {8, 0, 16} || set(members) || {int(z * 33.3) for z in M.ravel()} || {k}
new_other := set(range(k, 40, 3)) || set() || {p, 1, 9}
new_queue := deque() || deque(M[0]) || deque([0.5], 3) || deque(M.ravel(), k + 1)
new_heap := [] || [(M[0, 0], 0)]
new_groups := defaultdict(list) || defaultdict(list, {k: [M[0, 2]]})
new_links := defaultdict(set)
new_rows := defaultdict(dict) || defaultdict(lambda: defaultdict(float))
result_members := list(members)
result_seen := (list(seen), seen)
result_other := list(other)
result_links := ([(i, list(z)) for i, z in links.items()], links)
result_cells := dict(cells)
result_rows := {i: dict(z) for i, z in rows.items()}
loss_M := np.sum(M * M[::-1])
loss_s := s * 0.7
loss_t := t * t
loss_p := p * M[1, 1]
loss_table := sum(np.sin(z + i) for i, z in enumerate(table.values()))
loss_members := sum(np.sin(z + i * M[0, 1]) for i, z in enumerate(members))
loss_line := sum(np.sin(z + i) for i, z in enumerate(line))
loss_sums := sum(np.sin(z + i + j) for i, (j, z) in enumerate(sums.items()))
loss_cells := sum(z * (i - j) for (i, j), z in cells.items())
loss_counts := counts.total() * M[1, 2] / 9
loss_seen := sum(np.sin(z + i * M[0, 2]) for i, z in enumerate(seen))
loss_other := len(other) * M[2, 2] / 9
loss_queue := sum(np.sin(z + i) for i, z in enumerate(queue))
loss_heap := sum(np.sin(z + i + j) for i, (z, j) in enumerate(heap))
loss_groups := sum(np.sin(sum(z) + i) for i, z in groups.items())
loss_links := sum(len(z) for z in links.values()) * M[1, 0] / 9
loss_rows := sum(np.sin(w + i - j) for i, z in rows.items() for j, w in z.items())
passed_sums := sums || table
passed_seen := seen || other || members
num := s || t
mapping := sums || sums || table || rows[$small]
set := seen || seen || other || members || links[$small]
    || (seen if p % 2 else other)
deque := queue || queue || line
small := 0 || $counter % 3 || p % 2 || k
key := $counter || p || $counter * 8 || -$counter || int($element * 23.7) || $counter * p % 7
    || $counter * 1024 + k || 1 || ($counter + k) % 4
pair := ($counter, p) || ($counter % 2, $key) || (0, 1)
sought := $key || $key || $key * 1.0 || $key / 2 || $key > 0 || np.int32($key) || ($key, 0)
level := 0.123 || -0.234 || 0.345
sets := = || += || -=
meet := | || & || - || ^

opening := $loop || $loop || $compound
head := for $next in range(3): || for $next in range(23 + k): || for $next in range($counter % 5):
    || for $next in list($set)[:9]: || for $next, t in list($mapping.items())[:9]:
    || for t in list($deque)[:9]: || for t in groups.get($small, [])[:4]:
    || for $next in list(reversed($mapping))[:4]: || for $next in sorted($set)[-4:]:
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving
    || try:\n$body\nexcept LookupError:\n$body
    || while $deque1 and $deque1[0] > $level:\n    t += $deque1.popleft()
    || while len($set1) > 3:\n    p = (p + $set1.pop()) % 11
    || while len($mapping1) > 5:\n    t += $mapping1.pop(next(iter($mapping1)))
    || for j, z in $mapping1.items():\n    $mapping1[j] = z * 0.5 + j % 3
    || for j in $set:\n    s = s * 0.5 + j % 3
    || for z in groups.get($small, []):\n    t = t / 2 + z
    || for j, z in rows.get($small, {}).items():\n    t = t / 2 + z + j % 2
    || if $key1 in $mapping1:\n    del $mapping1[$key1]
    || if heap:\n    t += heapq.heappop(heap)[0] || if $deque1:\n    t += $deque1.pop()
    || if groups[$small1]:\n    t += groups[$small1].pop()
test := $element > $level || $counter % 3 == 0 || $sought in $mapping || $sought in $set || $set
    || $pair in cells || not $test || ($test and $test) || $set <= $set || $set == $set || $deque
    || $set.isdisjoint($set) || counts[$key] > 1 || $key in links.get($small, ()) || sums == table
element := $num || M[$counter % 3, p % 3] || M[k, $counter % 3]
scalar := $element || (0.5 * $scalar - 0.4 * $scalar) || np.sin($scalar * $scalar)
    || $mapping.get($sought, 0.25) || $mapping[$key] || $mapping.pop($sought, 0.5) || $deque[-1]
    || $mapping.setdefault($key, $element) || cells.get($pair, 0.5) || $deque.popleft()
    || len($set) / 8 || len($mapping) / 8 || np.sin(sum($mapping.values())) || $deque[$small]
    || $mapping.popitem()[1] || len(groups.get($small, ())) / 8 || max($deque, default=0.5)

simple := $mapping[$key] = $scalar || $num $sets $scalar || $mapping[$key] $sets $scalar
    || $mapping1[$key1] = $mapping1.get($key1, 0.0) / 2 + $scalar || $mapping.pop($key, None)
    || cells[$pair] = $scalar || cells.pop($pair, 0) || $mapping.update({$key: $scalar})
    || sums = {j + 1: z for j, z in $mapping.items() if j % 3} || $mapping.clear()
    || sums = dict($mapping) || counts[$key] += 1 || counts.update($set) || del counts[$key]
    || $set.add($key) || $set.add($key) || $set.discard($sought) || $set.remove($key)
    || seen = $set $meet $set || other = $set $meet $set || seen $meet= $set || other $meet= $set
    || $set.update($mapping) || $set.update(range($key, 60, 7)) || $set.clear() || other = set($set)
    || $set.difference_update(range(p, 30)) || other = $set.intersection(range(20))
    || p = (p + next(iter($set), 1)) % 7 || $deque.append($scalar) || $deque.appendleft($scalar)
    || $deque.rotate($key) || $deque.extend(M[k]) || $deque[$small] = $scalar || $deque.clear()
    || $deque.extendleft(M[:, k]) || heapq.heappush(heap, ($element, $key)) || p += 1
    || groups[$small].append($scalar) || groups[$key] = [$scalar] || groups.pop($small, None)
    || groups[$small] += [$scalar, $element] || links[$key] = {$key, p} || rows[$small] = {$key: t}
"""


def arguments(n, k, seed):
    # Those of twenty are packed.
    count = 20 if seed % 3 else 3
    values = wave(count).tolist()
    table = {i * (1 + k): value for i, value in enumerate(values)}
    return wave(n + k, n)[k:], table, set(range(0, count * 8, 8)), deque(values, 24), k


DIALECT = Dialect(
    "tables",
    rules_of(GRAMMAR),
    "M, table, members, line, k",
    arguments,
    lambda depth, is_slow: (3, 4),
    refusals=("",),
    statements=2,
)
