"""Lists that grow, long lists, comprehensions and generators."""

import bisect
import collections
import enum
import functools
import heapq
import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, cases, define, slope_agrees, wave

import loopgrad as lg


def trajectory(x, limit):
    states, log, shrinking = [x], [], []
    while x @ x < limit:
        x = 1.1 * states[-1] + np.sin(x) / 9
        states.append(x)
        log.append({"step": len(log), "at": (x[0], x * 2), "note": "fine"})
        shrinking.append(x[: 1 + len(log) % 3].copy())
    return x, states, log, np.array(states), np.concatenate(shrinking), np.column_stack(states[::2])


def test_lists_grow_in_a_loop_of_unknown_length(backend):
    compiled = lg.jit(trajectory, backend=backend)
    for limit in (5.0, 300.0):
        agrees(trajectory, wave(3), limit, compiled=compiled)
    assert compiled.compilations == 1


def test_the_gradient_through_grown_lists():
    def loss(x):
        _, states, log, stacked, joined, columns = trajectory(x, 50.0)
        return (
            states[2][0]
            + log[-1]["at"][1][1]
            + np.sum(stacked**2)
            + joined @ joined
            + columns[1].sum()
        )

    slope_agrees(loss, wave(3))


def test_a_write_to_an_array_in_a_list_is_never_a_snapshot():
    def f(x, n):
        history = []
        for _ in range(n):
            x += 1
            history.append(x)
        return np.array(history)

    agrees(f, wave(2), 30)
    agrees(f, wave(2), 1000)


def total_length(rows, edges):
    return sum(np.sum(row**2) * len(row) for row in rows) + sum(
        w * rows[i][0] for i, w in edges
    ), rows[3]


def test_long_lists_compile_once_whatever_their_length():
    compiled = lg.jit(total_length)
    for count in (20, 31, 400, 57):
        rows = [wave(2 + i % 5) + i for i in range(count)]
        edges = [(i * 7 % count, i / 3) for i in range(2 * count)]
        got, want = compiled(rows, edges), total_length(rows, edges)
        assert got[0] == pytest.approx(want[0])
        assert got[1] is rows[3]
    assert compiled.compilations == 2


def test_the_arrays_of_a_long_list_are_written_and_differentiated():
    def shrink(rows):
        for row in rows:
            row *= 0.5
        return sum(row.sum() for row in rows)

    rows = [wave(1 + i % 3) for i in range(18)]
    agrees(shrink, rows)
    assert [g.tolist() for g in lg.grad(shrink)(rows)] == [[0.5] * len(row) for row in rows]


def halvings(x):
    while abs(x) > 0.01:
        yield x
        x /= 2
    yield from (0.0, 0.0)


EXPRESSIONS = """
[x * 2 for x in v if x > 0], [[x * y for x in v] for y in v],
    [v[:i] * 1 for i in range(n)], {i: v[i] for i in (1, 2)}
np.array([[x, 2 * x] for x in v]), np.stack([v * x for x in v], 1),
    np.hstack([v[:i] for i in range(n)]), np.vstack([[x] for x in v])
list(halvings(v[0])), sum(halvings(v[1])), max(halvings(v[0])),
    next(halvings(v[0])), next((x for x in v if x > 5), None)
list(enumerate(halvings(v[0]), 1)), list(zip(range(3), halvings(v[0]))),
    list(zip(halvings(v[0]), v)), list(map(abs, v)), list(filter(None, range(n)))
sorted(v), sorted(v, key=abs, reverse=True), sorted(zip(v > 0, range(n))),
    sorted({'b': v, 'a': n}.items()), sorted(range(n), key=lambda i: i % 3, reverse=True)
min(range(n), key=lambda i: v[i]), max((x, i) for i, x in enumerate(v)),
    min([], default=n), max('a', 'b'), (n, 1) < (n, 2)
list(itertools.product(range(n), (1.5, 2.5))), list(itertools.combinations(v[:4], 2)),
    list(itertools.permutations(range(3))), list(np.ndindex(2, n))
list(itertools.islice(itertools.count(n), 2, 9, 3)), list(itertools.pairwise(v)),
    list(itertools.accumulate(v)), functools.reduce(max, v), list(itertools.chain(v, v))
[0.0] * n + list(v), list(v).index(v[n - 1]), list(range(n)).count(3), v[3] in list(v),
    {1: 2.0, 3: 4.0}[int(v[0]) + 1], n in {3, 20}, (y := 0) + sum([(y := y + x) for x in v]) + y
list(zip(halvings(v[0]), v, strict=True))
{1: 2.0}[int(v[0]) + 5]
list(v).index(9)
np.array([v[:i] for i in range(n)])
"""


@pytest.mark.parametrize("line", cases(EXPRESSIONS))
def test_expressions(line):
    f = define(
        f"def f(v, n): return {line}", halvings=halvings, itertools=itertools, functools=functools
    )
    agrees(f, wave(20), 20, strict=False, raises=(KeyError, ValueError))


