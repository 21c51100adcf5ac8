"""What comes into a call: its arguments, and all that its code reads from outside.

Read `signatures.py` first. It runs at every call, and `parameters.py` only when one is traced.
"""
