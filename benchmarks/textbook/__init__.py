"""Textbook kernels in plain NumPy, written with no regard to what any compiler does well.

Each leaves its arguments as they were and returns one array of their dtype.
"""

from . import algebra, dynamic, layers, particles, stencils
from .registry import KERNELS
