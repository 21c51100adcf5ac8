"""The public derivative transformations. Each also works when it is called in compiled code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...dispatch import Function
from ...frontend.containers.trees import flatten
from ...frontend.registry import intrinsic
from ...frontend.state import Trace
from ...frontend.state.context import Heap
from ...frontend.state.places import Field
from ...frontend.values import External, Iterator_, Mixed, Reference, Value
from ...ops import apply
from ...transforms.autodiff import is_floating
from ..options import function
from ..static_leaves import is_function, noun
from .jacobians import Jacobian
from .modes import Gradient, Jvp, Linearize, Vjp
from .sparse import SparseHessian, SparseJacobian

Argnums = int | Sequence[int]


def grad(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, checkpoint: bool = False
) -> Function:
    """The gradient of a function with a scalar result, by the arguments at `argnums`.

    With `has_aux`, `f` returns `(scalar, aux)`, and its gradient returns `(gradient, aux)`. With
    `checkpoint`, long loops keep about the square root of their states, and run twice. Without it,
    they do so only once a call would take a quarter of the free memory.
    """
    return Function(Gradient(argnums, has_aux, checkpoint, False), (function(f),))


def value_and_grad(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, checkpoint: bool = False
) -> Function:
    """Like `grad`, but returns `(value, gradient)`, or `((value, aux), gradient)`."""
    return Function(Gradient(argnums, has_aux, checkpoint, True), (function(f),))


def vjp(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> Any:
    """Returns `(f(*primals), pullback)`, and then `aux` if there is one.

    `pullback(cotangent)` gives a tuple with one cotangent for each primal. It may be called often.
    """
    return Function(Vjp(has_aux), (f,))(*primals)


def jvp(
    f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> Any:
    """Returns `f(*primals)` and its derivative along `tangents`, and then `aux` if there is one."""
    return Function(Jvp(has_aux), (f,))(primals, tangents)


def linearize(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> Any:
    """Returns `f(*primals)` and a map from tangents to its tangent, which does not rerun `f`."""
    return Function(Linearize(has_aux), (f,))(*primals)


def jacfwd(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, *, sparse: bool = False
) -> Function:
    """The Jacobian, column by column. Its axes are the result's, and then the argument's.

    With `sparse`, it is a `scipy.sparse.csr_array` with a row for each element of the result and a
    column for each of the argument. Columns that share no row are found together.
    """
    kind = SparseJacobian if sparse else Jacobian
    return Function(kind(argnums, has_aux, False), (function(f),))


def jacrev(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, *, sparse: bool = False
) -> Function:
    """The Jacobian, row by row. It is the faster one if `f` has fewer outputs than inputs."""
    kind = SparseJacobian if sparse else Jacobian
    return Function(kind(argnums, has_aux, True), (function(f),))


def hessian(
    f: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False, *, sparse: bool = False
) -> Function:
    """The second derivatives, by forward mode over reverse mode. With `sparse`, of a scalar."""
    if sparse:
        return Function(SparseHessian(argnums, has_aux, False), (grad(f, argnums, has_aux),))
    return jacfwd(jacrev(f, argnums, has_aux), argnums, has_aux)


def stop_gradient(x: Any) -> Any:
    """`x`, taken as a constant by every derivative. Under a derivative, its arrays are copies."""
    return x


@intrinsic(stop_gradient)
def _stop_gradient(cx: Trace, x: Value) -> Value:
    if not cx.enclosing.derivative_depth:
        return x
    tree, atoms = flatten(cx, x, is_floating)
    for part in tree.statics:
        if _may_hide_slopes(cx.heap, part, is_whole=part is x):
            problem = f"`stop_gradient` cannot reach the numbers in {noun(part)}."
            cx.refuse(problem, "Apply it to the arrays themselves.")
    return tree.build(cx, [apply(cx.b, "stop_gradient", atom) for atom in atoms])


def _may_hide_slopes(heap: Heap, value: Value, is_whole: bool) -> bool:
    """An object from outside has no slopes until the compiled code sets an attribute."""
    if isinstance(value, External):
        has_writes = any(isinstance(place, Field) and not place.is_global for place in heap)
        return has_writes and not is_function(value)
    return isinstance(value, Iterator_ | Reference | Mixed) or (is_whole and is_function(value))
