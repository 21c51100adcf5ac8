"""Functions that are traced once for many calls. Read `summaries.py` first.

Note [Calls] in transforms/calls says what becomes of them.
"""
