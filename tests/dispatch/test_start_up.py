"""What a new process does not have to wait for."""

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
