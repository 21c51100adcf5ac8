"""Reads the C declaration that `cfunc` is given."""

from __future__ import annotations

import ctypes
import re
from typing import Any, NamedTuple

import numpy as np

from ..ir import Shape, Size

_TYPES: dict[str, Any] = {
    "double": ctypes.c_double,
    "float": ctypes.c_float,
    "bool": ctypes.c_bool,
    "signed char": ctypes.c_byte,
    "unsigned char": ctypes.c_ubyte,
    "unsigned": ctypes.c_uint,
    "size_t": ctypes.c_size_t,
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t", "npy_intp"), ctypes.c_ssize_t),
    **{f"{u}int{n}_t": getattr(ctypes, f"c_{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
}
for _name in ("short", "int", "long", "long long"):
    _TYPES[_name] = getattr(ctypes, f"c_{_name.replace(' ', '')}")
    _TYPES[f"unsigned {_name}"] = getattr(ctypes, f"c_u{_name.replace(' ', '')}")

_TYPE = "|".join(sorted(_TYPES, key=len, reverse=True))
_LENGTHS = r"(?P<lengths>(?: ?\[[\w +*-]+\])*)"
_NAME = r"(?P<name>[A-Za-z_]\w*)?"
_PLAIN = re.compile(rf"(?P<const>const )?(?P<type>{_TYPE})\b ?(?P<star>\*)? ?{_NAME}{_LENGTHS}")
_UNTYPED = re.compile(
    rf"(?:const )?void ?\* ?{_NAME}(?: ?\bas (?P<const>const )?(?P<type>{_TYPE}){_LENGTHS})?"
)


class Parameter(NamedTuple):
    name: str
    # As ctypes declares it.
    declared: Any
    # Of the number, or of the array's elements. None for a pointer that the function does not get.
    dtype: np.dtype | None
    # The text of each length. A number has none.
    lengths: tuple[str, ...] = ()
    is_const: bool = False

    def shape(self, sizes: dict[str, Size]) -> Shape:
        """`sizes` has the integer parameters."""
        return tuple(_length(text, sizes) for text in self.lengths)


def _length(text: str, sizes: dict[str, Size]) -> Size:
    total = Size(0)
    for term in text.replace(" ", "").replace("-", "+-1*").split("+"):
        factors = term.split("*")
        names = [x for x in factors if not re.fullmatch(r"-?\d+", x)]
        if len(names) > 1 or not sizes.keys() >= set(names):
            raise ValueError(
                f"the length `{text}` must be a sum of multiples of the integer parameters"
            )
        multiple = int(np.prod([int(x) for x in factors if x not in names]))
        total += sizes[names[0]] * multiple if names else multiple
    return total


def parsed(signature: str) -> tuple[Any, list[Parameter]]:
    """The result's ctypes class, or None, and the parameters."""
    if not isinstance(signature, str):
        raise TypeError(f'a signature is a string such as "double(double)", not {signature!r}')
    whole = re.fullmatch(rf"(void|{_TYPE})(?: \w+)? ?\((.*)\)", " ".join(signature.split()))
    if not whole:
        raise ValueError(f'{signature!r} is not a C signature such as "double(double)"')
    texts = [] if whole[2].strip() in ("", "void") else whole[2].split(",")
    parameters = [_parameter(text.strip()) for text in texts]
    names = [x.name for x in parameters if x.name]
    if len(set(names)) < len(names):
        raise ValueError(f"two parameters of {signature!r} have one name")
    return _TYPES.get(whole[1]), parameters


def _parameter(text: str) -> Parameter:
    found = _PLAIN.fullmatch(text) or _UNTYPED.fullmatch(text)
    if not found or (found.groupdict().get("star") and found["lengths"]):
        raise ValueError(
            f"`{text}` is not a parameter such as `double x`, `const double x[n][3]`, `void *` or"
            " `void *data as double[2]`"
        )
    name, lengths = found["name"] or "", tuple(re.findall(r"\[(.*?)\]", found["lengths"] or ""))
    if not found["type"]:
        return Parameter(name, ctypes.c_void_p, None)
    element = _TYPES[found["type"]]
    if found.re is _PLAIN and not (lengths or found["star"]):
        return Parameter(name, element, np.dtype(np.dtype(element).str))
    declared = ctypes.POINTER(element) if found.re is _PLAIN else ctypes.c_void_p
    dtype = np.dtype(np.dtype(element).str)
    return Parameter(name, declared, dtype, lengths or ("1",), bool(found["const"]))
