"""Calls: to our library's version of a function, to Python source, or to a pure function now."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import logging
import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from itertools import takewhile
from types import FunctionType
from typing import Any

import numpy as np

from ..ir import Atom, CompileError, Var
from . import (
    containers,
    fallback,
    host,
    iteration,
    memoising,
    objects,
    registry,
    signatures,
    sourceless,
    ufuncs,
)
from .attributes import attribute
from .branches import each_case
from .conversion import handed_over, refuse_if_taken_over, renewed
from .desugaring import COMPREHENSION
from .registry import Intrinsic
from .signatures import NO_VALUE
from .source import Definition, NoSource, definition_of
from .statements import Executor
from .trace import Raised, Retrace, Trace
from .values import (
    Array,
    Choice,
    Closure,
    Conflict,
    Container,
    Exception_,
    External,
    Frame,
    Items,
    Iterator_,
    Maybe,
    Opaque,
    Partial,
    Scalar,
    Transformation,
    Transformed,
    Value,
    Variable,
    is_number,
    is_static,
    kind_of,
)

_log = logging.getLogger("loopgrad")

CALL_DEPTH_LIMIT, RECURSIVE_CALL_LIMIT = 64, 2000

# Functions whose result depends only on their arguments, and cannot change afterwards.
_PURE = (np.finfo, np.iinfo, np.dtype, np.issubdtype, np.promote_types, np.can_cast)
# These take any object for the array that it offers.
_CONVERTERS = (np.asarray, np.array, np.ascontiguousarray)


def _on_host(cx: Trace, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    def run(*values: Value) -> Value:
        return fallback.call_on_host(cx, function, values, kwargs)

    return each_case(cx, run, *args)


_ON_HOST = Intrinsic(_on_host)


class Interpreter(Trace):
    recursive_calls = 0

    def attribute(self, owner: Value, name: str) -> Value:
        return attribute(self, owner, name)

    def unpack(self, iterable: Value) -> list[Value]:
        return iteration.unpack(self, iterable)

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        if self.is_in_users_code:
            self.wills.renew()
        if not (self.is_in_users_code and fallback.is_foreign(function)):
            return self._call(function, args, kwargs)
        args = tuple(renewed(self, x) for x in args)
        if args and any(function is converter for converter in _CONVERTERS):
            args = (handed_over(self, args[0], is_asked_for=True), *args[1:])
        site, location = (self.b.location, id(function)), self.b.location
        if site in self.strategy.hosted:
            try:
                return _ON_HOST.run(self, function, *args, **kwargs)
            except CompileError as error:
                raise self.strategy.hosted[site] or error from None
        try:
            refuse_if_taken_over(self, function, args[0] if args else kwargs.get("a"))
            return self._call(function, args, kwargs)
        except CompileError as error:
            is_ours = registry.lookup(function) or isinstance(function, np.ufunc)
            if error.location != location and is_ours:  # it is in a function of the user's
                raise
            if any(isinstance(x, Array) and isinstance(self.load(x.cell), Conflict) for x in args):
                raise  # the host could not read it either
            _log.debug("Calling %s on the host", fallback.name_of(function), exc_info=error)
            self.strategy.hosted[site] = error if is_ours else None
            raise Retrace from None

    def real_string(self, text: Value) -> Value:
        return host.call(self, str, (text,), {}, host.TEXT, is_routine=True)

    def contents(self, container: Container) -> Any:
        return containers.contents_of(self, container)

    def host_method(self, owner: Value, name: str) -> Value:
        return Partial(_ON_HOST, (fallback.call_method, owner, name))

    def _call(self, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
        version = registry.lookup(function)
        if type(version) is FunctionType and version in registry.SOURCES:
            return self._inline_foreign(version, args, kwargs)
        if version and id(NO_VALUE) in map(id, (*args, *kwargs.values())):
            kwargs = self._without_no_value(function, args, kwargs)
        function = version or self.usable(function)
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
            case Maybe() | Choice():
                return each_case(self, lambda f: self.call(f, *args, **kwargs), function)
            case External() if objects.is_dataclass_initialiser(function, args):
                return objects.initialise_dataclass(self, function, args, kwargs)
            case External(sample=FunctionType() as plain) if _needs_staging(plain):
                return sourceless.call(self, function, args, kwargs)
            case _ if source := self._source(function):
                return self._inline(*source, args, kwargs)
            case np.ufunc() if ufuncs.is_known(function):
                return ufuncs.call_ufunc(self, function, args, kwargs)
            case (type() as kind) | External(sample=type() as kind) if (
                issubclass(kind, BaseException) and not kwargs
            ):
                return Exception_(kind, args)
            case External(sample=enum.EnumType()) if len(args) == 1 and not kwargs:
                return objects.member_of(self, function, *args)
            case External(sample=type()):
                return objects.construct(self, function, args, kwargs)
            case External() if hasattr(function.sample, "cache_info"):
                return memoising.call(self, function, args, kwargs)
            case External() | Container() | Opaque() if not inspect.isroutine(
                getattr(function, "sample", None)
            ) and (method := objects.special(self, function, "__call__")):
                return self.call(method, *args, **kwargs)
            case _ if is_static(function) and (method := objects.own_version(function, "__call__")):
                return self.call(method, *args, **kwargs)
            case type() if issubclass(function, Transformed):
                made = function(*args, **kwargs)
                self.made_in[made] = self.b.scope
                return made
            case type() if issubclass(function, Transformation):
                settings = (tuple(self.unpack(x)) if kind_of(x) is list else x for x in args)
                return self.run_now(function, *(self.constant(x, "An option") for x in settings))
        if _is_pure(function) and is_static((*args, *kwargs.values())):
            result = self.run_now(function, *args, **kwargs)
            return containers.new_list(self, result) if type(result) is list else result
        if function is None or is_number(function) or isinstance(function, Array | tuple | str):
            self.fail(TypeError, f"'{kind_of(function).__name__}' object is not callable")
        if not fallback.is_foreign(function):
            fallback.refuse_call(self, fallback.name_of(function))
        if (inner := fallback.source_of(function)) is None:
            if self.frames and fallback.is_foreign(self.frames[-1].function):
                fallback.refuse_call(self, fallback.name_of(function))  # its caller goes whole
            return _ON_HOST.run(self, function, *args, **kwargs)
        callers = takewhile(fallback.is_foreign, (frame.function for frame in self.frames[::-1]))
        # Untested source may raise only because we model its arguments imperfectly.
        with suppress(Raised) if registry.SOURCES.isdisjoint(callers) else nullcontext():
            return self._inline_foreign(inner, args, kwargs)
        self.refuse(f"`{fallback.name_of(function)}` cannot be inlined.")

    def _inline_foreign(self, function: FunctionType, args: tuple, kwargs: dict) -> Value:
        frame = Frame(definition_of(function), function)
        return self._inline(frame, partial(signatures.default_of, function), args, kwargs)

    def _without_no_value(self, function: Any, args: tuple, kwargs: dict[str, Value]) -> dict:
        """To NumPy's functions, `np._NoValue` means that the argument is not given."""
        if not fallback.is_foreign(function):
            return kwargs
        if any(x is NO_VALUE for x in args):
            self.refuse("`np._NoValue` is not supported by position.", "Pass it by name.")
        return {name: x for name, x in kwargs.items() if x is not NO_VALUE}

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
            first = len(self.iterated)
            result = function.run(
                self, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True))
            )
            if isinstance(result, Iterator_) and isinstance(result.source, Items):
                result.watched |= {x: containers.count(self, x) for x in self.iterated[first:]}
            return result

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
        is_comprehension = definition.name == COMPREHENSION
        executor = Executor(self, frame, caller.caller if caller and is_comprehension else caller)
        if caller is None:
            executor.mark(definition.node)
        if len(self.frames) >= CALL_DEPTH_LIMIT:
            self.b.location = caller and dataclasses.replace(caller, caller=None)
            self.refuse(
                f"Calls nest more than {CALL_DEPTH_LIMIT} deep. Recursion must end at a depth"
                " known at compile time.",
                "Write it as a loop, or name the depth in `static_argnums`.",
            )
        if executor.is_users and any(outer.definition is definition for outer in self.frames):
            self.recursive_calls += 1
            if self.recursive_calls > RECURSIVE_CALL_LIMIT:
                self.b.location = caller and dataclasses.replace(caller, caller=None)
                self.refuse(
                    f"Inlining this recursion takes more than {RECURSIVE_CALL_LIMIT:,} calls.",
                    "Write it as a loop.",
                )
        try:
            bound = self._bind(definition.signature, args, kwargs, default)
        except TypeError as error:
            if not executor.is_users:
                self._refuse_arguments(definition.name, error)
            self.fail(TypeError, f"{definition.name}(): {error}")
        for name, value in bound.items():
            held = value.atom if type(value) is Scalar else None
            held = self.load(value.cell) if isinstance(value, Array) else held
            if (
                (var := getattr(held, "variable", held)) is not None
                and isinstance(var, Var)
                and not var.name
            ):
                var.name = name

        def run() -> Value:
            location = self.b.location
            self.heap.update((Variable(frame, name), value) for name, value in bound.items())
            with self.entering(frame):
                result = executor.run()
            self.b.location = location if caller else self.b.location
            return result

        def generate(consume: Callable[[Value], Atom]) -> None:
            outer = self.caught_outside_generator
            own = self.caught if executor.is_users else outer

            def consume_outside(item: Value) -> Atom:
                with self.generating(outer):
                    return consume(item)

            executor.consume, executor.caught_outside = consume_outside, self.caught
            with self.generating(own):
                run()

        return iteration.new_iterator(self, generate) if definition.is_generator else run()


def _needs_staging(function: FunctionType) -> bool:
    try:
        definition_of(function)
    except CompileError as error:
        return isinstance(error, NoSource) and sourceless.can_be_staged(function)
    return False


def _is_pure(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    is_string_method = isinstance(owner, str)
    is_enum = isinstance(function, enum.EnumType)
    return owner is math or is_string_method or is_enum or any(function is pure for pure in _PURE)
