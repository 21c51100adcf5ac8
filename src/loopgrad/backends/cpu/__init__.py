"""Native code, through LLVM, in four steps: prepare/, lower/, schedule/ and emit/.

No step imports another. What they share is in analysis/, and runtime/ runs the result.
Read `compiling.py` first. docs/architecture.md follows a program through them.
"""
