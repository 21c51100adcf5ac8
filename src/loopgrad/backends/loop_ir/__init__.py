"""Loops over buffers: the form between the IR and LLVM. Read `statements.py` first."""
