"""Calls of fluids: pipe flow, drag, tanks and the atmosphere, for chemical engineers."""

import fluids as fl

PHASES = {"rhol": 915.0, "rhog": 2.67, "mul": 180e-6, "mug": 14e-6, "sigma": 0.0487}
GAS = {"rho": 11.3, "fd": 0.00185, "P2": 9e5, "L": 1000.0, "D": 0.5}


def tank(D):
    return fl.TANK(D=D, L=4.0, horizontal=True, sideA="torispherical", sideB="conical")


CASES = {
    "Reynolds": (lambda V: fl.Reynolds(V=V, D=0.25, rho=1.1613, mu=1.9e-5), 2.5),
    "friction_factor": (fl.friction_factor, 1e5, 1e-4),
    "Colebrook": (fl.Colebrook, 1e5, 1e-4),
    "friction_factor_curved": (fl.friction_factor_curved, 1e5, 0.02, 0.5),
    "one_phase_dP": (fl.one_phase_dP, 10.0, 1000.0, 1e-3, 0.1, 1e-5, 5.0),
    "two_phase_dP": (lambda m: fl.two_phase_dP(m, x=0.1, D=0.05, **PHASES), 0.6),
    "liquid_gas_voidage": (lambda x: fl.liquid_gas_voidage(x, m=0.6, D=0.05, **PHASES), 0.1),
    "bend_rounded": (lambda Di: fl.bend_rounded(Di, 30.0, rc=20.1, Re=1e5), 4.02),
    "contraction_conical": (lambda D: fl.contraction_conical(D, 0.04, l=0.04, Re=1e6), 0.1),
    "drag_sphere": (fl.drag_sphere, 200.0),
    "v_terminal": (fl.v_terminal, 7e-4, 2600.0, 1000.0, 1e-3),
    "dP_packed_bed": (fl.dP_packed_bed, 8e-4, 0.4, 1e-3, 1e3, 1e-3),
    "isothermal_gas": (lambda P1: fl.isothermal_gas(P1=P1, **GAS), 1e6),
    "Panhandle_A": (lambda D: fl.Panhandle_A(0.693, 277.15, 160e3, D, 90e5, 20e5), 0.34),
    "control_valve": (fl.size_control_valve_l, 965.4, 70.1e3, 22120e3, 3.1e-4, 680e3, 220e3, 0.1),
    "orifice": (
        lambda D2: fl.differential_pressure_meter_solver(
            D=0.07366, D2=D2, P1=2e5, P2=1.83e5, rho=999.1, mu=0.0011, k=1.33, taps="D"
        ),
        0.05,
    ),
    "tank_volume": (lambda D: tank(D).V_from_h(0.7), 1.2),
    "ATMOSPHERE_1976": (lambda Z: fl.ATMOSPHERE_1976(Z).rho, 5000.0),
    "API520_A_g": (fl.API520_A_g, 6.74, 348.0, 0.9, 51.0, 1.11, 670e3),
    "particle_sizes": (lambda d: fl.PSDLognormal(s=0.5, d_characteristic=d).pdf(4e-6), 5e-6),
}
