"""Arrays and scalars of times, float16, strings and records. See Note [Encoded arrays]."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import Atom, Size
from .. import registry
from ..arrays import views
from ..arrays.conversion import as_atom, supported
from ..encoded import parts, subscripts
from ..inputs import reads
from ..inputs.codes import HALF
from ..objects.classes import host_method
from ..operators.operators import truth
from ..state import Behaviour, Trace, behaviour_of
from ..values import Coded, Encoded, Items, Partial, Structured, Value
from .instances import fail_unsized

_TO_NUMBER = {"__float__": float, "__int__": int}
# These would be answered for a copy.
_ABOUT_MEMORY = ("base", "ctypes", "data", "strides")


@behaviour_of(Coded, Structured, np.float16, np.datetime64, np.timedelta64)
class EncodedArrays(Behaviour[Encoded]):
    def __init__(self, cx: Trace, value: Any) -> None:
        super().__init__(cx, parts.lifted(value))  # type: ignore[arg-type]

    def attribute(self, name: str) -> Value:
        """What the library does not compile for this dtype, it leaves to Python."""
        cx, x = self.cx, self.value
        if isinstance(x, Structured) and x.has_attribute(name):
            return self.get_item(name)
        if not hasattr(self.kind, name):
            return reads.Missing
        if name in _TO_NUMBER and isinstance(x, Coded) and x.dtype == HALF:
            return Partial(_TO_NUMBER[name], (x.codes,))
        if getter := registry.PROPERTIES.get((np.ndarray, name)):
            self._refuse_bytes()
            return cx.call(getter, x)
        if method := registry.METHODS.get((np.ndarray, name)):
            return Partial(method, (x,))
        if name == "__class__" or name in _ABOUT_MEMORY or not callable(getattr(self.kind, name)):
            return super().attribute(name)
        return host_method(x, name)

    def _refuse_bytes(self) -> None:
        if self.kind is np.bytes_:
            self.cx.refuse("Taking run-time bytes apart is not supported.", "Use `.decode()`.")

    def get_item(self, index: Value) -> Value:
        self._refuse_bytes()
        return subscripts.get_item(self.cx, self.value, index)

    def set_item(self, index: Value, item: Value) -> None:
        if isinstance(self.value, Coded) and self.kind is not np.ndarray:
            self.fail("does not support item assignment")
        subscripts.set_item(self.cx, self.value, index, item)

    def truth(self) -> Atom:
        if isinstance(self.value, Coded) and self.value.dtype.kind in "fm":
            return truth(self.cx, self.value.codes)
        return truth(self.cx, self.cx.call(host_method(self.value, "__bool__")))

    def contains(self, item: Value) -> Atom:
        if not isinstance(self.value, Coded) or self.kind is not np.ndarray:
            return super().contains(item)
        return truth(self.cx, self.cx.call(_holds, self.value, item))

    def length(self) -> Value:
        self._refuse_bytes()
        is_sized = self._is_record() or parts.outline(self.cx, self.value).shape
        return super().length() if is_sized else fail_unsized(self)

    def _is_record(self) -> bool:
        return isinstance(self.value, Structured) and self.value.is_scalar

    def items(self) -> Items:
        cx, x = self.cx, self.value
        if isinstance(x, Structured) and x.is_scalar:
            return Items(Size(len(x.names)), lambda i: self.get_item(i.offset), can_roll=False)
        self._refuse_bytes()
        array = parts.outline(cx, x)
        if not array.shape:
            self.fail("is not iterable")

        def row(position: Size) -> Value:
            return parts.element(cx, parts.over(x, views.row(cx.b, array, position)))

        return Items(array.shape[0], row, True)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        """A float16 is a number of any dtype that is asked for."""
        x = self.value
        if dtype is not None and isinstance(x, Coded) and x.dtype == HALF:
            return as_atom(self.cx, x.codes, supported(self.cx, dtype))
        self.cx.refuse(
            f"{x.dtype} is not supported here.",
            "Use one field." if isinstance(x, Structured) else "Convert it with `.astype` first.",
        )


def _holds(array: Any, item: Any) -> Any:
    return np.any(array == item)
