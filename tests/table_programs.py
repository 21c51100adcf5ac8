"""Programs that are built on dicts, sets and deques, as people write them.

Each of `CASES` is a function and its arguments. One whose first is a float array has a gradient.
"""

import copy
import heapq
import math
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass

import numpy as np

rng = np.random.default_rng(0)
CASES = {}

X, KEYS, EDGES = rng.random(200), rng.integers(-50, 50, 200), rng.integers(0, 40, (150, 2))
WORDS = [f"W{k}x" for k in rng.zipf(1.3, 300) % 90]
NEIGHBOURS = {u: EDGES[EDGES[:, 0] == u, 1].tolist() for u in range(40)}
ROADS = {f"n{u}": {f"n{v}": 1.0 + (u + v) % 3 for v in own} for u, own in NEIGHBOURS.items()}
STOP_WORDS = frozenset(f"w{k}x" for k in range(0, 90, 3))


def case(*args):
    def register(function):
        CASES[function.__name__] = function, args
        return function

    return register


# Dicts.


@case(X, KEYS)
def bounded_cache(x, keys):
    cache, total = {0: 1.0}, 0.0
    for value, key in zip(x, keys, strict=True):
        if key in cache and value < 0.3:
            total += cache.pop(key) ** 2
        else:
            cache[key] = cache.get(key, 0.5) * value + 1
        if len(cache) > 30:
            del cache[next(iter(cache))]
    return total + sum(place * value for place, value in enumerate(cache.values()))


