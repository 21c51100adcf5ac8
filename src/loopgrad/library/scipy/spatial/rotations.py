"""`Rotation` and `Slerp` of `scipy.spatial.transform`.

A rotation from outside is taken apart into a stand-in too, so that a loop can carry either.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ....frontend.registry import stands_in_for_inputs, written_in_numpy
from ...arguments import some_axes
from ...compile_time import fixed, flag, has_release, is_on_device, is_settled
from ...posing import is_stand_in, poses_as
from ...stand_ins import is_opaque, on_host, stand_in
from . import quaternions

_ROTATION, _SLERP = "scipy.spatial.transform.Rotation", "scipy.spatial.transform.Slerp"


def _rotation(quat: Any) -> Any:
    return stand_in(_Rotation, quat=quat)


def _is_rotation(x: Any) -> Any:
    from scipy.spatial.transform import Rotation

    return isinstance(x, Rotation)


def _quat(rotation: Any) -> Any:
    return rotation.quat if is_stand_in(rotation) else on_host(rotation, "as_quat")


def _ending_in(a: Any, *shape: Any) -> Any:
    a = np.asarray(a, float)
    if a.ndim < len(shape) or a.shape[-len(shape) :] != shape:
        raise ValueError("The last axes of this input have the wrong lengths for a rotation.")
    return a


def _axes(seq: Any) -> Any:
    """Their numbers, and whether they are extrinsic."""
    seq = fixed(seq, "A sequence of axes")
    is_extrinsic = not seq.strip("xyz")
    if not (1 <= len(seq) <= 3 and (is_extrinsic or not seq.strip("XYZ"))):
        raise ValueError("Expected 1 to 3 axes, from ['x', 'y', 'z'] or ['X', 'Y', 'Z'].")
    axes = tuple(["xyz".index(seq[i].lower()) for i in tuple(range(len(seq)))])
    if any([axes[i - 1] == axes[i] for i in tuple(range(1, len(axes)))]):
        raise ValueError("Expected consecutive axes to be different.")
    return axes, is_extrinsic


def _each_matrix(function: Any, matrices: Any) -> Any:
    """The quaternion that it gives for each."""
    if matrices.ndim == 2:
        return function(matrices)
    quats = np.empty((*matrices.shape[:-2], 4))
    for i in range(len(matrices)):
        quats[i] = _each_matrix(function, matrices[i])
    return quats


def _weights(weights: Any) -> Any:
    weights = np.asarray(weights, float)
    if np.any(weights < 0):
        raise ValueError("`weights` must be non-negative.")
    return weights


@poses_as(_ROTATION)
class _Rotation:
    LEFT_TO_SCIPY = "approx_equal as_davenport reduce"
    POSES_AS: Any
    quat: Any

    @classmethod
    def LEAVES_AS(cls, quat: Any) -> Any:
        return cls.POSES_AS(quat, normalize=False, copy=False)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        return _rotation(_quat(real))

    @property
    def single(self) -> Any:
        return self.quat.ndim == 1

    @property
    def shape(self) -> Any:
        return self.quat.shape[:-1]

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> Any:
        if self.single:
            raise TypeError("Single rotation has no len().")
        return len(self.quat)

    def __getitem__(self, indexer: Any) -> Any:
        if self.single:
            raise TypeError("Single rotation is not subscriptable.")
        return _rotation(self.quat[indexer, ...].copy())

    def __setitem__(self, indexer: Any, value: Any) -> None:
        if self.single or not _is_rotation(value):
            raise TypeError("Only a Rotation can be stored, and not in a single rotation.")
        self.quat[indexer] = _quat(value)

    def __mul__(self, other: Any) -> Any:
        if not _is_rotation(other):
            return NotImplemented
        return _rotation(quaternions.normalised(quaternions.product(self.quat, _quat(other))))

    def __pow__(self, n: Any, modulus: Any = None) -> Any:
        if modulus is not None:
            raise NotImplementedError("modulus not supported")
        n = np.reshape(n, ())
        power = quaternions.from_rotvec(n * quaternions.as_rotvec(self.quat))
        # SciPy keeps the quaternion's sign for these two powers.
        sign = np.where(np.abs(n) == 1, quaternions.canonical_sign(self.quat), 1.0)
        return _rotation(power * sign[..., None])

    def inv(self) -> Any:
        return _rotation(quaternions.inverse(self.quat))

    def apply(self, vectors: Any, inverse: Any = False) -> Any:
        quat = quaternions.inverse(self.quat) if inverse else self.quat
        return quaternions.rotated(quat, _ending_in(vectors, 3))

    def magnitude(self) -> Any:
        x, y, z, w = quaternions.parts(self.quat, 4)
        return 2 * np.arctan2(np.sqrt(x * x + y * y + z * z), np.abs(w))

    def mean(self, weights: Any = None, axis: Any = None) -> Any:
        quat = self.quat
        if len(quat) == 0:
            raise ValueError("Mean of an empty rotation set is undefined.")
        weighted = quat if weights is None else _weights(weights)[..., None] * quat
        spread = np.sum(weighted[..., None] * quat[..., None, :], some_axes(axis, quat.ndim - 1))
        return _rotation(_each_matrix(quaternions.dominant, spread))

    def as_quat(self, canonical: Any = False, *, scalar_first: Any = False) -> Any:
        quat = self.quat
        quat = quat * quaternions.canonical_sign(quat)[..., None] if canonical else quat.copy()
        return np.roll(quat, 1, -1) if scalar_first else quat

    def as_matrix(self) -> Any:
        return quaternions.as_matrix(self.quat)

    def as_rotvec(self, degrees: Any = False) -> Any:
        rotvec = quaternions.as_rotvec(self.quat)
        return np.rad2deg(rotvec) if degrees else rotvec

    def as_mrp(self) -> Any:
        w = self.quat[..., 3:]
        return self.quat[..., :3] / (w + np.where(w < 0, -1.0, 1.0))

    def as_euler(self, seq: Any, degrees: Any = False, *, suppress_warnings: Any = False) -> Any:
        axes, is_extrinsic = _axes(seq)
        if len(axes) != 3:
            raise ValueError("Expected 3 axes.")
        angles, is_locked = quaternions.as_euler(self.quat, axes, is_extrinsic)
        if not (suppress_warnings or is_on_device()) and np.any(is_locked):
            warnings.warn("Gimbal lock detected. The third angle is set to zero.", stacklevel=2)
        return np.rad2deg(angles) if degrees else angles


@stands_in_for_inputs(_ROTATION, _Rotation)
def _fields(real: Any) -> dict[str, Any]:
    quat, is_single = real.__getstate__()
    return {"quat": quat[0] if is_single else quat}


@written_in_numpy(_ROTATION)
def Rotation(quat: Any, normalize: Any = True, copy: Any = True, scalar_first: Any = False) -> Any:
    quat = _ending_in(quat, 4)
    quat = np.roll(quat, -1, -1) if flag(scalar_first) else quat
    if flag(normalize):
        return _rotation(quaternions.normalised(quat))
    return _rotation(quat.copy() if flag(copy) else quat)


@written_in_numpy((_ROTATION, "from_quat"))
def from_quat(quat: Any, *, scalar_first: Any = False) -> Any:
    return Rotation(quat, scalar_first=scalar_first)


@written_in_numpy((_ROTATION, "from_rotvec"))
def from_rotvec(rotvec: Any, degrees: Any = False) -> Any:
    rotvec = _ending_in(rotvec, 3)
    return _rotation(quaternions.from_rotvec(np.deg2rad(rotvec) if degrees else rotvec))


@written_in_numpy((_ROTATION, "from_mrp"))
def from_mrp(mrp: Any) -> Any:
    mrp = _ending_in(mrp, 3)
    square = np.sum(mrp * mrp, -1, keepdims=True)
    return _rotation(np.concatenate((2 * mrp, 1 - square), -1) / (1 + square))


@written_in_numpy((_ROTATION, "from_matrix"))
def from_matrix(matrix: Any, *, assume_valid: Any = False) -> Any:
    matrix, is_valid = _ending_in(matrix, 3, 3), flag(assume_valid)
    return _rotation(_each_matrix(lambda m: quaternions.nearest(m, is_valid), matrix))


@written_in_numpy((_ROTATION, "from_euler"))
def from_euler(seq: Any, angles: Any, degrees: Any = False) -> Any:
    (axes, is_extrinsic), angles = _axes(seq), np.asarray(angles, float)
    if angles.ndim == 0 or (angles.ndim == len(axes) == 1 and not has_release("scipy", "1.17")):
        angles = angles[..., None]
    angles = _ending_in(np.deg2rad(angles) if degrees else angles, len(axes))
    quat = quaternions.about_axis(axes[0], angles[..., 0])
    for i in tuple(range(1, len(axes))):
        turn = quaternions.about_axis(axes[i], angles[..., i])
        quat = quaternions.product(turn, quat) if is_extrinsic else quaternions.product(quat, turn)
    return _rotation(quat)


def _stack_shape(num: Any, shape: Any) -> Any:
    if num is not None and shape is not None:
        raise ValueError("Only one of `num` or `shape` can be specified.")
    shape = shape if num is None else num
    return (4,) if shape is None else (*shape, 4) if np.ndim(shape) else (shape, 4)


@written_in_numpy((_ROTATION, "identity"))
def identity(num: Any = None, *, shape: Any = None) -> Any:
    quat = np.zeros(_stack_shape(num, shape))
    quat[..., 3] = 1
    return _rotation(quat)


@written_in_numpy((_ROTATION, "concatenate"))
def concatenate(rotations: Any) -> Any:
    if _is_rotation(rotations):
        return _rotation(_quat(rotations).copy())
    if not all([_is_rotation(x) for x in rotations]):
        raise TypeError("input must contain Rotation objects only")
    return _rotation(np.concatenate([np.atleast_2d(_quat(x)) for x in rotations]))


def _aligned_about(a: Any, b: Any, weights: Any, first: Any) -> Any:
    """One pair is aligned exactly, and the others as well as a turn about that allows."""
    if not (np.any(a[first]) and np.any(b[first])):
        raise ValueError("Cannot align zero length primary vectors")
    axis, start = a[first] / np.sqrt(a[first] @ a[first]), b[first] / np.sqrt(b[first] @ b[first])
    quat = quaternions.shortest_arc(start, axis)
    if is_settled(len(a) == 1):
        return quat
    c = quaternions.rotated(quat, b)
    sine = weights @ (np.cross(c, a) @ axis)
    cosine = weights @ (np.sum(c * a, 1) - (c @ axis) * (a @ axis))
    return quaternions.product(quaternions.from_rotvec(np.arctan2(sine, cosine) * axis), quat)


@written_in_numpy((_ROTATION, "align_vectors"))
def align_vectors(a: Any, b: Any, weights: Any = None, return_sensitivity: Any = False) -> Any:
    a, b = np.atleast_2d(_ending_in(a, 3), _ending_in(b, 3))
    given = np.ones(len(a)) if weights is None else _weights(weights)
    if a.ndim > 2 or a.shape != b.shape or given.shape != a.shape[:1]:
        raise ValueError("Expected `a` and `b` of one shape, (3,) or (N, 3), and N weights.")
    is_exact = given == np.inf
    finite = np.where(is_exact, 0.0, given)
    moments = (finite[:, None] * a).T @ b
    if is_settled(len(a) == 1) or (weights is not None and np.any(is_exact)):
        if return_sensitivity or np.sum(is_exact) > 1:
            raise ValueError("Only one pair can be aligned exactly, and it has no sensitivity.")
        quat = _aligned_about(a, b, finite, np.argmax(is_exact))
    else:
        quat = quaternions.dominant(quaternions.profile(moments))
    rssd = np.sqrt(np.sum(finite @ (a - quaternions.rotated(quat, b)) ** 2))
    if not flag(return_sensitivity):
        return _rotation(quat), rssd
    stretch = moments @ quaternions.as_matrix(quat).T
    spread = np.linalg.inv(np.trace(stretch) * np.eye(3) - stretch)
    return _rotation(quat), rssd, np.mean(finite) * spread


@poses_as(_SLERP)
class _Slerp:
    LEFT_TO_SCIPY = ""
    POSES_AS: Any
    times: Any
    timedelta: Any
    rotations: Any
    rotvecs: Any

    @classmethod
    def LEAVES_AS(cls, **fields: Any) -> Any:
        vars(real := object.__new__(cls.POSES_AS)).update(fields)
        return real

    @classmethod
    def adopted(cls, real: Any) -> Any:
        return None if is_opaque(real) else _slerp(real.times, real.rotations, real.rotvecs)

    def __call__(self, times: Any) -> Any:
        times, known = np.asarray(times, float), self.times
        if times.ndim > 1 or not np.all((known[0] <= times) & (times <= known[-1])):
            raise ValueError("Interpolation times must be at most 1-D, and within the range.")
        i = np.maximum(np.searchsorted(known, times) - 1, 0)
        share = np.asarray((times - known[i]) / (known[i + 1] - known[i]))
        return self.rotations[i] * from_rotvec(self.rotvecs[i] * share[..., None])


def _slerp(times: Any, rotations: Any, rotvecs: Any) -> Any:
    fields = {"times": times, "timedelta": np.diff(times), "rotations": rotations}
    return stand_in(_Slerp, **fields, rotvecs=rotvecs)


@written_in_numpy(_SLERP)
def Slerp(times: Any, rotations: Any) -> Any:
    if not _is_rotation(rotations):
        raise TypeError("`rotations` must be a `Rotation` instance.")
    times, quat = np.asarray(times, float), _quat(rotations)
    if quat.ndim != 2 or len(quat) < 2 or times.shape != quat.shape[:1]:
        raise ValueError("Expected a sequence of at least 2 rotations, and a time for each.")
    if np.any(times[1:] <= times[:-1]):
        raise ValueError("Times must be in strictly increasing order.")
    starts = _rotation(quat[:-1].copy())
    return _slerp(times, starts, (starts.inv() * _rotation(quat[1:])).as_rotvec())
