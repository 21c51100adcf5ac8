"""The primitives. One record each: type rule, NumPy evaluation, simplification, derivatives."""

from .arrays.indexing import (
    APPEND,
    INCREASE,
    READ,
    SET,
    Update,
    append,
    index_of,
    read,
    read_flat,
    update,
)
from .arrays.movement import (
    BROADCAST,
    EMPTY,
    IOTA,
    RELABEL,
    RESHAPE,
    broadcast,
    empty,
    fill,
    iota,
    relabel,
    reshape,
    transpose,
    uniform,
    zeros,
)
from .arrays.ordering import ARGSORT, argsort, last_in_order
from .arrays.reductions import DOT, REDUCE, SHORT_SUM, Contraction, dot, identity, reduce
from .arrays.spans import (
    Index,
    Span,
    as_slice,
    listed_shape,
    map_index,
    selected_shape,
    whole,
    within,
)
from .calls import (
    BARRIER,
    CHECKPOINT,
    CUSTOM_JVP,
    CUSTOM_VJP,
    GRAFT,
    MAP,
    PULLBACK,
    Call,
    call,
    inner_lengths,
    map_lanes,
    seen_from_outside,
)
from .collectives import (
    ALL_GATHER,
    ALL_TO_ALL,
    ENTER,
    IS_REPLICATED,
    LEAVE,
    MEMBER,
    OWN_PART,
    PERMUTE,
    PMAX,
    PMIN,
    PSUM,
    SCATTER_SUM,
    Collective,
    LaneAxis,
    MeshAxis,
    NamedAxis,
    Over,
    communicates,
    is_over,
    member,
    named_axes,
)
from .control import (
    CHECK,
    IF,
    LOOP,
    UNBOUNDED,
    Carry,
    Slots,
    blanks,
    branch,
    carries,
    check,
    counter,
    define,
    fitted,
    is_counted,
    length_variable,
    like,
    loop,
)
from .host import (
    HOST,
    REVOKE,
    ROUTINE,
    WILL,
    WITNESS,
    Host,
    HostFunction,
    Promise,
    call_host,
    calls_host,
    is_repeatable,
)
from .rules import Backward, Differentiable
from .scalars.complex_parts import COMPLEX, FOURIER, IMAG, REAL, join, part_dtype, real_parts, split
from .scalars.elementwise import (
    CAST,
    SCALAR_OPS,
    Elementwise,
    Term,
    apply,
    assume,
    cast,
    size,
    times,
)
from .scalars.formula import Formula
from .scalars.markers import (
    ALARM,
    DELICATE,
    NUDGE,
    POSITIVE,
    PROBE,
    UNMOVED,
    WATCHED,
    WITH_SLOPE,
    Marking,
    irregular,
)

# These only choose or rearrange the elements of their first operand.
VIEWS = (BROADCAST, READ, RESHAPE, RELABEL)
