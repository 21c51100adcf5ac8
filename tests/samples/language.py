"""Python's built-ins, and functions of sequences."""

SMOOTH = """
np.concatenate((A, A[:k])), np.concatenate([A, v], None), np.stack((v, A[0]), 1), np.vstack((A, v)), np.hstack((A, A)), np.column_stack((A.T, v)), np.append(A, 3)
sum(A), sum(x * x for x in A[0]), max(A[0]), min(A[0, 0], A[1, 1], 0.3), abs(A), pow(A, 2), float(A[0, 0]), A[0].tolist(), A[:1, :1].item()
"""
OTHERS = """
np.sort(np.roots(v) + 0j), np.sort(np.roots([0, 1, -3, k, 0]) + 0j)
np.dstack((A, A)), list(np.ndindex(k, 1)), list(np.ndenumerate(A[:2, :2])), np.fromiter((x * x for x in v), float), max(A.flat), A.flat.__setitem__(k, 7), np.concatenate((v, v), dtype=np.float32)
len(A), len(range(k, 9, 2)), list(range(k)), tuple(v), dict(a=k).get("a"), {"a": k}.get("b", 0), [k] * 2 + [v], (k, 1) == (2, 1), k in (1, 2), divmod(k, 3), round(v[0]), int(v[1]), bool(k)
isinstance(A, np.ndarray), isinstance(k, int | float), type(k) is int, callable(abs), getattr(A, "T"), A[slice(k)], list(zip(v, ints)), list(enumerate(reversed(v)))
np.imag(A), A.imag, np.angle(A), A.conj(), A.conjugate(), np.iscomplexobj(A), np.isrealobj(A), np.iscomplex(A), np.isreal(A)
"""
FAILING = """
np.concatenate((A, A.T))
bool(A)
float(v)
len(k)
(1, 2)[k]
{"a": 1}["b"]
"""
COMPLEX = """
sum(A), np.stack((v, A[0])), abs(A), A[0].tolist(), np.angle(A, True)
"""
