"""The intermediate representation: typed values in SSA form, with nested regions."""

from .backend import Backend
from .bounds import estimate, never_negative
from .builder import Builder, Scope
from .errors import (
    CompileError,
    Departure,
    Failure,
    Fault,
    Location,
    TransformationError,
    reporting_faults,
)
from .printer import show
from .program import Block, Op, Primitive, Program, made_by
from .values import (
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
    Const,
    Shape,
    Size,
    Type,
    Var,
    as_shape,
    as_size,
    constant,
    known,
    static_count,
    substitute,
    value_of,
    variables,
)
from .verifier import MalformedProgram, verify
