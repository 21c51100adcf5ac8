"""Finite differences in one to three dimensions."""

import numpy as np

from .registry import kernel


@kernel(lambda r: (r.random(20_000), 250))
def jacobi_1d(start, steps):
    a, b = start.copy(), start.copy()
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3
    return a


@kernel(lambda r: (r.random((400, 400)), 60), scalar=True)
def jacobi_2d(start, steps):
    old, new = start.copy(), start.copy()
    for _ in range(steps):
        for i in range(1, old.shape[0] - 1):
            for j in range(1, old.shape[1] - 1):
                new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])
        old, new = new, old
    return old


@kernel(lambda r: (r.random((300, 300)), r.random((300, 300)), 15), scalar=True)
def seidel_2d(start, source, steps):
    u = start.copy()
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - source[i, j]) / 4
    return u


@kernel(lambda r: (r.random((64, 64, 64)), 20))
def heat_3d(start, steps):
    u = start.copy()
    for _ in range(steps):
        centre = u[1:-1, 1:-1, 1:-1]
        u[1:-1, 1:-1, 1:-1] = centre + 0.125 * (
            (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
            + (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
            + (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2])
        )
    return u


@kernel(lambda r: (r.random((300, 400)), np.sin(np.arange(40) / 4)))
def fdtd_2d(start, source):
    hz, ex, ey = start.copy(), np.zeros_like(start), np.zeros_like(start)
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


@kernel(lambda r: (r.random((200, 200)), 0.8, 10))
def adi(start, r, steps):
    """Peaceman-Rachford: implicit along the rows, then along the columns, by Thomas's algorithm."""
    n = len(start)
    u, v = start.copy(), start.copy()
    p, q = np.zeros(n, u.dtype), np.zeros_like(u)
    for i in range(1, n - 1):
        p[i] = r / (1 + 2 * r - r * p[i - 1])
    for _ in range(steps):
        q[0] = u[0]
        for i in range(1, n - 1):
            rhs = r * u[i, :-2] + (1 - 2 * r) * u[i, 1:-1] + r * u[i, 2:]
            q[i, 1:-1] = (rhs / r + q[i - 1, 1:-1]) * p[i]
        for i in range(n - 2, 0, -1):
            v[i, 1:-1] = p[i] * v[i + 1, 1:-1] + q[i, 1:-1]
        q[:, 0] = v[:, 0]
        for j in range(1, n - 1):
            rhs = r * v[:-2, j] + (1 - 2 * r) * v[1:-1, j] + r * v[2:, j]
            q[1:-1, j] = (rhs / r + q[1:-1, j - 1]) * p[j]
        for j in range(n - 2, 0, -1):
            u[1:-1, j] = p[j] * u[1:-1, j + 1] + q[1:-1, j]
    return u


@kernel(lambda r: (r.random((350, 350)), r.uniform(0.3, 0.6, (350, 350)), 50))
def wave_2d(start, courant, steps):
    before, now = start.copy(), start.copy()
    for _ in range(steps):
        laplacian = np.zeros_like(now)
        laplacian[1:-1, 1:-1] = (
            now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2] - 4 * now[1:-1, 1:-1]
        )
        before, now = now, 2 * now - before + courant**2 * laplacian
    return now


@kernel(lambda r: (0.1 * r.random((101, 101)), 0.02, 0.0005, 0.1, 20, 25))
def cavity_flow(start, h, dt, nu, steps, sweeps):
    u, v, p = start.copy(), np.zeros_like(start), np.zeros_like(start)
    for _ in range(steps):
        ux, uy = (u[1:-1, 2:] - u[1:-1, :-2]) / (2 * h), (u[2:, 1:-1] - u[:-2, 1:-1]) / (2 * h)
        vx, vy = (v[1:-1, 2:] - v[1:-1, :-2]) / (2 * h), (v[2:, 1:-1] - v[:-2, 1:-1]) / (2 * h)
        b = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        for _ in range(sweeps):
            p[1:-1, 1:-1] = (p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - h**2 * b) / 4
            p[:, -1] = p[:, -2]
            p[:, 0] = p[:, 1]
            p[0, :] = p[1, :]
            p[-1, :] = 0
        un, vn = u[1:-1, 1:-1].copy(), v[1:-1, 1:-1].copy()
        u[1:-1, 1:-1] = un + dt * (
            nu * (u[1:-1, 2:] + u[1:-1, :-2] + u[2:, 1:-1] + u[:-2, 1:-1] - 4 * un) / h**2
            - (un * ux + vn * uy + (p[1:-1, 2:] - p[1:-1, :-2]) / (2 * h))
        )
        v[1:-1, 1:-1] = vn + dt * (
            nu * (v[1:-1, 2:] + v[1:-1, :-2] + v[2:, 1:-1] + v[:-2, 1:-1] - 4 * vn) / h**2
            - (un * vx + vn * vy + (p[2:, 1:-1] - p[:-2, 1:-1]) / (2 * h))
        )
        u[0, :] = u[:, 0] = u[:, -1] = 0
        u[-1, :] = 1
    return np.stack((u, v))
