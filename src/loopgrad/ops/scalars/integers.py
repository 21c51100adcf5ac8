"""What can be worked out at compile time about operations on int64 scalars."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import FALSE, INT_MAX, INT_MIN, TRUE, Atom, Builder, Size, Var


def fits(b: Builder, size: Size) -> bool:
    return b.proves(size - INT_MIN) and b.proves(INT_MAX - size)


def affine(name: str, operands: Sequence[Size]) -> Size | None:
    """The exact result of the operation, where that is a size."""
    match name, operands:
        case "negative", (x,):
            return -x
        case "add", (x, y):
            return x + y
        case "subtract", (x, y):
            return x - y
        case "multiply", (x, y) if not (x.terms and y.terms):
            return x * y.offset if x.terms else y * x.offset
    return None


def simplify(b: Builder, name: str, operands: Sequence[Size]) -> Atom | None:
    if (exact := affine(name, operands)) is not None:
        return exact if fits(b, exact) else None
    if len(operands) == 1:
        return operands[0] if name == "absolute" and b.proves(operands[0]) else None
    x, y = operands
    match name:
        case "less" | "less_equal":
            slack = y - x - int(name == "less")
            return TRUE if b.proves(slack) else FALSE if b.proves(-slack - 1) else None
        case "equal" | "not_equal":
            if b.proves(x - y - 1) or b.proves(y - x - 1):
                return FALSE if name == "equal" else TRUE
            if b.proves(x - y) and b.proves(y - x):
                return TRUE if name == "equal" else FALSE
        case "minimum":
            return x if b.proves(y - x) else y if b.proves(x - y) else None
        case "maximum":
            return x if b.proves(x - y) else y if b.proves(y - x) else None
        case "floor_divide" if not y.terms and y.offset > 0:
            if all(c % y.offset == 0 for _, c in x.terms):
                return Size(x.offset // y.offset, tuple((v, c // y.offset) for v, c in x.terms))
        case "remainder" if b.proves(x) and b.proves(y - x - 1):
            return x
        case "add_overflows" | "subtract_overflows" | "multiply_overflows":
            exact = affine(name.removesuffix("_overflows"), operands)
            if fits(b, exact) if exact is not None else _product_range(x, y):
                return FALSE
    return None


def _interval(size: Size) -> tuple[int, int]:
    return max(size.low, INT_MIN), min(size.high, INT_MAX)


def _product_range(x: Size, y: Size) -> tuple[int, int] | None:
    corners = [p * q for p in _interval(x) for q in _interval(y)]
    low, high = min(corners), max(corners)
    return (low, high) if low >= INT_MIN and high <= INT_MAX else None


def bound(name: str, result: Var, operands: Sequence[Atom]) -> None:
    """Set the interval and the facts of `result`."""
    r = result.size
    match name, operands:
        case "minimum" | "maximum", (Size() as x, Size() as y):
            pick, sign = (min, 1) if name == "minimum" else (max, -1)
            result.low, result.high = map(pick, _interval(x), _interval(y))
            result.facts = tuple((z - r) * sign for z in (x, y) if z.terms)
        case "select", (_, Size() as x, Size() as y):
            result.low = min(_interval(x)[0], _interval(y)[0])
            result.high = max(_interval(x)[1], _interval(y)[1])
        case "multiply", (Size() as x, Size() as y):
            result.low, result.high = _product_range(x, y) or (INT_MIN, INT_MAX)
        case "floor_divide", (Size() as x, Size(terms=(), offset=divisor)) if divisor > 0:
            result.low, result.high = (end // divisor for end in _interval(x))
            result.facts = (x - r * divisor, r * divisor + (divisor - 1) - x)
        case "remainder", (_, Size() as y) if y.low > 0:
            result.low, result.high = 0, _interval(y)[1] - 1
            result.facts = (y - 1 - r,)