@case(KEYS)
def equal_keys_are_one(keys):
    found = {}
    for key in keys:
        found[key % 3, -0.0 if key > 0 else key // 25 / 2] = key
    asked = [(1, 0), (True, 0.0), (1.0, np.float32(-0.5)), (1.5, 0), 1, (1, 0, 0), "a", None]
    return found, [key in found for key in asked], list(reversed(found)), found.popitem()


@case(X, KEYS)
def float_keys(x, keys):
    counts = dict(zip(x * 2, keys, strict=True))
    return sum(place**2 * count for place, count in counts.items())


@case(KEYS)
def least_recently_used(keys):
    cache, hits = OrderedDict(), 0
    for key in keys:
        try:
            cache.move_to_end(key)
            hits += 1
        except KeyError:
            cache[key] = 2 * key
            if len(cache) > 20:
                cache.popitem(last=False)
    return hits, cache


@dataclass(frozen=True)
class Point:
    x: int
    y: int


@case(EDGES)
def objects_as_keys(edges):
    visits = {}
    for x, y in edges.tolist():
        point = Point(x % 9, y % 9)
        visits[point] = visits.get(point, 0) + 1
    return list(visits.values())


# Containers in dicts.


@case(X.reshape(-1, 2))
def cell_list(positions):
    cells, energy = defaultdict(list), 0.0
    for i, (x, y) in enumerate(positions):
        cells[int(x // 0.25), int(y // 0.25)].append(i)
    for (x, y), members in cells.items():
        for i in members:
            for j in cells.get((x + 1, y), ()):
                energy += np.exp(-np.sum((positions[i] - positions[j]) ** 2))
    return energy


@case(X, WORDS)
def markov_entropy(weights, words):
    following, entropy = defaultdict(lambda: defaultdict(float)), 0.0
    for weight, first, second in zip(weights, words, words[1:], strict=False):
        following[first][second] += weight
    for row in following.values():
        total = sum(row.values())
        entropy -= sum(w / total * math.log(w / total) for w in row.values())
    return entropy


@case(X, KEYS)
def running_means(x, keys):
    groups = defaultdict(lambda: [0, 0.0])
    for value, key in zip(x, keys % 9, strict=True):
        groups[key][0] += 1
        groups[key][1] += value
    return sum((total / count) ** 2 for count, total in groups.values())


@case(WORDS)
def trie(words):
    root = {}
    for word in words:
        node = root
        for letter in word:
            node = node.setdefault(letter, {})
    return root


@case(KEYS)
def lists_made_at_two_lines(keys):
    groups = {}
    for key in keys:
        if key > 0:
            groups[key % 9] = [key]
        else:
            groups[key % 9] = []
        groups.get(key % 7, []).append(1)
    return groups


# Sets.


@case(KEYS)
def order_of_a_set(keys):
    members = set()
    for i, key in enumerate(keys.tolist()):
        if i % 3 == 2:
            members.discard(key * 37)
        else:
            members.add(key * 37)
    return list(members), [members.pop() for _ in range(10)], list(members), members


@case(KEYS)
def order_after_operators(keys):
    first, second = {int(key) * 8 for key in keys[:90]}, set((keys[100:130] * 4).tolist())
    return list(first ^ second), list(first - second), list(second & first), first >= second


@case(EDGES)
def life(cells):
    alive = {(x % 12, y % 12) for x, y in cells[:60].tolist()}
    for _ in range(20):
        near = Counter((x + i // 3 - 1, y + i % 3 - 1) for x, y in alive for i in range(9))
        alive = {cell for cell, n in near.items() if n == 3 or (n == 4 and cell in alive)}
    return list(alive)


@case(EDGES)
def dict_of_sets(edges):
    linked = defaultdict(set)
    for u, v in edges.tolist():
        linked[u].add(v)
    return [v for u in linked for v in linked[u] if u in linked.get(v, ())], linked


# Deques and heaps.


@case(X)
def window_maxima(x):
    window, total = deque(), 0.0
    for i in range(len(x)):
        while window and window[-1][1] <= x[i]:
            window.pop()
        window.append((i, x[i]))
        if window[0][0] <= i - 9:
            window.popleft()
        total += window[0][1] ** 2
    return total


@case(KEYS)
def both_ends(keys):
    line = deque(maxlen=30)
    for key in keys:
        if key % 3 == 0:
            line.appendleft(key)
        elif key % 3 == 1:
            line.append(key)
        else:
            line.rotate(key)
    return line, np.array(line), list(reversed(line)), keys[-9] in line


@case(NEIGHBOURS, 0)
def breadth_first(neighbours, start):
    parents, queue, path = {start: None}, deque([start]), []
    while queue:
        for other in neighbours[node := queue.popleft()]:
            if other not in parents:
                parents[other] = node
                queue.append(other)
    while node is not None:
        path.append(node)
        node = parents[node]
    return parents, path


@case(ROADS, "n0")
def routes_by_name(roads, start):
    best, heap = {start: 0.0}, [(0.0, start)]
    while heap:
        distance, town = heapq.heappop(heap)
        for other, length in roads[town].items():
            if distance + length < best.get(other, math.inf):
                best[other] = distance + length
                heapq.heappush(heap, (distance + length, other))
    return best, heapq.nlargest(3, best.items())


# Strings.


@case(np.array([0.5, 30.0]), WORDS)
def bigram_score(smoothing, words):
    pairs, window, total = Counter(), deque(maxlen=2), 0.0
    for word in words:
        window.append(word)
        if len(window) == 2:
            total += np.log((pairs[tuple(window)] + smoothing[0]) / (len(pairs) + smoothing[1]))
            pairs[tuple(window)] += 1
    return total


@case(WORDS, 3)
def word_counts(words, n):
    counts = Counter(word.lower() for word in words if word.lower() not in STOP_WORDS)
    grams = Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))
    shouted = [word.upper() + "!" for word, _ in counts.most_common(2)]
    return counts - Counter(["w1x"]), grams.most_common(3), shouted, [int(w[1:-1]) for w in words]


@case("abracadabra" * 9)
def compression(text):
    table, word, codes = {letter: i for i, letter in enumerate("abcdr")}, "", []
    for letter in text:
        if word + letter in table:
            word += letter
        else:
            codes.append(table[word])
            table[word + letter], word = len(table), letter
    return codes, [text[code : code + 2] for code in codes]


@case(KEYS % 20)
def huffman_lengths(keys):
    counts = Counter(keys.tolist())
    heap, lengths = [(count, [key]) for key, count in counts.items()], dict.fromkeys(counts, 0)
    heapq.heapify(heap)
    while len(heap) > 1:
        (m, left), (n, right) = heapq.heappop(heap), heapq.heappop(heap)
        for key in left + right:
            lengths[key] += 1
        heapq.heappush(heap, (m + n, left + right))
    return lengths, heap[0][1] <= heap[0][1][:-1]


@case(X)
def writes_to_what_data_picks(x):
    low, high, sums = [0.5], [0.25], [defaultdict(float), defaultdict(float)]
    for i, value in enumerate(x):
        side = low if value < 0.5 else high
        side.append(value * np.sin(side[-1] + len(low)))
        sums[int(value > 0.3)][i % 7] += value * np.cos(sums[0][i % 5])
    return sum(low) + high[-1] * (side is high) + sum(sums[1].values())


@case(KEYS)
def rows_that_start_with_constant_keys(keys):
    named, numbered = defaultdict(dict, {0: {"first": 1.0}}), {}
    for key in keys.tolist():
        named[key % 9]["last"] = key / 2
        numbered.setdefault(key % 5, {0: 1.0})[key] = 2.0
    return named, numbered


# Arguments that change.


@case(KEYS, dict.fromkeys(range(0, 150, 3), 0.5), set(range(0, 900, 17)), {1, 9}, deque([1], 40))
def changed_arguments(keys, table, members, few, line):
    for key in keys[:60].tolist():
        table[key] = table.pop(key + 1, 0.0) + 1
        members.discard(key * 17)
        members.add(key)
        few.add(key)
        line.append(key)
    return list(members), list(few), copy.deepcopy(table)


@case(NEIGHBOURS, [set(own) for own in NEIGHBOURS.values()], defaultdict(list))
def changed_inner_containers(neighbours, sets, reverse):
    for u, own in neighbours.items():
        if own:
            reverse[own.pop()].append(u)
            sets[u].add(u)
    return [v for own in sets for v in own]
