"""IR to IR: derivatives, batching, padding to static shapes, and division over a mesh.

Read `autodiff/forward.py` first. `unwinding.py`, which turns `try` into branches, serves the
frontend too.
"""
