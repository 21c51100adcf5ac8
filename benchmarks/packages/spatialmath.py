"""Calls of spatialmath: poses and orientations, as functions and as classes."""

import numpy as np
import spatialmath.base as smb
from spatialmath import SE2, SE3, SO3, Twist3, UnitQuaternion

rng = np.random.default_rng(0)
twist, points = rng.normal(0, 0.5, 6), rng.normal(size=(3, 100))
w, T, q = twist[3:], smb.trexp(rng.normal(0, 0.5, 6)), np.array([0.8, 0.2, -0.4, 0.4])

CASES = {
    "rotx": (smb.rotx, 0.3),
    "transl": (lambda t: smb.transl(t) @ smb.trotz(t[0]), w),
    "rpy2r": (smb.rpy2r, w),
    "tr2rpy": (lambda w: smb.tr2rpy(smb.eul2tr(w)), w),
    "angvec2r": (lambda w: smb.angvec2r(0.4, w), w),
    "trexp": (smb.trexp, twist),
    "trlog": (lambda x: smb.trlog(smb.trexp(x) @ T, twist=True), twist),
    "trinterp": (lambda x: smb.trinterp(T, smb.trexp(x), 0.3), twist),
    "tr2delta": (lambda x: smb.tr2delta(T, smb.trexp(x)), twist),
    "r2q": (lambda w: smb.r2q(smb.rpy2r(w)), w),
    "qqmul": (smb.qqmul, twist[:4], q),
    "qslerp": (lambda x: smb.qslerp(smb.qunit(x), q, 0.3), twist[:4]),
    "homtrans": (lambda p: smb.homtrans(T, p), points),
    "SE3": (lambda w: (SE3.Trans(w) * SE3.Rx(w[0]) * SE3.RPY(w)).A, w),
    "SE3_inv": (lambda x: SE3.Exp(x).inv() * points, twist),
    "SE3_interp": (lambda x: SE3.Exp(x).interp(SE3(T), 0.3).t, twist),
    "SO3_eul": (lambda w: SO3.RPY(w).eul(), w),
    "SE2": (lambda w: (SE2(w[0], w[1], w[2]) * SE2(1, 2, 0.3)).xyt(), w),
    "UnitQuaternion": (lambda w: (UnitQuaternion.RPY(w) * UnitQuaternion.Rx(0.3)).R, w),
    "Twist3": (lambda x: Twist3(x).exp(0.5).A, twist),
}
