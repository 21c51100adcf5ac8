"""Differential equations: `solve_ivp` and `odeint`. Read `ivp.py` first, and then `slopes.py`.

The values come from SciPy's algorithms: a generator of steps for each method, which `marching.py`
drives, or SciPy itself, in `hosted.py`. Every derivative comes from `slopes.py`.
"""
