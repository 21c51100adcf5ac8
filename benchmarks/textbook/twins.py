"""The kernels as a JAX user would rewrite them.

There is no twin where it would be a single library call, or a loop over single elements.
"""

import jax.numpy as jnp
from jax import lax

from .particles import CX, CY, SHARES


def repeat(steps, step, state):
    return lax.fori_loop(0, steps, lambda _, state: step(state), state)


def fold(step, state, items):
    return lax.scan(lambda state, item: (step(state, item), None), state, items)[0]


def around(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def gemver(A, u1, v1, u2, v2, y, z):
    B = A + jnp.outer(u1, v1) + jnp.outer(u2, v2)
    return B @ (y @ B + z)


def bicg(A, p, r):
    return jnp.concatenate((r @ A, A @ p))


def gram_schmidt(A):
    index = jnp.arange(A.shape[1])

    def step(A, k):
        norm = jnp.linalg.norm(A[:, k])
        q = A[:, k] / norm
        row = jnp.where(index > k, q @ A, 0)
        return A - jnp.outer(q, row), (q, row.at[k].set(norm))

    Q, R = lax.scan(step, A, index)[1]
    return jnp.vstack((Q.T, R))


def durbin(r):
    def step(k, state):
        y, backwards, alpha, beta = state
        beta = beta * (1 - alpha * alpha)
        alpha = -(r[k] + r @ backwards) / beta
        shifted = jnp.concatenate((alpha[None], (backwards + alpha * y)[:-1]))
        return (y + alpha * backwards).at[k].set(alpha), shifted, alpha, beta

    y = jnp.zeros_like(r).at[0].set(-r[0])
    return lax.fori_loop(1, len(r), step, (y, y, -r[0], jnp.ones_like(r[0])))[0]


def jacobi_1d(start, steps):
    return repeat(2 * steps, lambda a: a.at[1:-1].set((a[:-2] + a[1:-1] + a[2:]) / 3), start)


def jacobi_2d(start, steps):
    return repeat(steps, lambda u: u.at[1:-1, 1:-1].set(0.25 * around(u)), start)


def heat_3d(start, steps):
    def step(u):
        centre = u[1:-1, 1:-1, 1:-1]
        change = (
            (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
            + (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
            + (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2])
        )
        return u.at[1:-1, 1:-1, 1:-1].set(centre + 0.125 * change)

    return repeat(steps, step, start)


def fdtd_2d(start, source):
    def step(fields, drive):
        hz, ex, ey = fields
        ey = ey.at[0].set(drive).at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl), ex, ey

    return fold(step, (start, jnp.zeros_like(start), jnp.zeros_like(start)), source)[0]


def adi(start, r, steps):
    def sweep(step, first, items, reverse=False):
        return lax.scan(lambda x, item: (step(x, *item),) * 2, first, items, reverse=reverse)[1]

    p = sweep(lambda p, _: r / (1 + 2 * r - r * p), jnp.zeros((), start.dtype), (start[1:-1, 0],))

    def half_step(u):
        rhs = r * u[1:-1, :-2] + (1 - 2 * r) * u[1:-1, 1:-1] + r * u[1:-1, 2:]
        q = sweep(lambda q, rhs, p: (rhs / r + q) * p, u[0, 1:-1], (rhs, p))
        inner = sweep(lambda v, p, q: p * v + q, u[-1, 1:-1], (p, q), reverse=True)
        return u.at[1:-1, 1:-1].set(inner).T

    return repeat(2 * steps, half_step, start)


def wave_2d(start, courant, steps):
    def step(state):
        before, now = state
        return now, 2 * now - before + courant**2 * jnp.pad(around(now) - 4 * now[1:-1, 1:-1], 1)

    return repeat(steps, step, (start, start))[1]


def cavity_flow(start, h, dt, nu, steps, sweeps):
    def slopes(f):
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h), (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def step(state):
        u, v, p = state
        (ux, uy), (vx, vy) = slopes(u), slopes(v)
        b = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        p = repeat(
            sweeps, lambda p: jnp.pad((around(p) - h**2 * b) / 4, 1, "edge").at[-1].set(0), p
        )
        (px, py), un, vn = slopes(p), u[1:-1, 1:-1], v[1:-1, 1:-1]
        u = un + dt * (nu * (around(u) - 4 * un) / h**2 - (un * ux + vn * uy + px))
        v = vn + dt * (nu * (around(v) - 4 * vn) / h**2 - (un * vx + vn * vy + py))
        return jnp.pad(u, 1).at[-1].set(1), jnp.pad(v, 1), p

    return jnp.stack(repeat(steps, step, (start, jnp.zeros_like(start), jnp.zeros_like(start)))[:2])


def knapsack(values, weights, capacity):
    def step(best, item):
        value, w = item
        fits = jnp.arange(capacity + 1) >= w
        return jnp.where(fits, jnp.maximum(best, jnp.roll(best, w) + value), best)

    return fold(step, jnp.zeros(capacity + 1, values.dtype), (values, weights))


def viterbi(log_moves, log_emissions, seen):
    def forward(score, symbol):
        candidates = score[:, None] + log_moves
        score = candidates.max(axis=0) + log_emissions[:, symbol]
        return score, (score, candidates.argmax(axis=0))

    def backward(state, step):
        score, came_from = step
        return came_from[state], score[state]

    first = log_emissions[:, seen[0]]
    last, steps = lax.scan(forward, first, seen[1:])
    state, along = lax.scan(backward, last.argmax(), steps, reverse=True)
    return jnp.concatenate((first[state][None], along))


def conv2d_shifts(x, weights, bias):
    size = len(weights)
    rows, columns = x.shape[1] - size + 1, x.shape[2] - size + 1
    shifts = [(i, j) for i in range(size) for j in range(size)]
    out = sum(x[:, i : i + rows, j : j + columns] @ weights[i, j] for i, j in shifts)
    return jnp.maximum(out + bias, 0)


def depthwise(x, weights):
    _, rows, columns, _ = x.shape
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = [(i, j) for i in range(3) for j in range(3)]
    return sum(padded[:, i : i + rows, j : j + columns] * weights[i, j] for i, j in shifts)


def max_pool(x):
    batch, rows, columns, channels = x.shape
    return x.reshape(batch, rows // 2, 2, columns // 2, 2, channels).max(axis=(2, 4))


def attention(q, k, v):
    length, width = q.shape[-2:]
    scores = jnp.where(jnp.tri(length, dtype=bool), q @ k.swapaxes(-1, -2) / width**0.5, -jnp.inf)
    weights = jnp.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)) @ v


