"""Step 2, IR to loop IR: fused loops over buffers. Read `lowering.py` first."""
