"""Twenty-one programs that call six packages. Each returns a scalar."""

import numpy as np
import numpy_financial as npf
import padasip as pa
import pvlib
import quantecon as qe
import tmm
from filterpy.common import Q_discrete_white_noise
from filterpy.kalman import KalmanFilter, MerweScaledSigmaPoints, UnscentedKalmanFilter
from filterpy.kalman import predict as kalman_predict
from filterpy.kalman import update as kalman_update
from transforms3d import affines, euler, quaternions

# ---- filterpy: tracking


def filterpy_loglik(log_noise, zs):
    """Log-likelihood of a constant-velocity track, by the procedural filter."""
    F, H = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[1.0, 0.0]])
    Q, R = np.diag(np.exp(log_noise[:2])), np.exp(log_noise[2]) * np.eye(1)
    x, P, total = np.zeros(2), 10 * np.eye(2), 0.0
    for z in zs:
        x, P = kalman_predict(x, P, F, Q)
        x, P, _, _, _, loglik = kalman_update(x, P, z, R, H, return_all=True)
        total += loglik
    return total


def filterpy_smoother(log_noise, zs, truth):
    """Error of the Rauch-Tung-Striebel smoother."""
    kf = KalmanFilter(dim_x=2, dim_z=1)
    kf.x = np.zeros(2)
    kf.F = np.array([[1.0, 1.0], [0.0, 1.0]])
    kf.H = np.array([[1.0, 0.0]])
    kf.P *= 10.0
    kf.R *= np.exp(log_noise[1])
    kf.Q = Q_discrete_white_noise(dim=2, dt=1.0, var=np.exp(log_noise[0]))
    means, covariances, _, _ = kf.batch_filter(zs)
    smoothed, _, _, _ = kf.rts_smoother(means, covariances)
    return np.mean((smoothed[:, 0] - truth) ** 2)


def _drift(x, dt):
    return np.array([x[0] + dt * x[1], x[1]])


def _slant_range(x):
    return np.array([np.sqrt((x[0] + 200.0) ** 2 + 50.0**2)])


def filterpy_unscented(log_noise, ranges, truth):
    """Error of an unscented filter that sees only the slant range."""
    points = MerweScaledSigmaPoints(2, alpha=0.5, beta=2.0, kappa=1.0)
    ukf = UnscentedKalmanFilter(dim_x=2, dim_z=1, dt=1.0, fx=_drift, hx=_slant_range, points=points)
    ukf.Q = np.diag(np.exp(log_noise[:2]))
    ukf.R = np.diag(np.exp(log_noise[2:]))
    error = 0.0
    for z, position in zip(ranges, truth, strict=True):
        ukf.predict()
        ukf.update(z)
        error += (ukf.x[0] - position) ** 2
    return error / len(truth)


# ---- quantecon: economics


def quantecon_lq_value(A, B, x0):
    """Discounted cost of the optimal linear-quadratic policy."""
    lq = qe.LQ(np.eye(B.shape[1]), np.eye(len(A)), A, B, beta=0.95)
    P, _, d = lq.stationary_values()
    return x0 @ P @ x0 + d


def quantecon_lyapunov(A, C):
    """Total stationary variance of a vector autoregression."""
    return np.trace(qe.solve_discrete_lyapunov(A, C @ C.T))


def quantecon_tauchen(theta, n=25):
    """Mean income in the stationary state of a discretised AR(1) process."""
    chain = qe.tauchen(n, theta[0], theta[1])
    return chain.stationary_distributions[0] @ np.exp(chain.state_values)


# ---- pvlib: solar power


def pvlib_yield(orientation, zenith, azimuth, dni, ghi, dhi):
    """Mean DC power of a tilted array under the Perez sky."""
    airmass = pvlib.atmosphere.get_relative_airmass(zenith)
    poa = pvlib.irradiance.get_total_irradiance(
        orientation[0], orientation[1], zenith, azimuth, dni, ghi, dhi,
        dni_extra=1367.0, airmass=airmass, model="perez",
    )  # fmt: skip
    cell = pvlib.temperature.sapm_cell(poa["poa_global"], 20.0, 2.0, -3.56, -0.075, 3)
    return np.mean(pvlib.pvsystem.pvwatts_dc(poa["poa_global"], cell, 250.0, -0.004))


