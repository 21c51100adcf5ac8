"""The arithmetic of rotations, on arrays whose last axis is x, y, z and w.

Nothing here takes the length of a short vector, so all derivatives are exact at the identity.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...compile_time import derivative_order, with_slope_of

# Below this squared angle, series take over from quotients that tend to 0/0.
_SMALL = 1e-4
# Squaring a matrix this often tells apart any two eigenvalues that rounding does not.
_MOST_SQUARINGS = 50


def parts(a: Any, count: Any) -> Any:
    return tuple([a[..., i][()] for i in tuple(range(count))])


def _whole(*components: Any) -> Any:
    return np.stack(components, -1)


def normalised(q: Any) -> Any:
    x, y, z, w = parts(q, 4)
    norm = np.sqrt(x * x + y * y + z * z + w * w)
    if not np.all(norm > 0):
        raise ValueError("Found zero norm quaternions in `quat`.")
    return _whole(x / norm, y / norm, z / norm, w / norm)


def canonical_sign(q: Any) -> Any:
    """What makes the first of w, x, y and z that is not zero positive."""
    x, y, z, w = parts(q, 4)
    first = np.where(w != 0, w, np.where(x != 0, x, np.where(y != 0, y, z)))
    return np.where(first < 0, -1.0, 1.0)


def inverse(q: Any) -> Any:
    x, y, z, w = parts(q, 4)
    return _whole(-x, -y, -z, w)


def product(p: Any, q: Any) -> Any:
    (a, b, c, d), (x, y, z, w) = parts(p, 4), parts(q, 4)
    return _whole(
        d * x + w * a + (b * z - c * y),
        d * y + w * b + (c * x - a * z),
        d * z + w * c + (a * y - b * x),
        d * w - a * x - b * y - c * z,
    )


def _rows(q: Any) -> Any:
    x, y, z, w = parts(q, 4)
    return (
        (x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w)),
        (2 * (x * y + z * w), y * y - x * x - z * z + w * w, 2 * (y * z - x * w)),
        (2 * (x * z - y * w), 2 * (y * z + x * w), z * z - x * x - y * y + w * w),
    )


def as_matrix(q: Any) -> Any:
    first, second, third = _rows(q)
    return _whole(*first, *second, *third).reshape((*q.shape[:-1], 3, 3))


def rotated(q: Any, vectors: Any) -> Any:
    x, y, z = parts(vectors, 3)
    return _whole(*[a * x + b * y + c * z for a, b, c in _rows(q)])


def from_rotvec(v: Any) -> Any:
    x, y, z = parts(v, 3)
    s = x * x + y * y + z * z
    is_small = s < _SMALL
    angle = np.sqrt(np.where(is_small, 1.0, s))
    scale = np.where(is_small, 0.5 - s * (1 / 48 - s * (1 / 3840)), np.sin(angle / 2) / angle)
    w = np.where(is_small, 1 - s * (1 / 8 - s * (1 / 384 - s * (1 / 46080))), np.cos(angle / 2))
    return _whole(scale * x, scale * y, scale * z, w)


def as_rotvec(q: Any) -> Any:
    x, y, z, w = parts(q, 4)
    s, sign = x * x + y * y + z * z, canonical_sign(q)
    is_small, w = s < _SMALL * w * w, sign * w
    sine, cosine = np.sqrt(np.where(is_small, 1.0, s)), np.where(is_small, w, 1.0)
    t = s / (cosine * cosine)
    series = (1 - t * (1 / 3 - t * (1 / 5 - t * (1 / 7)))) / cosine
    scale = 2 * sign * np.sqrt(s + w * w) * np.where(is_small, series, np.arctan2(sine, w) / sine)
    return _whole(scale * x, scale * y, scale * z)


def about_axis(axis: Any, angle: Any) -> Any:
    sine, zero = np.sin(angle / 2), np.zeros_like(angle)
    return _whole(*[sine if i == axis else zero for i in (0, 1, 2)], np.cos(angle / 2))


def as_euler(q: Any, axes: Any, is_extrinsic: Any) -> Any:
    """The angles, and where the gimbal is locked. The method is Bernardes and Viollet's."""
    own, (i, j, k) = parts(q, 4), axes if is_extrinsic else axes[::-1]
    is_proper, k = i == k, 3 - i - j
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    a, b, c, d = own[3], own[i], own[j], own[k] * sign
    if not is_proper:
        a, b, c, d = a - c, b + d, c + a, d - b
    tilt = 2 * np.arctan2(np.sqrt(c * c + d * d), np.sqrt(a * a + b * b))
    total, gap = np.arctan2(b, a), np.arctan2(d, c)
    is_locked = (tilt <= 1e-7) | (tilt >= np.pi - 1e-7)
    alone = 2 * np.where(tilt < 1, total, -gap if is_extrinsic else gap)
    first = np.where(is_locked, alone if is_extrinsic else 0.0, total - gap)
    last = np.where(is_locked, 0.0 if is_extrinsic else alone, total + gap)
    if not is_proper:
        tilt, last = tilt - np.pi / 2, last * sign
    first, last = [
        np.where(np.abs(x) > np.pi, x - np.sign(x) * 2 * np.pi, x) for x in (first, last)
    ]
    angles = _whole(first, tilt, last) if is_extrinsic else _whole(last, tilt, first)
    return _without_slope(angles, np.asarray(is_locked)[..., None]), is_locked


