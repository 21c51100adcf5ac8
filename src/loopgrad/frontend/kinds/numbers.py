"""Numbers, Python's and NumPy's, known now or not. Their arithmetic is in `operators/`."""

from __future__ import annotations

import numpy as np

from ...ir import BOOL, Atom
from .. import registry
from ..arrays import indexing, wide_ints
from ..arrays.conversion import as_array, as_atom, as_bool
from ..arrays.wide_ints import Wide
from ..state import Behaviour, behaviour_of
from ..state.recipes import Converted, Recipe, RecipeWriter
from ..values import Number, Partial, Scalar, Value, is_python_number
from .constants import Plain


@behaviour_of(Scalar, int, float, complex, np.bool_, np.number)
class Scalars(Plain[Number]):
    def attribute(self, name: str) -> Value:
        """NumPy's scalars share what the library gives arrays, and Python's share a little."""
        if not is_python_number(self.value) or name in ("real", "imag", "conjugate"):
            if getter := registry.PROPERTIES.get((np.ndarray, name)):
                return getter.run(self.cx, self.value)
            if hasattr(self.kind, name) and (method := registry.METHODS.get((np.ndarray, name))):
                return Partial(method, (self.value,))
        return super().attribute(name)

    def other_attribute(self, name: str) -> Value:
        if is_python_number(self.value):
            return super().other_attribute(name)
        return Behaviour.other_attribute(self, name)

    def get_item(self, index: Value) -> Value:
        if is_python_number(self.value):
            return super().get_item(index)
        return indexing.get_item(self.cx, as_array(self.cx, self.value), index)

    def truth(self) -> Atom:
        cx, x = self.cx, self.value
        if not isinstance(x, Scalar):
            return super().truth()
        return as_atom(cx, x, BOOL) if wide_ints.is_large(x) else as_bool(cx.b, x.atom)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        assert isinstance(self.value, Scalar)
        if isinstance(self.value, Wide):
            make = wide_ints.recipe(self.value.exact, writer.slot)
            return lambda run: make(run.values)
        return Converted(self.kind, writer.slot(self.value.atom))
