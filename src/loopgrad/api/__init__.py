"""What users call, and what each function does to another as that is traced.

Read `jit.py` first, then `vmap.py`. `staging.py` is how every transformation gets its IR.
"""