def search(costs, n):
    """A queue, a stack and a table, as plain lists."""
    queue, seen, order = [(0, 0.0)], [False] * n, []
    while queue:
        node, distance = queue.pop(0 if len(order) % 2 else -1)
        if not seen[node]:
            seen[node] = True
            order.insert(0, distance)
            queue += [
                (other, distance + costs[other]) for other in ((2 * node + 1) % n, (node + 3) % n)
            ]
    order.sort()
    del order[1]
    return order, seen


def test_lists_as_queues_and_tables(backend):
    agrees(search, wave(40), 40, backend=backend, strict=False)


def test_a_generator_runs_only_as_far_as_it_is_asked():
    def counted(log):
        for i in itertools.count():
            log[0] += 1
            yield i

    def f(log):
        for i in counted(log):
            if i * i > 50:
                return i

    agrees(f, np.zeros(1))


def test_a_comprehension_stays_one_loop():
    f = lg.jit(lambda v: np.array([np.sin(v) * x for x in v]))
    assert len(str(f.lower(wave(30))).splitlines()) == len(str(f.lower(wave(900))).splitlines())


def shortest_paths(weights, n):
    best, heap, visits = {}, [(0.0, 0)], collections.defaultdict(int)
    recent = collections.deque(maxlen=3)
    while heap:
        distance, node = heapq.heappop(heap)
        visits[node % 4, node > 9] += 1
        if node not in best:
            best[node] = distance
            recent.append(distance)
            for other in ((2 * node + 1) % n, (node + 5) % n):
                heapq.heappush(heap, (distance + abs(weights[other]), other))
    return (
        best,
        dict(visits),
        np.mean(recent),
        bisect.bisect(list(best.values()), 2.0),
        best.get(-1, 0.5),
    )


def test_dicts_with_run_time_keys_and_the_standard_containers():
    agrees(shortest_paths, wave(21), 21, strict=False)
    slope_agrees(lambda w: shortest_paths(w, 21)[0][8], wave(21))


@dataclass
class Reading:
    station: str
    values: np.ndarray
    weight: float


def test_a_long_list_of_objects_and_strings_stays_one_loop():
    def f(readings, word):
        gains = {"a": 1.0, "b": 2.0, "c": 3.0}
        return sum(gains[r.station] * r.weight * r.values.sum() for r in readings) + sum(
            gains[c] for c in word
        )

    agrees(f, [Reading("abc"[i % 3], wave(1 + i % 4), i / 2) for i in range(300)], "abcab" * 90)


def test_unrolling_is_refused_before_it_takes_long():
    with pytest.raises(lg.CompileError, match="300 items"):
        lg.jit(lambda xs: sum(np.sum(x) for x in xs))([1.0, np.ones(2)] * 150)


@dataclass
class Car:
    place: float
    speed: float = 0

    def follow(self, leader, eagerness):
        gap = 9.0 if leader is None else leader.place - self.place
        self.speed += 0.1 * (eagerness * np.tanh(gap) - self.speed)


def drive(eagerness, road, steps):
    first, log = Car(50.0), []
    road.insert(0, first)
    for step in range(steps):
        if step % 7 == 0:
            road.append(Car(-1.0 * step))
        for leader, car in zip([None] + road, road):  # noqa: B905, RUF005
            car.follow(leader, eagerness[0])
            car.place += car.speed
        log.append((step, first.place))
    times, places = zip(*log)  # noqa: B905
    return (
        sum(places) + road[-1].place,
        times,
        max(road, key=lambda car: car.place) is first,
        road[1],
    )


@pytest.mark.parametrize("count", [0, 20])
def test_objects_in_a_growing_list_are_changed(count):
    road = [Car(40.0 - i, 0.5) for i in range(count)]
    agrees(drive, np.array([1.5]), road, 300, strict=False)


def test_the_gradient_through_objects_in_a_list():
    slope_agrees(lambda x: drive(x, [], 300)[0], np.array([1.5]))


def test_a_write_to_an_item_is_seen_through_a_copy_of_its_list():
    def f(x, n):
        rows = [x * i for i in range(n)]
        longer = [*rows[:0], x] + rows  # noqa: RUF005
        longer[1] += 1
        return np.array(rows)

    agrees(f, wave(2), 40)


def test_none_holds_a_place_in_a_list():
    def f(x, n):
        rows = [None] * n
        for i in range(0, n, 2):
            rows[i] = x * i
        return rows

    agrees(f, wave(2), 40)


def test_sets_and_counters():
    def f(codes, window):
        seen, counts = set(), collections.Counter(int(x) for x in codes)
        recent = collections.deque(maxlen=window)
        for i in range(len(codes))[::-1]:
            seen.add((int(codes[i]), i % 2))
            recent.append(codes[:2] * i)
        seen.discard((0, 0))
        return sorted(seen), (1, 1) in seen, counts.most_common(3), np.array(recent)

    agrees(f, wave(300, dtype=int), 20)


