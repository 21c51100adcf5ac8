"""The raced programs at small sizes: their values, their gradients, and the shape of their code."""

import numpy as np
import programs
import pytest
from oracle import agrees, slope_agrees, wave

import loopgrad as lg
from loopgrad import ops

SPD = wave(13, 13) @ wave(13, 13).T + 13 * np.eye(13)
CASES = {
    "householder_qr": (wave(14, 11),),
    "pivoted_lu": (wave(13, 13),),
    "cholesky": (SPD,),
    "jacobi_singular_values": (wave(5, 5),),
    "tridiagonal_solve": (4 + wave(70), wave(69), wave(70)),
    "soft_dtw": (wave(7), wave(9) * 2),
    "kalman_loglik": (0.3 * wave(4, 4), wave(2, 4), wave(6, 2)),
    "adaptive_ode": (np.array([1.5, 1.0, 1.0, 3.0]), np.ones(2), 0.02),
    "conjugate_gradient": (wave(70), 0.5),
    "heat_2d": (wave(12, 15), 4),
    "n_body": (wave(19, 3), 1 + wave(19) ** 2, 3),
    "rnn": (wave(20, 20) / 4, wave(6, 20), wave(3, 9, 6)),
    "mixture_loglik": (wave(9, 6), 0.1 * wave(9, 6), wave(30, 6)),
    "mlp_loss": (wave(12, 20), wave(20, 7), wave(9, 12), np.eye(7)[np.arange(9) % 7]),
}


def loss_of(program):
    def loss(*args):
        result = np.ravel(program(*args))
        return np.sum(np.cos(np.arange(len(result))) * result**2)

    return loss


def taped(function, *args):
    """The types of what the gradient saves."""
    body = lg.grad(loss_of(function)).lower(*args).program.body
    return [op.operands[1].type for op in body.walk() if op.primitive is ops.APPEND]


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
