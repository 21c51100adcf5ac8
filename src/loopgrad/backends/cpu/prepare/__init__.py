"""Step 1, IR to IR: into the operations that a CPU does best. Read `preparation.py` first."""
