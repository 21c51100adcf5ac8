"""Python's built-ins, and functions of sequences."""

import numpy as np

from samples import complex_values, failing, smooth, values


@smooth
def joining(A, v, S, ints, k):
    return (
        np.concatenate((A, A[:k])),
        np.concatenate([A, v], None),
        np.stack((v, A[0]), 1),
        np.vstack((A, v)),
        np.hstack((A, A)),
        np.column_stack((A.T, v)),
        np.append(A, 3),
    )


@smooth
def builtins_of_arrays(A, v, S, ints, k):
    return (
        sum(A),
        sum(x * x for x in A[0]),
        max(A[0]),
        min(A[0, 0], A[1, 1], 0.3),
        abs(A),
        pow(A, 2),
        float(A[0, 0]),
        A[0].tolist(),
        A[:1, :1].item(),
    )


@values
def roots(A, v, S, ints, k):
    return np.sort(np.roots(v) + 0j), np.sort(np.roots([0, 1, -3, k, 0]) + 0j)


@values
def iteration(A, v, S, ints, k):
    return (
        np.dstack((A, A)),
        list(np.ndindex(k, 1)),
        list(np.ndenumerate(A[:2, :2])),
        np.fromiter((x * x for x in v), float),
        max(A.flat),
        A.flat.__setitem__(k, 7),
        np.concatenate((v, v), dtype=np.float32),
    )


@values
def containers_and_numbers(A, v, S, ints, k):
    return (
        len(A),
        len(range(k, 9, 2)),
        list(range(k)),
        tuple(v),
        dict(a=k).get("a"),
        {"a": k}.get("b", 0),
        [k] * 2 + [v],
        (k, 1) == (2, 1),
        k in (1, 2),
        divmod(k, 3),
        round(v[0]),
        int(v[1]),
        bool(k),
    )


@values
def types_and_iterators(A, v, S, ints, k):
    return (
        isinstance(A, np.ndarray),
        isinstance(k, int | float),
        type(k) is int,
        callable(abs),
        getattr(A, "T"),  # noqa: B009
        A[slice(k)],
        list(zip(v, ints)),  # noqa: B905
        list(enumerate(reversed(v))),
    )


@values
def complex_parts_of_reals(A, v, S, ints, k):
    return (
        np.imag(A),
        A.imag,
        np.angle(A),
        A.conj(),
        A.conjugate(),
        np.iscomplexobj(A),
        np.isrealobj(A),
        np.iscomplex(A),
        np.isreal(A),
    )


@complex_values
def builtins_of_complex_input(A, v, S, ints, k):
    return sum(A), np.stack((v, A[0])), abs(A), A[0].tolist(), np.angle(A, True)


failing("np.concatenate((A, A.T))", "bool(A)", "float(v)", "len(k)", "(1, 2)[k]", '{"a": 1}["b"]')


@values
def error_settings(A, v, S, ints, k):
    old = np.seterr(invalid="ignore")
    with np.errstate(divide="ignore"):
        found = np.log(v), np.geterr()["divide"]
    np.seterr(**old)
    return found
