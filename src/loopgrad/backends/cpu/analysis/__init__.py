"""What several steps need to know: of products, of stencils, and of vectors in a nest.

Read `vectorising.py` first.
"""
