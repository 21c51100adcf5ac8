"""Writes LLVM text, and makes machine code of it. Read `builder.py` first.

Programs, their runtime and native entries are all written with it.
"""
