"""The way through for a function of NumPy's or SciPy's that the library lacks.

It is inlined from its Python source if that compiles, run now if its arguments are constants, and
else called on the host. The form of its result is found by trying it on made-up values.
"""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from ..ir import ZERO, Atom, Location, Size
from . import host, memory, signatures, trees
from .conversion import as_atom, broadcast_shape
from .parcels import Parcel, parts_of
from .trace import Notice, Trace
from .values import Array, External, Opaque, Scalar, Value, is_static, kind_of

_UNTRIED = ("numpy.lib._npyio_impl", "numpy._core._ufunc_config", "numpy.testing", "scipy.io")
_UNTRIED_NAMES = (
    "fromfile",
    "set_printoptions",
    "printoptions",
    "memmap",
    ".info",
    "seterr",
    "sleep",
)
# The methods of loggers and files that are called for their effect, and what each returns. They
# need no trial and no warning.
_LOGGING = "debug info warning warn error exception critical log setLevel"
_REPORTING = {
    **{("logging", name): host.NOTHING for name in _LOGGING.split()},
    **{("_io", name): host.NOTHING for name in ("writelines", "flush", "close")},
    ("logging", "isEnabledFor"): host.TRUTH,
    ("_io", "write"): host.form_of_sample(0),
}
_SOME_LENGTH = 6

_warned_of: set[Any] = set()


class HostCallWarning(UserWarning):
    """A function runs under Python, at NumPy's speed and without a derivative."""


def warn_once(calls: dict[str, Location | None], notices: Sequence[Notice]) -> None:
    """Of each function that is called through Python, and of each line that has a notice."""
    for kind, message, location in notices:
        if (kind, location.file, location.line) not in _warned_of:
            _warned_of.add((kind, location.file, location.line))
            warnings.warn_explicit(message, kind, location.file, location.line)
    for name, where in calls.items():
        if name not in _warned_of:
            _warned_of.add(name)
            message = f"`{name}` is not compiled: loopgrad calls it through Python."
            place = (where.file, where.line) if where else ("", 0)
            warnings.warn_explicit(message, HostCallWarning, *place)


def module_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return "numpy" if getattr(np, function.__name__, None) is function else "scipy.special"
    return getattr(function, "__module__", None) or type(owner or function).__module__


def name_of(function: Value) -> str:
    target = getattr(function, "sample", function)
    name = getattr(target, "__qualname__", None) or getattr(
        target, "__name__", type(target).__name__
    )
    public = [p for p in module_of(target).split(".") if not p.startswith("_") and p != "builtins"]
    return ".".join([*public, name])


def is_foreign(function: Value) -> bool:
    is_function = is_static(function) and callable(function)
    return is_function and module_of(function).partition(".")[0] in ("numpy", "scipy", "time")


def source_of(function: Any) -> FunctionType | None:
    """The Python behind a function, if it has any."""
    inner = getattr(function, "_implementation", function)
    is_python = type(inner) is FunctionType and not module_of(inner).startswith("scipy.sparse")
    return inner if is_python and _can_be_tried(function) else None


def _can_be_tried(function: Any) -> bool:
    """Not if it reads or writes files, or changes settings."""
    home = getattr(inspect.unwrap(function), "__globals__", {}).get("__name__", module_of(function))
    return not (home.startswith(_UNTRIED) or name_of(function).endswith(_UNTRIED_NAMES))


def call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def call_on_host(cx: Trace, function: Any, args: tuple, kwargs: dict[str, Value]) -> Value:
    is_method = function is call_method
    name = name_of(function)
    if is_method:
        name = f"{name_of(kind_of(args[0]))}.{args[2 if args[1] == '__getattribute__' else 1]}"
    module = kind_of(args[0]).__module__ if is_method else module_of(function)
    if is_method and (form := _REPORTING.get((module, args[1]))):
        return host.call(cx, function, args, kwargs, form, name=name)
    is_known = module.partition(".")[0] in ("numpy", "scipy", "time") or isinstance(args[0], Opaque)
    if not is_known or not _can_be_tried(function):
        refuse_call(cx, name)
    is_pure = not any(word in name for word in ("random", "rvs", "time."))
    if is_pure and (constants := _as_constants(cx, (args, tuple(kwargs.items())))):
        result = cx.run_now(function, *constants[0], **dict(constants[1]))
        if not any(leaf.sample is not None for leaf in host.form_of_sample(result).leaves()):
            held = cx.inputs.read(None, signatures.held, signatures.Held(result))
            tree, atoms = trees.flatten(cx, held)
            return _with_layout(cx, tree.build(cx, atoms))
    trial = _Trial(cx, name, function, args, kwargs)
    form = trial.form()
    if isinstance(function, np.ufunc) and function.signature is None and form.promise:
        shape = broadcast_shape(cx, [as_atom(cx, x).type.shape for x in args[: function.nin]])
        form = replace(form, promise=(form.promise[0], shape))
    may_keep = is_method and (form == host.NOTHING or args[1].startswith("__i"))
    result = host.call(
        cx, function, args, kwargs, form, name=name, is_guess=True, may_keep=may_keep
    )
    result = _with_layout(cx, _with_sharing(cx, result, trial.shares_with))
    if may_keep and isinstance(args[0], Opaque) and args[0].kept:
        memory.modify(cx, args[0].kept, lambda x: x)  # the method may write to it
    if not (is_method and kind_of(args[0]).__module__ == "builtins"):
        cx.host_calls.setdefault(name, cx.b.location)
    return result


