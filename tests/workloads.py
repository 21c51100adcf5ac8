"""Small arguments for the raced programs, and other programs that several files test."""

import numpy as np
from oracle import wave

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


def smooth(x, steps):
    y = x.copy()
    for _ in range(steps):
        y[1:] += 0.5 * y[:-1]
    return y
