"""Fits a decay curve to many noisy series, of which each member of a mesh holds a share.

python examples/parallel_fit.py                      # on two threads
mpiexec -n 4 python examples/parallel_fit.py --mpi   # on four ranks
"""

import sys

import numpy as np

import loopgrad as lg
from loopgrad import P

TRUTH = np.array([0.8, 0.3])  # the rates of uptake and of loss
SAMPLES, STEP = 40, 0.1


def simulate(rates, doses):
    """The level in the blood after each dose, at every sample time."""
    gut, blood = doses.copy(), np.zeros_like(doses)
    levels = np.empty((SAMPLES, len(doses)))
    for t in range(SAMPLES):
        absorbed = STEP * rates[0] * gut
        gut -= absorbed
        blood += absorbed - STEP * rates[1] * np.tanh(blood)
        levels[t] = blood
    return levels


def load(patients):
    """Stands in for reading these patients' records. No process makes the others'."""
    numbers = np.arange(patients.start, patients.stop)
    doses = 1 + 0.5 * np.sin(numbers)
    noise = 0.02 * np.sin(np.outer(np.arange(SAMPLES) + 1.0, numbers) ** 2)
    return doses, simulate(TRUTH, doses) + noise


def loss(rates, doses, levels):
    return lg.pmean(np.mean((simulate(rates, doses) - levels) ** 2), "patients")


def descend(rates, doses, levels, steps):
    """`rates` is replicated, so its gradient is that of all the members' patients."""
    for _ in range(steps):
        rates = rates - 0.5 * lg.grad(loss)(rates, doses, levels)
    return rates, loss(rates, doses, levels)


def prepare(mesh, count):
    """The fit, and its data."""
    (patients,) = mesh.local_index((count,), P("patients"))
    specs = P("patients"), P(None, "patients")
    data = [lg.ShardedArray(x, mesh, spec) for x, spec in zip(load(patients), specs, strict=True)]
    return lg.shard_map(descend, mesh=mesh, in_specs=(P(), *specs, P()), out_specs=P()), data


def main(comm=None):
    fit, data = prepare(lg.Mesh({"patients": comm.size if comm else 2}, comm), 1200)
    rates, error = fit(np.array([0.5, 0.5]), *data, 400)
    if comm is None or comm.rank == 0:
        print(f"rates {rates.round(3)} (true {TRUTH}), mean squared error {error:.2e}")
    return rates


if __name__ == "__main__":
    if "--mpi" in sys.argv:
        from mpi4py import MPI

        main(MPI.COMM_WORLD)
    else:
        main()
