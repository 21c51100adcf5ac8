"""Elementwise functions and reductions."""

SMOOTH = """
np.sum(A), A.sum(0), A.sum((0, -1), keepdims=True), np.sum([v, v], 1), A[:0].sum(0), np.sum(A[0, 0])
A.max(), np.min(A, 1), np.amax(A, 0, keepdims=True), np.amin(A), np.ptp(A, 0), np.max(A), A.min()
A.mean(), np.mean(A, 1), A.var(0, ddof=1), np.var(A), np.std(A, keepdims=True), A.std(1)
A.prod(), np.prod(A, 0), np.prod(A[:, :0], 1), A.prod(1, keepdims=True)
A.cumsum(), np.cumsum(A, 1), np.cumprod(A, 0), A.cumprod()
np.where(A > 0, A, v), np.where(A > 0, 1, A), np.clip(A, -0.5, v * v), A.clip(max=0.1), np.logaddexp(A, v)
"""
OTHERS = """
ints.sum(), ints.astype(np.uint8).sum(), (A > 0).sum(0), ints.mean(), ints.prod(), ints.cumsum(), ints @ ints, (A > 0) @ (v > 0), ints.max()
np.any(A > 0.9), (A > 0).any(0), np.all(A, 1), A[:0].all(), np.count_nonzero(ints), any(ints > 7), all([k, ints[0]])
np.round(v * 10), A.round(2), np.around(ints, -1), np.clip(ints, -k, 3), np.isclose(A, A + 1e-7), np.allclose(A, 0), np.array_equal(A, A), np.array_equal(v, A[0, :k])
"""
FAILING = """
A[:0].max()
A.sum(2)
"""