def pvlib_iv_misfit(theta, volts, amps):
    """Misfit of the single-diode model to a measured current-voltage curve."""
    current = pvlib.pvsystem.i_from_v(
        volts, theta[0], np.exp(theta[1]), theta[2], np.exp(theta[3]), theta[4]
    )
    return np.mean((current - amps) ** 2)


def pvlib_max_power(theta, irradiance, temperature):
    """Mean power at the maximum power point of a De Soto module."""
    parameters = pvlib.pvsystem.calcparams_desoto(
        irradiance, temperature, 0.0045, theta[4], theta[0], np.exp(theta[1]),
        np.exp(theta[3]), theta[2],
    )  # fmt: skip
    return np.mean(pvlib.pvsystem.singlediode(*parameters)["p_mp"])


# ---- numpy-financial: cash flows


def financial_irr(flows):
    """Internal rate of return."""
    return npf.irr(flows)


def financial_interest(rates, months, principal):
    """Present value of the interest paid on a book of loans."""
    periods = np.arange(1, months + 1)[:, None]
    interest = npf.ipmt(rates / 12, periods, months, principal)
    return npf.npv(0.003, -interest.sum(axis=1))


def financial_rate(payments, months, principal):
    """Mean annual rate that the payments on a book of loans imply."""
    return 12 * np.mean(npf.rate(months, -payments, principal, 0.0, tol=1e-12))


# ---- transforms3d: rigid motion


def transforms_registration(pose, source, target):
    """Misfit of a point cloud moved by a translation, Euler angles and zooms."""
    A = affines.compose(pose[:3], euler.euler2mat(pose[3], pose[4], pose[5], "sxyz"), pose[6:])
    return np.mean((source @ A[:3, :3].T + A[:3, 3] - target) ** 2)


def transforms_gyro(bias, rates, dt):
    """Tilt left after integrating a biased gyroscope with quaternions."""
    q = quaternions.qeye()
    for rate in rates:
        omega = rate - bias
        q = quaternions.qmult(q, quaternions.axangle2quat(omega, dt * np.linalg.norm(omega)))
    return quaternions.rotate_vector(np.array([0.0, 0.0, 1.0]), q)[2]


def transforms_mean_angle(matrices):
    """Mean squared angle of the rotations nearest to some noisy matrices."""
    total = 0.0
    for M in matrices:
        _, angle = quaternions.quat2axangle(quaternions.mat2quat(M))
        total += angle**2
    return total / len(matrices)


# ---- tmm: thin films


def tmm_reflectance(thickness, indices, wavelengths):
    """Mean reflectance of a coherent stack."""
    d_list = [np.inf, *thickness, np.inf]
    return np.mean([tmm.coh_tmm("s", indices, d_list, 0.2, lam)["R"] for lam in wavelengths])


def tmm_ellipsometry(film, wavelengths):
    """Misfit of the ellipsometric angles of a film on silicon."""
    total = 0.0
    for lam in wavelengths:
        data = tmm.ellips([1, film[0], 3.87 + 0.02j], [np.inf, 100 * film[1], np.inf], 1.2, lam)
        total += (data["psi"] - 0.7) ** 2 + (np.cos(data["Delta"]) - 0.2) ** 2
    return total


def tmm_incoherent(thickness, wavelengths):
    """Mean transmittance of two coatings on a thick, incoherent sheet of glass."""
    n_list = [1, 1.38, 2.1 + 0.01j, 1.52, 1]
    d_list = [np.inf, thickness[0], thickness[1], 1e6, np.inf]
    c_list = ["i", "c", "c", "i", "i"]
    return np.mean([tmm.inc_tmm("p", n_list, d_list, c_list, 0.3, lam)["T"] for lam in wavelengths])


# ---- padasip: adaptive filters


def padasip_nlms(theta, desired, inputs):
    """Mean squared error of a normalised least-mean-squares filter."""
    f = pa.filters.FilterNLMS(n=inputs.shape[1], mu=theta[0], eps=theta[1], w="zeros")
    _, errors, _ = f.run(desired, inputs)
    return np.mean(errors**2)


def padasip_rls(theta, desired, inputs):
    """Mean squared error of a recursive least-squares filter, one sample at a time."""
    f = pa.filters.FilterRLS(n=inputs.shape[1], mu=theta[0], eps=theta[1], w="zeros")
    total = 0.0
    for d, x in zip(desired, inputs, strict=True):
        total += (d - f.predict(x)) ** 2
        f.adapt(d, x)
    return total / len(desired)


