"""Numbers, Python's and NumPy's, known now or not. Their arithmetic is in `operators/`."""

from __future__ import annotations

import numpy as np

from ...ir import BOOL, Atom
from ..arrays import indexing, wide_ints
from ..arrays.conversion import as_array, as_atom, as_bool
from ..arrays.wide_ints import Wide
from ..inputs import reads
from ..state import Behaviour, behaviour_of
from ..state.recipes import Converted, Recipe, RecipeWriter
from ..values import Number, Scalar, Value, is_python_number
from .arrays import array_attribute
from .constants import Plain


@behaviour_of(Scalar, int, float, complex, np.bool_, np.number)
class Scalars(Plain[Number]):
    def attribute(self, name: str) -> Value:
        is_shared = not is_python_number(self.value) or name in ("real", "imag", "conjugate")
        found = array_attribute(self.cx, self.value, name) if is_shared else reads.Missing
        return super().attribute(name) if found is reads.Missing else found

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
