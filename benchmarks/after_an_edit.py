"""Time a new process's first gradient of a 500-line model: cold, after an edit, and unchanged.

python benchmarks/after_an_edit.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from long_programs import STAGE

HELPERS = 25
SCRIPT = """
import time

start = time.perf_counter()
import numpy as np

numpy = time.perf_counter() - start
import loopgrad as lg
{helpers}
def model(x, A, n):
{calls}
    return x.sum()

lg.grad(model)(np.linspace(0, 1, 20), np.eye(20), 2)
print(numpy, time.perf_counter() - start)
"""


def source(edit: str = "") -> str:
    """No two helpers compile to the same code. The edit adds a line to one in the middle."""
    helpers = [
        f"\ndef stage{i}(x, A, n):\n    x, total = x.copy(), 0.0{edit * (i == HELPERS // 2)}"
        f"{STAGE.format(rate=1 + i / 100).replace('0.01', str(0.01 + i / 1e4))}"
        "    return x + total / 99\n"
        for i in range(HELPERS)
    ]
    calls = "\n".join(f"    x = stage{i}(x, A, n)" for i in range(HELPERS))
    return SCRIPT.format(helpers="".join(helpers), calls=calls)


def main() -> None:
    edited, times = source("\n    x[0] *= np.cos(x[1])"), []
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "model.py")
        environment = os.environ | {
            "LOOPGRAD_CACHE_DIR": f"{folder}/cache",
            "LOOPGRAD_CACHE_MB": "",
        }
        for title, text in (("cold", source()), ("after an edit", edited), ("unchanged", edited)):
            script.write_text(text)
            output = subprocess.check_output([sys.executable, script], env=environment)
            numpy, seconds = map(float, output.split())
            times.append(seconds)
            print(f"{title:16}{seconds:6.2f} s{seconds / times[0]:6.2f} of cold", end="")
            print(f"{seconds / numpy:7.1f} times the import of NumPy, which it includes")


if __name__ == "__main__":
    main()
