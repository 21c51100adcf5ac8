"""The intermediate representation: typed values in SSA form, with nested regions.

Read `nodes.py` first, then `builder.py`, through which every operation is made.
"""

from .backend import Backend
from .bounds import estimate, never_negative
from .builder import Builder, Pure, Scope
from .errors import (
    Callers,
    CompileError,
    Departure,
    Failure,
    Fault,
    Location,
    TransformationError,
    Trip,
    hide_our_frames,
    past_our_frames,
    reporting_faults,
)
from .nodes import (
    BOOL,
    COMPLEX,
    FALSE,
    FLOAT,
    FLOAT32,
    INT,
    INT_MAX,
    INT_MIN,
    LONGEST,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Block,
    Const,
    Op,
    Primitive,
    Program,
    Shape,
    Size,
    Type,
    Var,
    as_shape,
    as_size,
    constant,
    known,
    made_by,
    static_count,
    substitute,
    value_of,
    variables,
)
from .printer import show
from .verifier import MalformedProgram, verify
