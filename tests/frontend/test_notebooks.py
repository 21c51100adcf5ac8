"""Functions that are defined in IPython's cells, as Jupyter runs them."""

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import loopgrad as lg


@pytest.fixture
def run(tmp_path):
    settings = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=settings, ipython_dir=str(tmp_path))

    def run_cell(source):
        result = shell.run_cell(source, store_history=True)
        result.raise_error()
        return result.result

    run_cell("import numpy as np, loopgrad as lg")
    yield run_cell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_cells_are_compiled_and_may_be_run_again(run):
    run("%config InteractiveShell.cache_size = 10\ndef helper(x):\n    return np.sin(x)")
    run("class Model:\n    def __call__(self, x):\n        return sum(helper(x) for _ in range(3))")
    run("%%time\n@lg.jit\ndef f(x):\n    return Model()(x)")
    assert run("lg.grad(f)(0.0), lg.grad(lambda x: x * x)(2.0)") == (3, 4)
    run("def helper(x):\n    return 2 * x")
    assert run("f(1.0)") == 6


def test_an_error_shows_the_line_of_the_cell(run):
    with pytest.raises(lg.CompileError, match=r"x\.ctypes"):
        run("lg.jit(lambda x: x.ctypes)(np.ones(2))")
