"""Traces a call of Python source, in a frame of its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import NamedTuple

from ...ir import Builder, CompileError, Var
from .. import containers
from ..functions import choosing
from ..inputs import reads
from ..inputs.parameters import Inputs
from ..objects import iteration
from ..state import Trace
from ..state.places import Variable
from ..syntax.desugaring import COMPREHENSION
from ..syntax.source import definition_of
from ..values import Array, Closure, External, Frame, Scalar, Value
from .expressions import Evaluator
from .flow import Flow
from .generators import Generator


class Source(NamedTuple):
    frame: Frame
    # A parameter's default, or Missing.
    default: Callable[[str], Value]


def own_source(function: FunctionType) -> Source:
    """Of a function that is taken to stay as it is: ours, NumPy's or SciPy's."""
    return Source(Frame(definition_of(function), function), partial(reads.default_of, function))


def closure_source(closure: Closure) -> Source:
    defaults = dict(closure.defaults)
    frame = Frame(closure.definition, closure.frame.function, closure.frame, closure.frame.dialect)
    return Source(frame, lambda name: defaults.get(name, reads.Missing))


def source_of_function(b: Builder, inputs: Inputs, function: Value) -> Source | None:
    """If it is the user's or ours."""
    match function:
        case Closure():
            return closure_source(function)
        case External(sample=FunctionType() as sample):
            try:
                frame = Frame(definition_of(sample), function)
            except CompileError as error:
                error.location = b.location or error.location
                raise
            return Source(frame, partial(inputs.read, function, reads.default_of))
        case FunctionType() if function.__module__.startswith("loopgrad."):
            return own_source(function)
    return None


def inline(cx: Trace, source: Source, args: tuple, kwargs: dict[str, Value]) -> Value:
    frame, definition, caller = source.frame, source.frame.definition, cx.b.location
    is_comprehension = definition.name == COMPREHENSION
    evaluator = (frame.dialect or Evaluator)(
        cx, frame, caller.caller if caller and is_comprehension else caller
    )
    flow = Flow(evaluator)
    if caller is None:
        evaluator.mark(definition.node)
    try:
        bound = _bind(cx, source, args, kwargs)
    except TypeError as error:
        if not evaluator.is_users:
            refuse_arguments(cx, definition.name, error)
        cx.fail(TypeError, f"{definition.name}(): {error}")
    for name, value in bound.items():
        atom = cx.load(value.cell) if isinstance(value, Array) else None
        atom = value.atom if type(value) is Scalar else atom
        if isinstance(var := getattr(atom, "variable", atom), Var):
            var.name = var.name or name  # for people who read the IR

    def body(arguments: dict[str, Value]) -> Value:
        evaluator.caller = cx.b.location and evaluator.caller
        # A recursion's passes have one frame between them.
        cx.log.captured.difference_update(Variable(frame, name) for name in definition.locals)
        cx.heap.update((Variable(frame, name), value) for name, value in arguments.items())
        with cx.entering(frame):
            older, result = cx.deferring(), flow.run()
            for owing in cx.deferring() if evaluator.is_users else ():
                if owing not in older:
                    owing.kind.at_return(cx, owing)
            return result

    def run(trace: Callable[[dict[str, Value]], Value], consumer: object = None) -> Value:
        location = cx.b.location
        result = choosing.call(cx, frame, bound, trace, consumer)
        cx.b.location = location if caller else cx.b.location
        return result

    if not definition.is_generator:
        return run(body)
    return iteration.new_iterator(cx, Generator(flow, bound, body, run))


def _bind(cx: Trace, source: Source, args: tuple, kwargs: dict) -> dict[str, Value]:
    """Raises TypeError if the arguments do not fit."""
    signature, default = source.frame.definition.signature, source.default
    bound = signature.bind_partial(*args, **kwargs).arguments
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            bound[name] = containers.new(cx, dict, bound.get(name, {}))
        elif name not in bound:
            bound[name] = () if parameter.kind is parameter.VAR_POSITIONAL else default(name)
            if bound[name] is reads.Missing:
                raise TypeError(f"missing a required argument: '{name}'")
    return bound


def refuse_arguments(cx: Trace, name: str, error: TypeError) -> None:
    cx.refuse(
        f"`{name.strip('_')}` does not support these arguments in compiled code: {error}.",
        "Leave out the optional arguments that it does not take.",
    )


def positional(
    cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]
) -> tuple[Value, ...]:
    """The arguments by position, defaults included, where the function's source tells."""
    source = source_of_function(cx.b, cx.inputs, function)
    parameters = source.frame.definition.signature.parameters.values() if source else ()
    if source and all(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters):
        bound = cx.run_now(_bind, cx, source, args, kwargs)
        return tuple(bound[parameter.name] for parameter in parameters)
    if kwargs:
        cx.refuse(
            "Keyword arguments are not supported for this function.", "Pass them by position."
        )
    return args
