"""Dense algebra, spelled out."""

import numpy as np

from .registry import kernel


@kernel(lambda r: (r.random((200, 220)), r.random((220, 210)), r.random((200, 210))), scalar=True)
def gemm(A, B, C):
    out = 1.2 * C
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            for k in range(A.shape[1]):
                out[i, j] += A[i, k] * B[k, j]
    return out


@kernel(lambda r: (r.random((200, 160)), r.random((200, 200))))
def syrk(A, C):
    C = C.copy()
    for i in range(A.shape[0]):
        C[i, : i + 1] *= 1.2
        for k in range(A.shape[1]):
            C[i, : i + 1] += 1.5 * A[i, k] * A[: i + 1, k]
    return C


@kernel(lambda r: (r.random((160, 160)), r.random((160, 180))))
def trmm(A, B):
    B = B.copy()
    for i in range(B.shape[0]):
        for j in range(B.shape[1]):
            B[i, j] += np.dot(A[i + 1 :, i], B[i + 1 :, j])
    return 1.5 * B


@kernel(lambda r: (r.normal(size=(1500, 1500)), *r.normal(size=(6, 1500))))
def gemver(A, u1, v1, u2, v2, y, z):
    B = A + np.outer(u1, v1) + np.outer(u2, v2)
    x = y @ B + z
    return B @ x


@kernel(lambda r: (r.normal(size=(2000, 1800)), r.random(1800), r.random(2000)), scalar=True)
def bicg(A, p, r):
    s, q = np.zeros_like(p), np.zeros_like(r)
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            s[j] += r[i] * A[i, j]
            q[i] += A[i, j] * p[j]
    return np.concatenate((s, q))


@kernel(lambda r: (r.normal(size=(240, 150)),))
def gram_schmidt(A):
    A = A.copy()
    n = A.shape[1]
    Q, R = np.zeros_like(A), np.zeros((n, n), A.dtype)
    for k in range(n):
        R[k, k] = np.sqrt(np.dot(A[:, k], A[:, k]))
        Q[:, k] = A[:, k] / R[k, k]
        for j in range(k + 1, n):
            R[k, j] = np.dot(Q[:, k], A[:, j])
            A[:, j] -= R[k, j] * Q[:, k]
    return np.vstack((Q, R))


@kernel(lambda r: (r.normal(size=(280, 280)) + 40 * np.eye(280),), scalar=True)
def doolittle(A):
    n = len(A)
    L, U = np.eye(n, dtype=A.dtype), np.zeros_like(A)
    for i in range(n):
        for j in range(i, n):
            total = A[i, j]
            for k in range(i):
                total -= L[i, k] * U[k, j]
            U[i, j] = total
        for j in range(i + 1, n):
            total = A[j, i]
            for k in range(i):
                total -= L[j, k] * U[k, i]
            L[j, i] = total / U[i, i]
    return L + U


@kernel(lambda r: (0.5 / np.sqrt(np.arange(1.0, 3001)),))
def durbin(r):
    """Solves the Yule-Walker equations for the autocorrelations `r`."""
    y = np.zeros_like(r)
    y[0] = alpha = -r[0]
    beta = 1.0
    for k in range(1, len(r)):
        beta *= 1 - alpha * alpha
        alpha = -(r[k] + np.dot(r[:k][::-1], y[:k])) / beta
        y[:k] += alpha * y[:k][::-1]
        y[k] = alpha
    return y


@kernel(lambda r: (r.normal(size=(500, 400)),))
def covariance(data):
    n, m = data.shape
    centred = data - data.sum(axis=0) / n
    cov = np.zeros((m, m), data.dtype)
    for i in range(m):
        cov[i, i:] = centred[:, i] @ centred[:, i:] / (n - 1)
        cov[i:, i] = cov[i, i:]
    return cov
