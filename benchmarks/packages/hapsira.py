"""Calls of hapsira: orbital mechanics, whose core is written for Numba."""

import numpy as np
from hapsira.core import angles, elements, events, flybys, iod, maneuver, perturbations, propagation
from hapsira.core.spheroid_location import cartesian_to_ellipsoidal

K, R = 398600.4418, 6378.137
r, v = np.array([-6045.0, -3490.0, 2500.0]), np.array([-3.457, 6.618, 2.533])
state, target = np.concatenate((r, v)), np.array([-14600.0, 2500.0, 7000.0])
sun = np.array([1.2e8, 8.0e7, 3.5e7])
rng = np.random.default_rng(0)
p, ecc, *turns = rng.uniform(7e3, 4e4, 2000), *rng.uniform(0.05, 0.8, (5, 2000))


def propagated(method, *options):
    return lambda v: method(K, r, v, 3600.0, *options), v


CASES = {
    "M_to_E": (angles.M_to_E, 1.3, 0.4),
    "M_to_F": (angles.M_to_F, 1.3, 1.8),
    "E_to_nu": (angles.E_to_nu, 1.3, 0.4),
    "rv2coe": (lambda r: elements.rv2coe(K, r, v), r),
    "coe2rv": (lambda e: elements.coe2rv(K, 9000.0, e, 0.3, 1.0, 2.0, 0.5), 0.2),
    "coe2rv_many": (lambda e: elements.coe2rv_many(np.full(2000, K), p, e, *turns), ecc),
    "coe2mee": (elements.coe2mee, 9000.0, 0.2, 0.3, 1.0, 2.0, 0.5),
    "izzo": (lambda t: iod.izzo(K, r, target, t, 0, True, True, 35, 1e-10), 3600.0),
    "lambert_vallado": (lambda t: iod.vallado(K, r, target, t, 0, True, True, 99, 1e-12), 3600.0),
    "farnocchia": propagated(propagation.farnocchia),
    "danby": propagated(propagation.danby),
    "markley": propagated(propagation.markley),
    "mikkola": propagated(propagation.mikkola),
    "recseries": propagated(propagation.recseries),
    "vallado": propagated(propagation.vallado, 35),
    "J3": (lambda u: perturbations.J3_perturbation(0.0, u, K, -2.5e-6, R), state),
    "hohmann": (lambda r_f: maneuver.hohmann(K, (r, v), r_f), 42164.0),
    "eclipse": (lambda u: events.eclipse_function(K, u, sun, 695700.0, R), state),
    "flyby": (flybys.compute_flyby, v * 4, np.array([5.0, 28.0, 1.0]), K, 7000.0, 0.4),
    "ellipsoidal": (lambda x: cartesian_to_ellipsoidal(R, 6356.752, x, 3000.0, 4000.0), 4100.0),
}
WITH_NUMBA = CASES
