"""Peak memory and time of gradients.

    python memory.py

Each case runs in a process of its own. Its figure is the most resident memory that its calls add
to what the process holds just before them, compilation included. It reads Linux's /proc.
"""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
import programs

import loopgrad as lg


def relax(u, steps):
    for _ in range(steps):
        u = u + 1e-4 * np.tanh(u) * (1 - u * u)
    return u


def relax_until(u, steps):
    t = 0.0
    while t < steps:
        u = relax(u, 1)
        t += 1.0
    return u


CASES = {
    "pivoted_lu, n = 1000": (programs.pivoted_lu, (1000, 1000), (), False),
    "heat_2d, 256 x 256, 2,000 steps": (programs.heat_2d, (256, 256), (2000,), False),
    "20,000 steps on 20,000 floats": (relax, (20_000,), (20_000,), False),
    "  with checkpoint=True": (relax, (20_000,), (20_000,), True),
    "  the same as a while loop": (relax_until, (20_000,), (20_000,), True),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def measure(name):
    program, shape, rest, checkpoint = CASES[name]
    x = np.random.default_rng(0).standard_normal(shape)
    gradient = lg.grad(lambda *args: np.sum(np.sin(program(*args))), checkpoint=checkpoint)
    lg.grad(lambda y: y * y)(1.0)  # loads LLVM
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = megabytes("VmRSS"), []
    for _ in range(3):
        start = time.perf_counter()
        result = gradient(x, *rest)
        times.append(time.perf_counter() - start)
    return megabytes("VmHWM") - before, min(times), np.sum(result)


if __name__ == "__main__":
    print(f"{'gradient of':36}{'MB added':>10}{'seconds':>10}{'its sum':>18}")
    for name in CASES:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            added, seconds, checksum = pool.apply(measure, (name,))
        print(f"{name:36}{added:10.0f}{seconds:10.2f}{checksum:18.9g}", flush=True)
