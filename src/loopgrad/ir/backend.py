"""What the stages before a back end may know of it. `backends/__init__.py` has one for each."""

from typing import NamedTuple


class Backend(NamedTuple):
    name: str
    # Its module in `backends/`, which has its `compile_program`.
    package: str
    # Whether its programs can call Python, for host calls, LAPACK, wide ints and meshes.
    calls_python: bool = True
    # Whether it makes machine code, which calls C directly and is kept on disk.
    is_native: bool = False
    # Whether every length must have a bound at compile time.
    has_static_shapes: bool = False
    # Whether it takes arrays that are not NumPy's as they are, and pays dearly for a loop's trips.
    is_on_device: bool = False
    # Whether it reports on a run, as for `profile`, and whether it does so for `find_nan`.
    is_instrument: bool = False
    finds_nans: bool = False