def lennard_jones(position, box, cutoff):
    d = position.T[:, :, None] - position.T[:, None]
    d -= box * jnp.rint(d / box)
    r2 = d[0] ** 2 + d[1] ** 2 + d[2] ** 2
    near = (r2 < cutoff * cutoff) & (r2 > 0)
    r2 = jnp.where(near, r2, 1)
    inverse6 = 1 / r2**3
    return (jnp.where(near, 24 * inverse6 * (2 * inverse6 - 1) / r2, 0) * d).sum(axis=2).T


def deposit(position, charge, cells):
    corner = position.astype(jnp.int32)
    (i, j), (fx, fy) = corner.T, (position - corner).T
    density = jnp.zeros((cells, cells), charge.dtype)
    for di, wx in enumerate((1 - fx, fx)):
        for dj, wy in enumerate((1 - fy, fy)):
            density = density.at[(i + di) % cells, (j + dj) % cells].add(charge * wx * wy)
    return density


def lattice_boltzmann(start, tau, steps):
    def step(f):
        density = f.sum(axis=0)
        ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density
        uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density
        moved = []
        for fi, cx, cy, share in zip(f, CX, CY, SHARES, strict=True):
            cu = cx * ux + cy * uy
            equilibrium = share * density * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (ux**2 + uy**2))
            moved.append(jnp.roll(fi + (equilibrium - fi) / tau, (cy, cx), axis=(0, 1)))
        return jnp.stack(moved)

    return repeat(steps, step, start)


def ising(start, draws, beta):
    index = jnp.arange(len(start))
    colours = (index[:, None] + index) % 2

    def sweep(s, draw):
        for colour in range(2):
            field = jnp.roll(s, 1, 0) + jnp.roll(s, -1, 0) + jnp.roll(s, 1, 1) + jnp.roll(s, -1, 1)
            flip = (colours == colour) & (draw[colour] < jnp.exp(-2 * beta * s * field))
            s = jnp.where(flip, -s, s)
        return s

    return fold(sweep, start, draws)


def life(start, steps):
    def step(grid):
        rows = grid + jnp.roll(grid, 1, 0) + jnp.roll(grid, -1, 0)
        neighbours = rows + jnp.roll(rows, 1, 1) + jnp.roll(rows, -1, 1) - grid
        return ((neighbours == 3) | ((neighbours == 2) & (grid == 1))).astype(grid.dtype)

    return repeat(steps, step, start)
