"""What machine code needs as it runs: memory, threads and Python. Read `executable.py` first."""
