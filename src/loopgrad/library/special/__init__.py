"""`scipy.special`."""

from . import bessel, gamma, incomplete, logistic, normal
