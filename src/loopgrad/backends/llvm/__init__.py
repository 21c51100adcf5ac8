"""Loop IR to LLVM text, and that to machine code. Read `emission.py` first."""
