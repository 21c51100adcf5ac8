"""Hashed dicts and sets, and deques. See Note [Hash tables]."""

from collections import Counter, defaultdict, deque

import numpy as np
import pytest
from fuzzing import costs
from oracle import agrees, assert_same, slope_agrees, wave
from table_programs import CASES, KEYS, WORDS

import loopgrad as lg

SMOOTH = [name for name, (_, (x, *_)) in CASES.items() if getattr(x, "dtype", 0) == np.float64]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.long_table
def test_a_program_gives_what_python_does(name):
    function, args = CASES[name]
    agrees(function, *args, strict=False)


@pytest.mark.parametrize("name", SMOOTH)
def test_a_programs_gradient(name):
    function, args = CASES[name]
    slope_agrees(function, *args)


def test_hashes_are_pythons():
    def f(floats, ints):
        mixed = [hash((n, (1.5, "a"), None)) for n in ints]
        return (
            [hash(x) for x in floats],
            mixed,
            hash(ints.astype(np.uint64)[1]),
            hash(floats[2] + 1j),
        )

    floats = [0.0, -0.0, 0.1, -1.0, 1e300, -5e-324, np.inf, 2.0**53, 2.0**61, 4 - 2**-51]
    ints = [0, -1, -2, 2**61 - 1, 2**61, -(2**63), 2**63 - 1]
    agrees(f, np.array(floats), np.array(ints))


def mixed(x, keys):
    sums, line = defaultdict(float), deque()
    for value, key in zip(x, keys, strict=True):
        sums[key] = np.sin(sums[key] + value * sums.pop(key + 1, value))
        line.appendleft(value)
    while len(line) > 1:
        sums[0] += line.popleft() * line.pop()
    return sum(value * value for value in sums.values())


def test_second_derivatives_and_lanes():
    x, keys, gradient = wave(3, 8), KEYS[:24].reshape(3, 8) % 5, lg.grad(mixed)
    slope_agrees(
        lambda x: gradient(x, keys[0])[2],
        x[0],
        gradient=lg.jacfwd(lambda x: gradient(x, keys[0])[2]),
    )
    assert_same(lg.vmap(gradient)(x, keys), np.array(list(map(gradient, x, keys))))


def test_a_short_loop_with_keys_from_data_stays_a_loop():
    short, long = (str(lg.jit(mixed).lower(wave(n), KEYS[:n])).count("\n") for n in (8, 80))
    assert short < 1.5 * long


def test_the_other_back_ends(backend):
    agrees(mixed, wave(20), KEYS[:20] % 9, backend=backend)


def test_no_table_is_copied_in_a_loop():
    for function in (mixed, lg.grad(mixed)):
        costs.assert_linear(lg.jit(function), lambda n: (wave(n), np.arange(n) * 7 % (n // 2)))


def test_a_long_dict_compiles_once_whatever_its_size_and_keys():
    def f(table):
        return sum(w * len(table[name]) for row in table.values() for name, w in row)

    compiled = lg.jit(f)
    for count in (40, 41, 300):
        names = [f"{count} {i}" for i in range(count)]
        table = {x: [(y, i / 2) for y in names[i : i + 3]] for i, x in enumerate(names)}
        agrees(f, table, compiled=compiled)
    assert compiled.compilations == 1


def test_a_derivative_by_a_long_dict_with_a_counter_as_aux():
    def f(weights):
        return sum(w * w * u for (u, _), w in weights.items()), Counter(u % 2 for u, _ in weights)

    slopes, counts = lg.grad(f, has_aux=True)({(i, -i): 0.5 for i in range(3000)})
    assert_same(
        (slopes, counts), ({(i, -i): float(i) for i in range(3000)}, Counter({0: 1500, 1: 1500}))
    )


def test_changes_outlast_a_missing_key():
    def f(table, members, line, keys):
        for key in keys.tolist():
            table[key] = table.pop(key - 1, 0.5) + 1
            line.append(key)
            members.remove(key)

    agrees(f, dict.fromkeys(range(30), 0.0), set(KEYS[:9].tolist()), deque(), KEYS, raises=KeyError)


def test_the_methods_of_given_strings_need_no_host_call():
    def f(lines):
        return sum(word.startswith("w1") for line in lines for word in line.lower().split())

    lines = [" ".join(WORDS[i : i + 4]) for i in range(100)]
    agrees(f, lines)
    assert "routine" not in str(lg.jit(f).lower(lines))


def test_a_method_that_fails_for_a_string_that_is_never_reached():
    agrees(lambda words: [int(w) for w in words if w != "none"], [*map(str, range(50)), "none"])


def swaps_a_key(keys):
    table = dict.fromkeys(keys, 1)
    for key in table:
        del table[key]
        table[key + 500] = 1


def has_keys_of_two_lengths(keys):
    return Counter(tuple(list(keys)[i : i + 2]) for i in range(len(keys)))


def hashes_an_object(keys):
    return hash((keys[0], Anonymous()))


class Anonymous:
    pass


def mixes_values(keys):
    return {key: (key if key > 0 else "none") for key in keys}


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (swaps_a_key, "change inside a loop"),
        (has_keys_of_two_lengths, "must have one length"),
        (hashes_an_object, "rests on an object's address"),
        (mixes_values, "depending on the branch"),
    ],
)
def test_what_is_refused(f, cause):
    with pytest.raises(lg.CompileError, match=cause):
        lg.jit(f, backend="reference")(np.arange(300) - 2)


def test_a_list_that_is_in_a_long_dict_and_outside_it_is_not_changed_twice():
    def f(table, row):
        row.append((1, 2))
        return len(table[3])

    table = {i: [(i, i)] for i in range(20)}
    with pytest.raises(lg.CompileError, match="in a long dict and outside that"):
        lg.jit(f, backend="reference")(table, table[3])
