"""IR to IR: derivatives, batching, padding to static shapes, and division over a mesh.

Read `autodiff/forward.py` first. `calls/`, which turns calls into loops, and `unwinding.py`, which
turns `try` into branches, serve the frontend too.
"""