def padasip_projection(theta, desired, inputs):
    """Mean squared error of an affine projection filter."""
    f = pa.filters.FilterAP(n=inputs.shape[1], order=4, mu=theta[0], ifc=theta[1], w="zeros")
    _, errors, _ = f.run(desired, inputs)
    return np.mean(errors**2)


# ---- Inputs


def cases() -> dict[str, tuple]:
    """Each program with seeded arguments."""
    rng = np.random.default_rng(11)
    track = np.cumsum(1 + np.cumsum(rng.normal(0, 0.05, 200)))
    zs = track + rng.normal(size=200)
    ranges = np.hypot(track + 200, 50)[:, None] + rng.normal(size=(200, 1))
    A, B = rng.normal(0, 0.3, (6, 6)), rng.normal(size=(6, 2))
    zenith, azimuth = rng.uniform(15, 80, 4000), rng.uniform(110, 250, 4000)
    dni, dhi = rng.uniform(50, 900, 4000), rng.uniform(40, 250, 4000)
    sky = zenith, azimuth, dni, dni * np.cos(np.radians(zenith)) + dhi, dhi
    diode = np.array([5.1, -21.0, 0.9, 5.9, 2.6])
    volts = np.linspace(0, 57, 500)
    amps = 5 * (1 - (volts / 58) ** 12)
    principal = rng.uniform(50, 500, 200)
    cloud = rng.normal(size=(1000, 3))
    pose = np.array([0.1, -0.2, 0.3, 0.4, -0.3, 0.8, 1.1, 0.9, 1.0])
    rotations = np.stack([euler.euler2mat(*angles) for angles in rng.uniform(-1, 1, (100, 3))])
    wavelengths = np.linspace(400, 700, 40)
    indices = np.array([1, 1.38, 2.3 + 0.002j, 1.38, 2.3 + 0.002j, 1.38, 2.3 + 0.002j, 1.52])
    inputs = rng.normal(size=(1000, 8))
    signal = inputs @ rng.normal(size=8) + rng.normal(0, 0.1, 1000), inputs
    programs = [
        (filterpy_loglik, (np.array([-3.0, -4.0, 0.3]), zs)),
        (filterpy_smoother, (np.array([-4.0, 0.3]), zs, track)),
        (filterpy_unscented, (np.array([-3.0, -4.0, 0.3]), ranges, track)),
        (quantecon_lq_value, (A, B, rng.normal(size=6))),
        (quantecon_lyapunov, (A, B)),
        (quantecon_tauchen, (np.array([0.9, 0.1]),)),
        (pvlib_yield, (np.array([25.0, 170.0]), *sky)),
        (pvlib_iv_misfit, (diode, volts, amps)),
        (pvlib_max_power, (diode, rng.uniform(100, 1000, 500), rng.uniform(5, 60, 500))),
        (financial_irr, (np.append(-100.0, rng.uniform(5, 15, 20)),)),
        (financial_interest, (rng.uniform(0.02, 0.08, 200), 360, principal)),
        (financial_rate, (principal * rng.uniform(0.005, 0.008, 200), 360, principal)),
        (transforms_registration, (pose, cloud, cloud + rng.normal(0, 0.1, (1000, 3)))),
        (transforms_gyro, (np.array([0.01, -0.02, 0.03]), rng.normal(size=(500, 3)), 0.02)),
        (transforms_mean_angle, (rotations + rng.normal(0, 0.01, (100, 3, 3)),)),
        (tmm_reflectance, (rng.uniform(40, 140, 6), indices, wavelengths)),
        (tmm_ellipsometry, (np.array([1.46, 0.8]), wavelengths)),
        (tmm_incoherent, (np.array([95.0, 120.0]), wavelengths)),
        (padasip_nlms, (np.array([0.5, 0.1]), *signal)),
        (padasip_rls, (np.array([0.98, 0.1]), *signal)),
        (padasip_projection, (np.array([0.3, 0.1]), *signal)),
    ]
    return {function.__name__: (function, *args) for function, args in programs}


CASES = cases()
WITH_NUMBA = {"quantecon_tauchen"}
