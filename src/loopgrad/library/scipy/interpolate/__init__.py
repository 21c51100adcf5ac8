"""`scipy.interpolate`. Read `piecewise.py` first.

An interpolator that compiled code makes is a stand-in, and a real one gets a stand-in for each
call. So one method serves both, and has derivatives by the points and by the data.
"""
