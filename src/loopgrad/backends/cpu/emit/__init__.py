"""Step 4, loop IR to LLVM text. Read `emission.py` first."""
