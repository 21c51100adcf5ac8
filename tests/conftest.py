import warnings

import pytest

from loopgrad import passes
from loopgrad.backends import NAMES

passes.VERIFYING = True


@pytest.fixture(params=NAMES)
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def quiet_numpy():
    """NumPy warns of the overflows and NaNs that many tests provoke."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
