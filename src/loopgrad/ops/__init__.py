"""The primitives. One record each: type rule, NumPy evaluation, simplification, derivatives.

Read `rules.py` first, then `arrays/ordering.py`, the shortest primitive, and `control.py`.
"""

from .arrays.fourier import FOURIER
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
    within,
)
from .arrays.movement import (
    BROADCAST,
    EMPTY,
    IOTA,
    RELABEL,
    RESHAPE,
    STRIDED,
    STRIDED_SET,
    broadcast,
    empty,
    fill,
    iota,
    move_axis,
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
    along,
    as_slice,
    listed_shape,
    map_index,
    selected_shape,
    whole,
)
from .calls import (
    BARRIER,
    CHECKPOINT,
    CUSTOM_JVP,
    CUSTOM_VJP,
    GRAFT,
    LINEAR,
    MAP,
    PULLBACK,
    SHARED,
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
    waits,
)
from .control import (
    BACKWARD,
    CHECK,
    IF,
    LOOP,
    UNBOUNDED,
    Carry,
    Slots,
    assume,
    blanks,
    branch,
    carries,
    check,
    checked_relabel,
    conditions,
    counter,
    define,
    either,
    fitted,
    is_call,
    is_counted,
    length_variable,
    like,
    loop,
    phis,
    repeat,
    show_counter,
    shows_counter,
)
from .draws import Distinct, Draw, Seeding, draws_apart, is_native_draw, may_share_trips
from .foreign import Address, Foreign, Pointer, call_foreign, is_foreign
from .host import (
    HOST,
    KEEP_ALIVE,
    RECURSE,
    RELEASE,
    ROUTINE,
    WRITE_BACK,
    Host,
    HostFunction,
    Promise,
    call_host,
    calls_host,
    is_repeatable,
)
from .rules import Differentiable
from .scalars.elementwise import (
    CAST,
    COMPLEX,
    IMAG,
    REAL,
    SCALAR_OPS,
    Elementwise,
    Term,
    apply,
    cast,
    join,
    part_dtype,
    real_parts,
    size,
    split,
    times,
)
from .scalars.formula import Formula
from .scalars.markers import (
    ADDING_SLOPE,
    ASIDE,
    NUDGE,
    POISON,
    POISON_IF_USED,
    POSITIVE,
    PROBE,
    UNMOVED,
    WITH_SLOPE,
    Marker,
    irregular,
)
from .special.primitive import SPECIAL, call_special

# These only choose or rearrange the elements of their first operand.
VIEWS = (BROADCAST, READ, RESHAPE, RELABEL, STRIDED)
