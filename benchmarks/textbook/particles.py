"""Particles and lattices."""

import numpy as np

from .registry import kernel

# The nine velocities of a cell, and the share of each in a fluid at rest.
CX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
CY = (0, 0, 1, 0, -1, 1, 1, -1, -1)
SHARES = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)


def crystal(r):
    sites = np.indices((11, 11, 11)).reshape(3, -1).T
    return np.ascontiguousarray(1.1 * sites + r.uniform(-0.05, 0.05, sites.shape)), 12.1, 2.55


@kernel(crystal, scalar=True)
def lennard_jones(position, box, cutoff):
    force = np.zeros_like(position)
    for i in range(len(position)):
        for j in range(i + 1, len(position)):
            dx = position[i, 0] - position[j, 0]
            dy = position[i, 1] - position[j, 1]
            dz = position[i, 2] - position[j, 2]
            dx -= box * np.rint(dx / box)
            dy -= box * np.rint(dy / box)
            dz -= box * np.rint(dz / box)
            r2 = dx * dx + dy * dy + dz * dz
            if r2 < cutoff * cutoff:
                inverse6 = 1 / r2**3
                f = 24 * inverse6 * (2 * inverse6 - 1) / r2
                force[i, 0] += f * dx
                force[i, 1] += f * dy
                force[i, 2] += f * dz
                force[j, 0] -= f * dx
                force[j, 1] -= f * dy
                force[j, 2] -= f * dz
    return force


@kernel(lambda r: (r.uniform(0, 128, (600_000, 2)), r.normal(size=600_000), 128), scalar=True)
def deposit(position, charge, cells):
    """Cloud in cell: each particle shares its charge among four points of a periodic grid."""
    density = np.zeros((cells, cells), charge.dtype)
    for p in range(len(charge)):
        i, j = int(position[p, 0]), int(position[p, 1])
        fx, fy = position[p, 0] - i, position[p, 1] - j
        density[i % cells, j % cells] += charge[p] * (1 - fx) * (1 - fy)
        density[(i + 1) % cells, j % cells] += charge[p] * fx * (1 - fy)
        density[i % cells, (j + 1) % cells] += charge[p] * (1 - fx) * fy
        density[(i + 1) % cells, (j + 1) % cells] += charge[p] * fx * fy
    return density


@kernel(lambda r: (np.reshape(SHARES, (9, 1, 1)) * r.uniform(0.9, 1.1, (9, 100, 200)), 0.8, 20))
def lattice_boltzmann(start, tau, steps):
    f = start.copy()
    for _ in range(steps):
        density = f.sum(axis=0)
        ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density
        uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density
        speed2 = ux**2 + uy**2
        for i in range(9):
            cu = CX[i] * ux + CY[i] * uy
            equilibrium = SHARES[i] * density * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * speed2)
            f[i] = np.roll(f[i] + (equilibrium - f[i]) / tau, (CY[i], CX[i]), axis=(0, 1))
    return f


def magnet(r):
    # The draws lie on a coarse grid, so that the last digit of `exp` decides no flip.
    draws = (r.integers(1000, size=(15, 2, 256, 256)) + 0.5) / 1000
    return r.choice([-1.0, 1.0], (256, 256)), draws, 0.44


@kernel(magnet, smooth=False)
def ising(start, draws, beta):
    s = start.copy()
    index = np.arange(len(s))
    colours = (index[:, None] + index) % 2
    for sweep in range(len(draws)):
        for colour in range(2):
            field = np.roll(s, 1, 0) + np.roll(s, -1, 0) + np.roll(s, 1, 1) + np.roll(s, -1, 1)
            flip = (colours == colour) & (draws[sweep, colour] < np.exp(-2 * beta * s * field))
            s[flip] *= -1
    return s


@kernel(lambda r: (r.choice([0.0, 1.0], (200, 200)), 15), scalar=True, smooth=False)
def life(start, steps):
    grid = start.copy()
    n, m = grid.shape
    for _ in range(steps):
        new = np.zeros_like(grid)
        for i in range(n):
            for j in range(m):
                neighbours = -grid[i, j]
                for di in range(-1, 2):
                    for dj in range(-1, 2):
                        neighbours += grid[(i + di) % n, (j + dj) % m]
                if neighbours == 3 or (neighbours == 2 and grid[i, j] == 1):
                    new[i, j] = 1
        grid = new
    return grid