def test_a_long_table_with_gaps_and_enums():
    kinds = enum.Enum("Kind", "A B")

    def f(table):
        return sum((size or 3) * (2 if kind is kinds.A else price) for kind, size, price in table)

    agrees(f, [(kinds(1 + i % 2), i % 5 or None, i if i % 3 else 0.5) for i in range(300)])


def test_lists_inside_lists_and_dicts_change():
    def f(weights, n):
        neighbours = collections.defaultdict(list)
        for i in range(n):
            neighbours[i * i % 7].append((i, weights[i]))
        table = [[0.0] * n for _ in range(n)]
        for node, pairs in neighbours.items():
            for other, weight in pairs:
                table[node][other] += weight
        table[3].pop()
        rest = dict(neighbours.items())
        return rest.pop(n % 3 + 1), rest, np.array(table[:3]), table[3]

    agrees(f, wave(300), 300, strict=False)


def test_an_inner_loop_is_unrolled_with_the_one_that_decides_its_length():
    def f(x):
        for layer in range(3):
            for axis in range(layer % 2, 3, 2):
                x = np.cumsum(x, axis)
        return x

    agrees(f, wave(2, 2, 2))


def test_a_star_takes_the_rest_of_a_list_of_unknown_length():
    def f(x):
        first, *middle, last = [v for v in x if v > 0]
        return first, middle, last

    for x in ([1.0, -1, 2, 3, 4], [1.0, -1, -2, -3, 4], [1.0, -1, -2, -3, -4]):
        agrees(f, np.array(x), raises=ValueError)


def test_items_and_slices_are_deleted():
    def f(x):
        kept, counts = [v for v in x if v > 0], collections.Counter("aab")
        queue = collections.deque(kept)
        del kept[1:3], queue[-2], counts["a"], counts["z"], kept[::3]
        return kept, list(queue), dict(counts.items())

    agrees(f, np.array([1.0, -1, 2, 3, 4, 5, 6, 7]))


def test_a_tuple_of_unknown_length_is_no_list():
    def f(x):
        first = second = tuple(v for v in x if v > 0)
        first += (x[0],)
        return first, second, second[1:], (x[1],) + second, type(second) is tuple  # noqa: RUF005

    agrees(f, np.array([1.0, -1, 2]))
    with pytest.raises(lg.CompileError, match="known at compile time"):
        lg.jit(lambda A, at: A[tuple(i for i in at if i >= 0)])(np.eye(3), np.array([1, -1, 2]))


def test_a_loop_sees_what_is_added_to_its_list_and_removed():
    def search(links, x):
        queue, kept = [0], list(x)
        for node in queue:
            queue.extend(int(j) for j in np.flatnonzero(links[node]) if j not in queue)
        for v in kept:
            if v < 0:
                kept.remove(v)
        return queue, kept

    agrees(search, wave(7, 7) > 0.4, np.array([1.0, -1, -2, 3, -4]))


@pytest.mark.parametrize(
    "lines",
    [
        "d = {1: x}; later = d.values(); d[2] = x",
        "items = [x]; later = enumerate(items); items.append(x)",
        "items = [x]; later = map(abs, iter(items)); items.append(x)",
    ],
)
def test_an_iterator_does_not_miss_new_items(lines):
    with pytest.raises(lg.CompileError, match="changes its length"):
        lg.jit(define(f"def f(x):\n  {lines}\n  return list(later)"))(1.0)


def test_a_costly_loop_over_a_product_is_not_unrolled():
    def f(x, grid):
        total = 0.0
        for a, b, c in itertools.product(grid, repeat=3):
            total += np.std(np.sort(np.sin(a * x + b) * c)[1:])
        return total

    grid = [0.1, 0.2, 0.3, 0.4, 0.5]
    agrees(f, wave(5), grid)
    assert str(lg.jit(f).lower(wave(5), grid)).count("= sin ") <= len(grid)


def short_on_the_first_trip(x):
    kept, i = [x[0]], -1
    while i < 2 and x[1] < 9:
        i += 1
        for j in range(i, 3):
            kept.append(x[j] * x[i])
    return np.array(kept)


def short_then_long(x):
    kept = [x[0]]
    for count, scale in ((2, x[1]), (400, 2)):
        for j in range(count):
            kept.append(x[j % 4] * scale)
    return np.array(kept)


def short_then_from_data(x):
    kept = [x[0]]
    for count, _ in ((2, None), (int(abs(x[1]) * 5), "unlike")):
        for j in range(count):
            kept.append(x[j % 4] * j)
    return np.array(kept)


@pytest.mark.parametrize("f", [short_on_the_first_trip, short_then_long, short_then_from_data])
def test_a_loop_that_is_short_only_at_times_grows_a_list(f):
    agrees(f, wave(4))
    slope_agrees(lambda x: np.sin(f(x)).sum(), wave(4))


def test_a_whole_list_is_replaced_by_one_of_unknown_length():
    def f(x, kept):
        for step in x:
            kept[:] = [y + step for y in kept if y > -1]
        return kept

    agrees(f, wave(30), wave(40).tolist(), backend="reference", strict=False)
