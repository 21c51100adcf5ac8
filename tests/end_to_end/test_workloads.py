"""The raced programs at small sizes: their values, their gradients, and the shape of their code."""

import numpy as np
import programs
import pytest
from oracle import agrees, slope_agrees
from workloads import CASES, loss_of

import loopgrad as lg
from loopgrad.transforms.autodiff.recording import is_save


def taped(function, *args):
    """The types of what the gradient saves."""
    body = lg.grad(loss_of(function)).lower(*args).program.body
    return [op.operands[1].type for op in body.walk() if is_save(op)]


@pytest.mark.parametrize("name", CASES)
def test_value_and_gradient(name, backend):
    program = getattr(programs, name)
    agrees(program, *CASES[name], backend=backend, rtol=1e-8)
    slope_agrees(loss_of(program), *CASES[name], backend=backend)


@pytest.mark.parametrize("transform", [lg.jit, lambda f: lg.grad(loss_of(f))])
def test_ir_length_does_not_follow_size(transform):
    qr = transform(programs.householder_qr)
    small, large = (str(qr.lower(np.zeros((n, n)))).splitlines() for n in (40, 900))
    assert len(small) == len(large)


def test_linear_loop_saves_nothing():
    assert taped(programs.heat_2d, np.zeros((256, 256)), 100) == []


def test_elimination_saves_its_reads():
    assert max(type.rank for type in taped(programs.pivoted_lu, np.zeros((300, 300)))) == 1


def test_cholesky_logs_its_writes():
    assert max(type.rank for type in taped(programs.cholesky, np.zeros((300, 300)))) == 0


def test_pairwise_terms_are_recomputed():
    saved = taped(programs.n_body, np.zeros((256, 3)), np.zeros(256), 10)
    assert max(type.count for type in saved) <= 256 * 3
