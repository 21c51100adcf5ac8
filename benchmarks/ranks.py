"""Throughput on one MPI rank and on two, and the price of a `psum`.

    python benchmarks/ranks.py

Each rank gets one thread, so that the second rank is the only second core. The launches alternate,
and each figure is the best of its launches' medians.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import loopgrad as lg
from loopgrad import P

PATIENTS, STEPS = 4096, 100
SUMS, LENGTHS = 20_000, (1, 1000)
LAUNCHES = 3


def seconds(comm: Any, call: Callable[[], object]) -> float:
    times = []
    for _ in range(8):
        comm.Barrier()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def average_often(x: np.ndarray) -> np.ndarray:
    for _ in range(SUMS):
        x = 0.5 * lg.psum(x, "ranks")
    return x


def from_python(comm: Any, x: np.ndarray) -> None:
    """It leaves out the multiplication."""
    out, all_reduce = np.empty_like(x), comm.Allreduce
    for _ in range(SUMS):
        all_reduce(x, out)


def measure() -> None:
    from mpi4py import MPI

    sys.path.append(str(Path(__file__).parent.parent / "examples"))
    from parallel_fit import prepare

    comm = MPI.COMM_WORLD
    fit, data = prepare(lg.Mesh({"patients": comm.size}, comm), PATIENTS)
    found = {"fit": seconds(comm, lambda: fit(np.array([0.5, 0.5]), *data, STEPS))}
    mesh = lg.Mesh({"ranks": comm.size}, comm)
    for length in LENGTHS if comm.size > 1 else ():
        x = np.ones(length)
        compiled = lg.shard_map(average_often, mesh=mesh, in_specs=P(), out_specs=P())
        found[f"psum {length}"] = seconds(comm, lambda: compiled(x)) / SUMS  # noqa: B023
        found[f"mpi4py {length}"] = seconds(comm, lambda: from_python(comm, x)) / SUMS  # noqa: B023
    if comm.rank == 0:
        print(json.dumps(found))


def launch(ranks: int) -> dict[str, float]:
    mpiexec = Path(sys.executable).with_name("mpiexec")
    environment = os.environ | {"LOOPGRAD_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [str(mpiexec), "-n", str(ranks), sys.executable, __file__, "--rank"]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    runs = [(launch(1), launch(2)) for _ in range(LAUNCHES)]
    one, two = (
        {key: min(x[key] for x in side) for key in side[0]} for side in zip(*runs, strict=True)
    )
    rates = [PATIENTS * STEPS / side["fit"] for side in (one, two)]
    print(
        f"fit, patient-steps a second: {rates[0]:,.0f} on one rank, {rates[1]:,.0f} on two", end=""
    )
    print(f" ({rates[1] / rates[0]:.2f}x)")
    for length in LENGTHS:
        ours, theirs = two[f"psum {length}"], two[f"mpi4py {length}"]
        print(
            f"sum of {length} floats: psum {ours * 1e6:.2f} us, Allreduce {theirs * 1e6:.2f} us",
            end="",
        )
        print(f" ({ours / theirs:.2f} of its time)")


if __name__ == "__main__":
    measure() if "--rank" in sys.argv else main()
