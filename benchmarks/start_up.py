"""Time a new process's first call, with an empty disk cache and then with a warm one.

    python start_up.py [--grad] [CASE ...]

The first call includes the run itself, which a later call shows. The imports of `lg.jit` and
`lg.grad` are timed apart.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import geometric_mean, median

from cases import cases
from race import prepare


def timed(call) -> float:
    start = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - start)


def measure(case: str, grad: bool) -> dict[str, float]:
    importing = timed(lambda: __import__("loopgrad", fromlist=["jit", "grad"]))
    call = prepare("loopgrad", *cases()[case], grad)
    first, second = timed(call), timed(call)
    return {"import": importing, "first": first, "run": second}


def in_new_process(case: str, grad: bool, cache: str) -> dict[str, float]:
    command = [sys.executable, __file__, "--worker", case, *["--grad"] * grad]
    environment = os.environ | {"LOOPGRAD_CACHE_DIR": cache, "LOOPGRAD_CACHE_MB": ""}
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--grad", action="store_true")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker, options.grad)))
        return
    print(f"{'ms':16}{'cold':>9}{'warm':>9}{'later':>9}{'sooner':>9}")
    ratios, imports = [], []
    for case in options.names or cases():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (in_new_process(case, options.grad, cache) for _ in range(2))
        ratios.append(cold["first"] / warm["first"])
        imports.append(warm["import"])
        times = "".join(f"{t:9.1f}" for t in (cold["first"], warm["first"], warm["run"]))
        print(f"{case:16}{times}{ratios[-1]:8.1f}x", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
    print(f"import loopgrad, after NumPy: {median(imports):.0f} ms")


if __name__ == "__main__":
    main()
