"""Heat on a plate that is cut into strips, which trade their edge rows. Also the gradient.

python examples/heat_halo.py                      # on two threads
mpiexec -n 4 python examples/heat_halo.py --mpi   # on four ranks
"""

import sys

import numpy as np

import loopgrad as lg
from loopgrad import P

ROWS, COLUMNS, STEPS = 64, 48, 100


def diffuse(u, above, below, rate):
    """One step. The plate's rim is held at 0."""
    around = np.zeros((len(u) + 2, u.shape[1] + 2))
    around[0, 1:-1], around[1:-1, 1:-1], around[-1, 1:-1] = above, u, below
    neighbours = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
    return u + rate * (neighbours - 4 * u)


def energy_of_strips(u, rate):
    strips = lg.psum(1, "rows")
    down = [(i, i + 1) for i in range(strips - 1)]
    up = [(i + 1, i) for i in range(strips - 1)]
    for _ in range(STEPS):
        # The first and the last strip are sent nothing from outside, and so get zeros.
        u = diffuse(u, lg.ppermute(u[-1], "rows", down), lg.ppermute(u[0], "rows", up), rate)
    return lg.psum(np.sum(u * u), "rows")


def energy_of_plate(u, rate):
    for _ in range(STEPS):
        u = diffuse(u, 0.0, 0.0, rate)
    return np.sum(u * u)


def main(comm=None):
    mesh = lg.Mesh({"rows": comm.size if comm else 2}, comm)
    plate = np.exp(-np.add.outer(np.linspace(-2, 3, ROWS) ** 2, np.linspace(-3, 3, COLUMNS) ** 2))
    strips = lg.ShardedArray.from_global(plate, mesh, P("rows"))
    energy = lg.shard_map(energy_of_strips, mesh=mesh, in_specs=(P("rows"), P()), out_specs=P())
    value, (by_start, by_rate) = lg.value_and_grad(energy, (0, 1))(strips, 0.2)

    whole, (whole_by_start, whole_by_rate) = lg.value_and_grad(energy_of_plate, (0, 1))(plate, 0.2)
    gap = np.abs(np.asarray(by_start) - whole_by_start).max()
    gap = max(gap, abs(value - whole), abs(by_rate - whole_by_rate))
    if comm is None or comm.rank == 0:
        print(f"energy {value:.4f}, slope by rate {by_rate:.4f}, gap to the whole plate {gap:.0e}")
    return gap


if __name__ == "__main__":
    if "--mpi" in sys.argv:
        from mpi4py import MPI

        main(MPI.COMM_WORLD)
    else:
        main()
