"""Programs from four fields, written by a language model that had not seen the compiler."""

import itertools as it
import math
from collections import deque

import numpy as np
from scipy.integrate import simpson, solve_ivp
from scipy.interpolate import CubicSpline

# ---- Stellar structure


def rk4_step(f, t, y, h):
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def neutron_star(rho_c, K, gamma, dr=0.04):
    def tov(r, y):
        m, P = y
        P = max(P, 0.0)
        energy = (P / K) ** (1 / gamma) + P / (gamma - 1) if P > 0 else 0.0
        dP = -(energy + P) * (m + 4 * np.pi * r**3 * P) / (r * (r - 2 * m))
        return np.array([4 * np.pi * r**2 * energy, dP])

    P_c = K * rho_c**gamma
    r, y = dr, np.array([4 / 3 * np.pi * dr**3 * rho_c, P_c])
    surface = 1e-4 * P_c
    while y[1] > surface:
        last, y = y, rk4_step(tov, r, y, dr)
        r += dr
    overshoot = (surface - y[1]) / (last[1] - y[1])
    return y[0] + overshoot * (last[0] - y[0]), 1.477 * (r - overshoot * dr)


def mass_radius_chi2(theta, observed):
    """Chi-square of polytropic neutron stars against measured masses and radii."""
    log_K, gamma, *log_rho = theta
    chi2 = 0.0
    for x, (mass, radius) in zip(log_rho, observed, strict=True):
        M, R = neutron_star(10**x, 10**log_K, gamma)
        chi2 += ((M - mass) / 0.05) ** 2 + ((R - radius) / 0.8) ** 2
    return chi2


# ---- Cardiac electrophysiology


def ecg_energy(conductivity, electrodes, steps=700, dt=0.04, a=0.15, k=8.0):
    """Energy of the bipolar electrogram of an Aliev-Panfilov wave in a tissue sheet."""
    u, v = np.zeros((2, *conductivity.shape))
    u[:4, :4] = 1.0
    rows, cols = np.ogrid[: u.shape[0], : u.shape[1]]
    near, far = (1 / np.sqrt((rows - i) ** 2 + (cols - j) ** 2 + 9) for i, j in electrodes)
    gy = 2 / (1 / conductivity[1:] + 1 / conductivity[:-1])
    gx = 2 / (1 / conductivity[:, 1:] + 1 / conductivity[:, :-1])
    signal = np.empty(steps)
    for n in range(steps):
        fy, fx = gy * (u[1:] - u[:-1]), gx * (u[:, 1:] - u[:, :-1])
        current = np.zeros(u.shape)
        current[:-1] += fy
        current[1:] -= fy
        current[:, :-1] += fx
        current[:, 1:] -= fx
        recovery = (0.002 + 0.2 * v / (u + 0.3)) * (-v - k * u * (u - a - 1))
        u, v = u + dt * (current + k * u * (u - a) * (1 - u) - u * v), v + dt * recovery
        signal[n] = np.tensordot(current, near - far)
    return dt * signal.var() * steps


# ---- Metal fatigue


def reversals(series):
    trend = np.sign(np.diff(series))
    (turns,) = np.where(trend[1:] != trend[:-1])
    return series[np.r_[0, turns + 1, len(series) - 1]]


def rainflow(series):
    """Yield the range, mean and count of each cycle."""
    stack = deque()
    for point in reversals(series):
        stack.append(point)
        while len(stack) >= 3:
            newer, older = abs(stack[-1] - stack[-2]), abs(stack[-2] - stack[-3])
            if newer < older:
                break
            mean = (stack[-2] + stack[-3]) / 2
            if len(stack) == 3:
                yield older, mean, 0.5
                stack.popleft()
            else:
                yield older, mean, 1.0
                del stack[-2], stack[-2]
    for a, b in it.pairwise(stack):
        yield abs(a - b), (a + b) / 2, 0.5


def fatigue_life(influence, loads, ultimate=600.0, knee=80.0, planes=9):
    """Decimal log of the repeats of a load history that the worst material plane survives."""
    sxx, syy, sxy = influence @ loads

    def damage(angle):
        normal = sxx * np.cos(angle) ** 2 + syy * np.sin(angle) ** 2 + sxy * np.sin(2 * angle)
        total = 0
        for span, mean, count in rainflow(normal):
            amplitude = span / 2 / (1 - max(mean, 0) / ultimate)
            total += count * pow(amplitude / knee, 5 if amplitude > knee else 9) / 2e6
        return total

    return -math.log10(max(map(damage, np.arange(planes) * np.pi / planes)))


# ---- Battery electrochemistry

FARADAY, GAS_CONSTANT = 96485.33, 8.314462


def particle_rhs(t, c, edges, diffusivity, flux):
    D = diffusivity * (1.2 - 0.5 * (c[1:] + c[:-1]))
    outward = np.empty(len(edges))
    outward[0], outward[-1] = 0.0, flux(t)
    outward[1:-1] = -D * np.diff(c) / (edges[1] - edges[0])
    return -3 * np.diff(edges**2 * outward) / np.diff(edges**3)


def discharge_energy(params, soc_table, ocv_table, duration=1200.0, shells=8, kelvin=298.15):
    """Watt-hours from a single-particle half cell under a rippling load."""
    log_diffusivity, radius, exchange, resistance = params
    ocv = CubicSpline(soc_table, ocv_table)

    def current(t):
        return 2.0 + 0.5 * np.sin(2 * np.pi * t / 600)

    times = np.linspace(0, duration, 121)
    edges = np.linspace(0, radius, shells + 1)
    sol = solve_ivp(
        particle_rhs,
        (0, duration),
        np.full(shells, 0.2),
        t_eval=times,
        args=(edges, 10**log_diffusivity, lambda t: -current(t) * radius / (3 * 7200)),
        rtol=1e-10,
        atol=1e-12,
    )
    if not sol.success:
        raise RuntimeError(sol.message)
    surface, amps = 1.5 * sol.y[-1] - 0.5 * sol.y[-2], current(sol.t)
    i0 = exchange * np.sqrt(surface * (1 - surface))
    overpotential = 2 * GAS_CONSTANT * kelvin / FARADAY * np.arcsinh(amps / (2 * i0))
    return simpson(amps * (ocv(surface) - overpotential - resistance * amps), x=times) / 3600


def cases():
    rng, charge = np.random.default_rng(0), np.linspace(0, 1, 15)
    programs = {
        mass_radius_chi2: (np.array([2.0, 2.0, -3.0, -2.9]), [(1.25, 13.1), (1.4, 12.7)]),
        ecg_energy: (rng.uniform(0.8, 1.6, (12, 12)), [(3, 5), (8, 7)], 60),
        fatigue_life: (rng.normal(0, 0.6, (3, 4)), rng.normal(15, 60, (4, 60))),
        discharge_energy: (np.array([-2.0, 5.0, 3.0, 0.03]), charge, 4.25 - 0.7 * charge**2, 60.0),
    }
    return {function.__name__: (function, args) for function, args in programs.items()}
