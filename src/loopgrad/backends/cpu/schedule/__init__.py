"""Step 3, on loop IR: order, vectors, tiles and threads. Read `scheduling.py` first."""
