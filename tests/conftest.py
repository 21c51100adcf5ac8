import gc
import os
import warnings
from collections import Counter

import pytest

from loopgrad import passes
from loopgrad.backends.cpu.runtime import linking
from loopgrad.frontend.host import notices
from loopgrad.frontend.host.fallback import calling

passes.VERIFYING = calling.WARNS_OUTSIDE_LOOPS = True
# No disk cache, here or in any process that a test starts.
os.environ["LOOPGRAD_CACHE_MB"] = "0"
# Numba is only an oracle here, and compiles much sooner so.
os.environ["NUMBA_OPT"] = "0"


def pytest_addoption(parser):
    parser.addoption("--every-row", action="store_true", help="run slow tests and whole tables too")


def pytest_collection_modifyitems(config, items):
    counts = Counter()

    def is_wanted(item):
        counts[item.function] += 1
        if item.get_closest_marker("slow"):
            return False
        return not item.get_closest_marker("long_table") or counts[item.function] % 3 == 1

    if not config.getoption("--every-row"):
        items[:] = filter(is_wanted, items)
    gc.freeze()  # Else each full collection would go through all that the tests have imported.


@pytest.fixture(params=os.environ.get("LOOPGRAD_TEST_BACKENDS", "cpu,reference").split(","))
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def quiet_numpy():
    """NumPy warns of the overflows and NaNs that many tests provoke."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


@pytest.fixture
def use_threads():
    """Sets LOOPGRAD_NUM_THREADS, for code that is loaded already too."""
    with pytest.MonkeyPatch.context() as patch:

        def use(count):
            patch.setenv("LOOPGRAD_NUM_THREADS", str(count))
            linking.configure()

        yield use
    linking.configure()


@pytest.fixture(autouse=True)
def every_host_call_warns():
    """Else only the first test that makes one would fail."""
    notices._warned_of.clear()


@pytest.fixture
def calls_python(backend):
    if backend == "xla":
        pytest.skip("a StableHLO module cannot call Python")
