"""What machine code needs as it runs: memory, threads and Python. Read `executable.py` first.

The native parts are procedures, written with llvm/builder.py. `linking.py` loads them.
"""
