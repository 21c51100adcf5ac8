"""What a new process does not have to wait for."""

import os
import subprocess
import sys

PRODUCT = """
import sys
import numpy as np
from loopgrad.ops import binaries

address = binaries.in_scipy("dgemm")
assert address and binaries.address_of(binaries.BLAS, "dpotrf")
assert "scipy.linalg" not in sys.modules
import scipy.linalg.cython_blas
assert binaries._pointer_in(scipy.linalg.cython_blas.__pyx_capi__["dgemm"]) == address
assert np.allclose(scipy.linalg.expm(np.zeros((2, 2))), np.eye(2))
"""


def test_blas_loads_without_scipy_linalg_and_leaves_it_importable():
    subprocess.run([sys.executable, "-c", PRODUCT], check=True)


GRADIENT = """
import sys
import numpy as np
import loopgrad as lg

def f(x):
    return np.sum(np.sin(x) * np.cumsum(x))

print(lg.grad(f)(np.ones(3)), "loopgrad.library.numpy.own_source" in sys.modules)
"""


def test_a_function_that_is_on_disk_needs_no_library(tmp_path):
    (script := tmp_path / "script.py").write_text(GRADIENT)
    settings = os.environ | {"LOOPGRAD_CACHE_DIR": str(tmp_path / "cache"), "LOOPGRAD_CACHE_MB": ""}
    cold, warm = (
        subprocess.check_output([sys.executable, script], env=settings, text=True) for _ in range(2)
    )
    assert "True" in cold
    assert warm == cold.replace("True", "False")
