"""NumPy, SciPy and Python's own modules for compiled code. Each folder mirrors what it stands for.

A function whose own Python compiles well is only named, in `from_source`. One `written_in_numpy` is
compiled like the user's own code, which gives it derivatives and every back end. An `intrinsic`
makes IR directly. Prefer them in that order. `numpy/creation/matrices.py` is a short file to read
first. `registry.complete` imports, and so registers, every file here.
"""
