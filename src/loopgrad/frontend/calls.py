"""Calls: to our library's version of a function, to Python source, or to a pure function now."""

from __future__ import annotations

import dataclasses
import inspect
import math
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ..ir import CompileError, Var
from . import containers, iteration, registry, signatures, ufuncs
from .attributes import attribute
from .branches import each_case
from .registry import Intrinsic
from .source import Definition, definition_of
from .statements import Executor
from .trace import Trace
from .values import (
    Array,
    Closure,
    Container,
    Exception_,
    External,
    Frame,
    Partial,
    Transformation,
    Transformed,
    Value,
    Variable,
    is_number,
    is_static,
    kind_of,
)

CALL_DEPTH_LIMIT = 64

# Functions whose result depends only on their arguments, and cannot change afterwards.
_PURE = (np.finfo, np.iinfo, np.dtype, np.issubdtype, np.promote_types, np.can_cast, issubclass)


class Interpreter(Trace):
    def attribute(self, owner: Value, name: str) -> Value:
        return attribute(self, owner, name)

    def unpack(self, iterable: Value) -> list[Value]:
        return iteration.unpack(self, iterable)

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        function = registry.lookup(function) or self.usable(function)
        match function:
            case Intrinsic():
                return self._intrinsic(function, args, kwargs)
            case Partial():
                return self.call(
                    function.function,
                    *function.arguments,
                    *args,
                    **dict(function.keywords) | kwargs,
                )
            case Transformed():
                return function.transformation.stage(self, function.parts, args, kwargs)
            case _ if source := self._source(function):
                return self._inline(*source, args, kwargs)
            case np.ufunc() if ufuncs.is_known(function):
                return ufuncs.call_ufunc(self, function, args, kwargs)
            case External(sample=type() as kind):
                return self._construct(function, kind, args, kwargs)
            case External() | Container() if inspect.isfunction(kind_of(function).__call__):
                return self.call(self.attribute(function, "__call__"), *args, **kwargs)
            case type() if issubclass(function, Transformed):
                made = function(*args, **kwargs)
                self.made_in[made] = self.b.scope
                return made
            case type() if issubclass(function, Transformation):
                settings = (tuple(self.unpack(x)) if kind_of(x) is list else x for x in args)
                return self.run_now(function, *(self.constant(x, "An option") for x in settings))
            case type() if issubclass(function, BaseException) and not kwargs:
                return Exception_(function, args)
        if _is_pure(function) and is_static((*args, *kwargs.values())):
            return self.run_now(function, *args, **kwargs)
        if function is None or is_number(function) or isinstance(function, Array | tuple | str):
            self.fail(TypeError, f"'{kind_of(function).__name__}' object is not callable")
        self.refuse(
            f"`{_name(function)}` is not supported in compiled code yet.",
            "Call it outside the compiled function and pass its result in, or write it as a loop.",
        )

    def _source(self, function: Value) -> tuple[Frame, Callable[[str], Value]] | None:
        """A frame for a function whose source is inlined, and how to get its defaults."""
        match function:
            case Closure():
                defaults = dict(function.defaults)
                frame = Frame(function.definition, function.frame.function, function.frame)
                return frame, lambda name: defaults.get(name, signatures.Missing)
            case External(sample=FunctionType() as sample):
                frame = Frame(self._definition(sample), function)
                return frame, partial(self.inputs.read, function, signatures.default_of)
            case FunctionType() if function.__module__.startswith("loopgrad."):
                return Frame(definition_of(function), function), partial(
                    signatures.default_of, function
                )
        return None

    def positional(
        self, function: Value, args: tuple, kwargs: dict[str, Value]
    ) -> tuple[Value, ...]:
        source = self._source(function)
        parameters = source[0].definition.signature.parameters.values() if source else ()
        if source and all(p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters):
            bound = self.run_now(
                self._bind, source[0].definition.signature, args, kwargs, source[1]
            )
            return tuple(bound[parameter.name] for parameter in parameters)
        if kwargs:
            self.refuse(
                "Keyword arguments are not supported for this function.", "Pass them by position."
            )
        return args

    def _definition(self, function: FunctionType) -> Definition:
        try:
            return definition_of(function)
        except CompileError as error:
            error.location = self.b.location or error.location
            raise

    def _intrinsic(self, function: Intrinsic, args: tuple, kwargs: dict[str, Value]) -> Value:
        try:
            function.signature.bind(self, *args, **kwargs)
        except TypeError as error:
            self._refuse_arguments(function.run.__name__, error)

        def run(*values: Value) -> Value:
            return function.run(
                self, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True))
            )

        return each_case(self, run, *args, *kwargs.values())

    def _refuse_arguments(self, name: str, error: TypeError) -> None:
        self.refuse(
            f"`{name.strip('_')}` does not support these arguments in compiled code: {error}.",
            "Leave out the optional arguments that it does not take.",
        )

    def _bind(
        self,
        signature: inspect.Signature,
        args: tuple,
        kwargs: dict,
        default: Callable[[str], Value],
    ) -> dict[str, Value]:
        """Raises TypeError if the arguments do not fit."""
        bound = signature.bind_partial(*args, **kwargs).arguments
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                bound[name] = containers.new(self, dict, bound.get(name, {}))
            elif name not in bound:
                bound[name] = () if parameter.kind is parameter.VAR_POSITIONAL else default(name)
                if bound[name] is signatures.Missing:
                    raise TypeError(f"missing a required argument: '{name}'")
        return bound

    def _inline(
        self, frame: Frame, default: Callable[[str], Value], args: tuple, kwargs: dict
    ) -> Value:
        definition, caller = frame.definition, self.b.location
        executor = Executor(self, frame, caller)
        if caller is None:
            executor.mark(definition.node)
        if definition.is_generator:
            self.refuse(
                f"`{definition.name}` is a generator, which is not supported.",
                "Return an array or a list.",
            )
        if len(self.frames) >= CALL_DEPTH_LIMIT:
            self.b.location = caller and dataclasses.replace(caller, caller=None)
            self.refuse(
                f"Calls nest more than {CALL_DEPTH_LIMIT} deep. Recursion must end at a depth"
                " known at compile time.",
                "Write it as a loop, or name the depth in `static_argnums`.",
            )
        try:
            bound = self._bind(definition.signature, args, kwargs, default)
        except TypeError as error:
            if not executor.is_users:
                self._refuse_arguments(definition.name, error)
            self.fail(TypeError, f"{definition.name}(): {error}")
        for name, value in bound.items():
            held = (
                self.load(value.cell) if isinstance(value, Array) else getattr(value, "atom", None)
            )
            if (
                (var := getattr(held, "variable", held)) is not None
                and isinstance(var, Var)
                and not var.name
            ):
                var.name = name
        self.heap.update((Variable(frame, name), value) for name, value in bound.items())
        with self.entering(frame):
            result = executor.run()
        self.b.location = caller or self.b.location
        return result

    def _construct(
        self, owner: External, kind: type, args: tuple, kwargs: dict[str, Value]
    ) -> Value:
        if issubclass(kind, BaseException) and not kwargs:
            return Exception_(kind, args)
        is_record = (
            dataclasses.is_dataclass(kind) and kind.__init__.__code__.co_filename == "<string>"
        )
        if not is_record and not (issubclass(kind, tuple) and "_fields" in vars(kind)):
            self.refuse(
                f"Making a `{kind.__name__}` in compiled code is not supported yet.",
                "Make it outside and pass it in, or use a dataclass, a named tuple or a dict.",
            )
        signature = inspect.signature(kind)

        def default(name: str) -> Value:
            field = getattr(kind, "__dataclass_fields__", {}).get(name)
            if field and field.default_factory is not dataclasses.MISSING:
                return self.call(self.inputs.constant(field.default_factory))
            return self.inputs.read(owner, _declared_default, name)

        try:
            bound = self._bind(signature, args, kwargs, default)
        except TypeError as error:
            self.fail(TypeError, f"{kind.__name__}(): {error}")
        values = {name: bound[name] for name in signature.parameters}
        if not is_record:
            return tuple.__new__(kind, values.values())
        if list(values) != [field.name for field in dataclasses.fields(kind)]:
            self.refuse(
                f"`{kind.__name__}` has fields that its constructor does not take.",
                "Make it outside.",
            )
        record = containers.new(self, kind, values)
        if hasattr(kind, "__post_init__"):
            self.call(self.attribute(record, "__post_init__"))
        return record


def _declared_default(kind: type, name: str) -> Any:
    default = inspect.signature(kind).parameters[name].default
    return signatures.Missing if default is inspect.Parameter.empty else default


def _is_pure(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    is_string_method = isinstance(owner, str) and "split" not in function.__name__
    return owner is math or is_string_method or any(function is pure for pure in _PURE)


def _name(function: Value) -> str:
    target = function.sample if isinstance(function, External) else function
    module = getattr(target, "__module__", None) or ""
    name = getattr(target, "__qualname__", None) or getattr(
        target, "__name__", kind_of(function).__name__
    )
    public = [part for part in module.split(".") if not part.startswith("_") and part != "builtins"]
    return ".".join([*filter(None, public), name])