def _without_slope(x: Any, is_undefined: Any) -> Any:
    return with_slope_of(x * np.where(is_undefined, np.nan, 1.0), x) if derivative_order() else x


def profile(m: Any) -> Any:
    """The matrix whose quadratic form at a unit quaternion is `sum(m * as_matrix(q))`."""
    (a, b, c), (d, e, f), (g, h, i) = m
    return np.array(
        (
            (a - e - i, b + d, c + g, h - f),
            (b + d, e - a - i, f + h, c - g),
            (c + g, f + h, i - a - e, d - b),
            (h - f, c - g, d - b, a + e + i),
        )
    )


def direction_of(outer: Any) -> Any:
    """The unit vector of which this is a multiple of the outer product. Its largest part is > 0."""
    row = outer[np.argmax(np.diagonal(outer))]
    return row / np.sqrt(np.sum(row * row))


def dominant(k: Any) -> Any:
    """The eigenvector of a symmetric matrix's largest eigenvalue, whether or not others repeat."""
    k = k + (np.sqrt(np.sum(k * k)) + 1e-300) * np.eye(4)
    # Past the value's last digit, each squaring doubles the number of derivatives that are right.
    left = 1 + derivative_order().bit_length()
    for _ in range(_MOST_SQUARINGS):
        k = k / np.trace(k)
        k = k @ k
        left -= int(np.trace(k) > 1 - 1e-8)
        if left < 0:
            break
    return _without_slope(direction_of(k), left >= 0)


def nearest(m: Any, assume_valid: Any) -> Any:
    """To one matrix. As in SciPy, one that is nearly orthogonal is taken as it is."""
    k = profile(m)
    q = direction_of(k + np.eye(4))
    if assume_valid:
        return q
    if not np.sum(m[0] * np.cross(m[1], m[2])) > 0:
        raise ValueError("Non-positive determinant (left-handed or null coordinate frame).")
    is_orthogonal = np.all(np.abs(m @ m.T - np.eye(3)) <= 1e-12 + 1e-5 * np.eye(3))
    if is_orthogonal and not derivative_order():
        return q
    best = dominant(k)
    # Two parts may tie for the largest, and rounding then picks the sign.
    return with_slope_of(best * np.sign(best @ q), q) if is_orthogonal else best


def shortest_arc(start: Any, end: Any) -> Any:
    """Between two unit vectors."""
    axis, cosine = np.cross(start, end), start @ end
    sine_squared = axis @ axis
    if cosine < 0 and sine_squared == 0:
        i, turn = np.argmin(np.abs(end)), np.zeros(4)
        turn[(i + 2) % 3], turn[(i + 1) % 3] = end[(i + 1) % 3], -end[(i + 2) % 3]
        return _without_slope(normalised(turn), True)
    return normalised(np.append(axis, sine_squared / (1 - cosine) if cosine < 0 else 1 + cosine))
