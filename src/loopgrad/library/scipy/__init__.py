"""SciPy, a file or a folder for each of its modules. Read `spatial/distance.py` first.

`scipy.linalg` is in `linalg/`. Targets are named by strings, so that nothing here imports SciPy.
"""
