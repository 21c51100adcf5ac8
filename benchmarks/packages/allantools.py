"""Calls of AllanTools: the stability of clocks and sensors."""

import allantools as at
import numpy as np

rng = np.random.default_rng(0)
phase, other = np.cumsum(rng.normal(size=(2, 1000)), 1)
frequencies, taus = np.arange(1, 500) / 1000, np.array([1.0, 2.0, 4.0, 8.0])

CASES = {name: (getattr(at, name), phase) for name in ["adev", "oadev", "mdev", "hdev", "ohdev"]}
CASES |= {name: (getattr(at, name), phase) for name in ["tdev", "totdev", "mtie", "tierms"]}
CASES |= {name: (getattr(at, name), phase[:60]) for name in ["mtotdev", "htotdev", "theo1", "pdev"]}
CASES |= {
    "gradev": (at.gradev, phase),
    "frequency2phase": (at.frequency2phase, np.diff(phase), 10.0),
    "phase2frequency": (at.phase2frequency, phase, 10.0),
    "hat": (at.three_cornered_hat_phase, phase, other, -phase - other, 1.0, taus, at.oadev),
    "psd2allan": (at.psd2allan, 1 / (1 + frequencies), frequencies),
    "confidence_interval": (at.confidence_interval, 0.3, 12.5),
    "Dataset": (
        lambda y: at.Dataset(y, 1.0, "freq", taus).compute("oadev")["stat"],
        np.diff(phase),
    ),
}