def _with_sharing(cx: Trace, result: Value, sources: Sequence[Value]) -> Value:
    """The host works on copies, so a write on either side of shared memory must be refused."""
    arrays = (x if isinstance(x, Array) else getattr(x, "kept", None) for x in sources)
    cells = [array.cell for array in arrays if array]
    if isinstance(result, Opaque) and cells:
        kept = memory.new_array(cx, ZERO)
        for cell in cells:
            memory.overlap(kept.cell, cell)
        return replace(result, kept=kept)
    for new in trees.arrays(cx, result) if sources else ():
        for cell in cells:
            memory.overlap(new.cell, cell)
        if not all(isinstance(x, Array) for x in sources):
            new.cell.is_writeable = None
    return result


def _with_layout(cx: Trace, result: Value) -> Value:
    """SciPy's matrices are often in Fortran's order, which decides whether `ravel` copies."""
    for array in trees.arrays(cx, result):
        if len(array.shape) > 1:
            array.cell.strides = None
    return result


def refuse_call(cx: Trace, name: str) -> NoReturn:
    cx.refuse(
        f"`{name}` is not supported in compiled code.",
        "Call it outside the compiled function and pass its result in, or call it through"
        " `lg.callback`.",
    )


def _as_constants(cx: Trace, value: Value) -> Any:
    """A tuple of what is constant, or is an int argument, as Python has it. Else None."""

    def is_known(x: Value) -> bool:
        if isinstance(x, tuple):
            return all(map(is_known, x))
        return is_static(x) or (
            isinstance(x, Scalar) and x.kind is int and cx.foresee(x.atom) is not None
        )

    return cx.constant(value, "An argument") if is_known(value) else None


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    state = np.random.get_state()
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        np.random.set_state(state)


@dataclass
class _Trial:
    cx: Trace
    name: str
    function: Any
    args: tuple
    kwargs: dict[str, Value]
    # The arrays and objects among the arguments whose memory the result shares.
    shares_with: list[Value] = field(default_factory=list)

    def form(self) -> host.Form:
        parcel = Parcel(self.cx, copies=False)
        recipe = parcel.add((self.args, tuple(self.kwargs.items())))
        for value in parcel.objects.values():
            if isinstance(value, External) and not is_foreign(type(value.sample)):
                self.cx.refuse(
                    f"`{self.name}` runs under Python, and cannot be given your own"
                    f" {kind_of(value).__name__}.",
                    "Make the whole call through `lg.callback`, or write the algorithm as a loop.",
                )
        forms, problem = [], None
        for style in range(len(_STYLES) * 2):
            objects = {slot: _to_try_on(value.sample) for slot, value in parcel.objects.items()}
            values = [
                np.float64(id(objects[slot])) if slot in objects else self._made_up(atom, style)
                for slot, atom in enumerate(parcel.atoms)
            ]
            try:
                with _leaving_no_trace():
                    args, named = recipe(values)
                    result = self.function(*args, **dict(named))
            except Exception as error:
                problem = problem or error
                continue
            forms.append((result, host.form_of_sample(result)))
            for slot, given in (parcel.arrays | parcel.objects).items():
                if _share_memory(result, objects.get(slot, values[slot])):
                    self.shares_with.append(given)
            if len(forms) == 2:
                return forms[0][1].with_ones(forms[0][0], forms[1][0])
        if forms:
            return forms[0][1]
        self.cx.refuse(
            f"`{self.name}` is not supported, and failed on made-up, read-only values"
            f" ({type(problem).__name__}: {problem}).",
            "Call it through `lg.callback`, which is told the type of the result.",
        )

    def _made_up(self, atom: Atom, style: int) -> Any:
        if (value := self.cx.foresee(atom)) is not None:
            return value
        shape = tuple(map(self._length, atom.type.shape))
        noise = np.random.default_rng(style).uniform(0.1, 0.9, shape)
        dtype = atom.type.dtype
        values = _STYLES[style // 2](noise)
        if dtype.kind in "iu":
            values = 3 * values + 1 if style else np.arange(noise.size).reshape(shape) + (not shape)
        array = np.array(values > 0.5 if dtype.kind == "b" else values).astype(dtype)
        array.flags.writeable = False
        return array[()]

    def _length(self, size: Size) -> int:
        def guess(var: Any) -> Size:
            value = self.cx.foresee(var.size)
            return Size(_SOME_LENGTH if value is None else int(value))

        return max(size.substitute(guess).offset, 0)


def _share_memory(first: Any, second: Any) -> bool:
    ours, theirs = (
        [x for x in parts_of(root) if isinstance(x, np.ndarray)] for root in (first, second)
    )
    return any(np.may_share_memory(x, y) for x in ours for y in theirs)


def _to_try_on(sample: Any) -> Any:
    """A copy, in case the function changes it. What cannot be copied, such as a factorisation, is
    taken to be changed by nothing.
    """
    try:
        return copy.deepcopy(sample)
    except TypeError:
        return sample


def _definite(noise: np.ndarray) -> np.ndarray:
    is_square = noise.ndim > 1 and noise.shape[-1] == noise.shape[-2]
    return noise @ noise.mT + np.eye(noise.shape[-1]) if is_square else noise


_STYLES: Sequence[Any] = (
    lambda noise: np.sort(noise, None).reshape(noise.shape),
    _definite,
    lambda noise: noise / noise.sum(-1 if noise.ndim else None, keepdims=True),
    np.ones_like,
)
