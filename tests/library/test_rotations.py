"""`scipy.spatial.transform`."""

import dataclasses

import numpy as np
import pytest
from expressions import all_orders_agree, function_of, lanes_agree, values_agree
from oracle import agrees, cases, wave
from scipy.spatial.transform import Rotation, Slerp

import loopgrad as lg

A = wave(5, 4)
ONE, MANY = Rotation.from_rotvec([0.3, -0.2, 2.9]), Rotation.from_quat(wave(5, 4)[::-1])
NAMES = {"R": Rotation, "Slerp": Slerp, "ONE": ONE, "MANY": MANY, "PATH": Slerp(range(5), MANY)}

# Each is tried at the zero rotation too.
AT_ZERO = cases("""
r = R.from_rotvec(A[0, :3]) | r.apply(np.eye(3) + 1), r.as_rotvec(), r.as_matrix(), r.as_mrp()
r = R.from_euler("ZYX", A[:, :3]) | r.as_euler("xyz"), (r * ONE).as_quat(), (r**0.3).as_rotvec()
r = R.from_matrix(np.eye(3) + A[:3, :3] / 4) | r.as_rotvec(), r.inv().apply([1, 2, 3])
R.from_mrp(A[:, :3]).mean().as_rotvec(), R.from_rotvec(A[:, 1:]).mean(A[:, 0] + 2).as_matrix()
r, _ = R.align_vectors(np.eye(3) + A[:3, :3], np.eye(3)) | r.as_matrix(),
R.align_vectors(A[0, :3] + [0, 0, 1], [0, 0, 2])[0].as_quat(),
Slerp([0, 1, 3, 4, 6], R.from_rotvec(A[:, :3]))(2.2 + A[0]).as_rotvec(),
""")
SMOOTH = cases("""
r = R.from_quat(A) | r.as_quat(True), r.as_quat(scalar_first=True), r.magnitude(), r.as_mrp()
r = R(A[0], scalar_first=True) | r.magnitude(),
    r.as_rotvec(degrees=True) / 50, r.apply(A[:, 1:], True)
R.from_quat(A).as_euler("zxz"), R.from_quat(A).as_euler("YXY"),
    R.from_quat(A).as_euler("XZY", True) / 50
R.from_euler("y", A[0, 0]).as_quat(), R.from_euler("xz", [30 * A[0, 0], 10], degrees=True).as_quat()
R.from_matrix(R.from_quat(A).as_matrix()).as_quat(),
MANY.apply(A[:, :3]), MANY.apply(A[0, :3]), ONE.apply(A[:, :3]), (MANY * R.from_quat(A)).as_quat()
r = R.from_quat(A) | r[1].as_quat(), r[1:3].as_quat(), r[[3, 0]].as_quat(), (r[-1] * r).as_quat()
r = R.from_quat(A) | (r**-1).as_quat(), (r**1).as_quat(), (r**0).as_quat(),
    (MANY ** A[0, 0]).as_quat()
R.concatenate([R.from_quat(A), ONE, R.identity(), R.identity(2)]).as_quat(),
r = ONE | for v in A: |  r = r * R.from_rotvec(v[:3]) | r.as_quat(),
r = R.identity(5) | for i in range(5): |  r[i] = ONE * R.from_quat(A[i]) | r.as_quat(),
np.array([r.apply(A[0, :3]) for r in R.from_quat(A)]),
r, gap, spread = R.align_vectors(A[:, :3], MANY.as_rotvec(), A[:, 3] + 2, True) | r.as_quat(),
    gap, spread
r, gap = R.align_vectors(A[:3, :3], A[2:, 1:], [1, np.inf, 2]) | r.as_matrix(), gap
PATH(2.5 + A[0]).as_quat(), PATH(1.5 + A[0, 0]).as_quat()
""")
OTHERS = cases("""
r = R.from_quat(A) | len(r), r.single, r[0].single, bool(r[0]), isinstance(r, R), type(r) is R
R.from_quat(A)[A[:, 0] > 0].as_quat(), R.from_rotvec(np.zeros((0, 3))).as_matrix()
R.from_quat([[0, 0, 1, 0], [0, 0, -1, 0], [0, 0, 0, -1]]).as_euler("xyz"),
    R([0, 0, -1, 0]).as_rotvec()
R.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]]).as_quat(),
    R.from_matrix(np.diag([1, -1, -1])).as_quat()
R.align_vectors([1, 0, 0], [-1, 0, 0])[0].as_quat(),
    R.align_vectors([1, 2, 0], [-1, -2, 1e-9])[0].as_quat()
R.from_rotvec(A[:, :3].astype(np.float32)).apply([1, 2, 3]),
    R.from_rotvec(A[:, :3] / 150).as_rotvec()
""")
FAILING = cases("""
R.from_quat(A * 0)
R.from_rotvec(A)
R.from_matrix(-np.eye(3) + A[:3, :3] / 9)
R.from_euler("xxy", A[0, :3])
R.from_euler("xYz", A[0, :3])
R.from_quat(A).as_euler("xy")
R.from_quat(A) * R.from_quat(A[:2])
R.from_quat(A).apply(A[:2, :3])
len(R.from_quat(A[0]))
R.from_quat(A[0])[0]
R.from_quat(A)[7]
R.from_quat(A).mean(A[:, 0])
PATH(A[0] - 1)
Slerp(A[:, 0], MANY)
""")


@pytest.mark.parametrize("source", AT_ZERO + SMOOTH + OTHERS)
def test_values(source):
    values_agree(function_of(source, **NAMES), A)


@pytest.mark.slow
@pytest.mark.parametrize("source", FAILING)
def test_failures(source):
    f, errors = function_of(source, **NAMES), (ValueError, TypeError, IndexError)
    with pytest.raises(errors) as raised:
        f(A)
    agrees(f, A, backend="reference", raises=raised.type)


@pytest.mark.parametrize(
    "source", [AT_ZERO[0], *(pytest.param(x, marks=pytest.mark.slow) for x in AT_ZERO[1:])]
)
def test_derivatives_at_the_zero_rotation(source):
    all_orders_agree(function_of(source, **NAMES), 0 * A)


@pytest.mark.slow
@pytest.mark.parametrize("source", AT_ZERO + SMOOTH)
def test_derivatives_and_lanes(source):
    all_orders_agree(function_of(source, **NAMES), A)
    lanes_agree(function_of(source, **NAMES), A)


@dataclasses.dataclass
class Body:
    attitude: Rotation


def test_rotations_enter_and_leave_as_real_objects():
    def spin(body, others, rates):
        for rate in rates:
            body.attitude = body.attitude * Rotation.from_rotvec(rate)
        others[0] = body.attitude
        return others, others.inv(), [ONE * r for r in others]

    found = []
    for f in (spin, lg.jit(spin)):
        body, others = Body(ONE), Rotation.from_quat(A)
        same, inverse, each = f(body, others, A[:, :3])
        assert same is others and type(inverse) is type(each[2]) is type(body.attitude) is Rotation
        found.append(Rotation.concatenate([body.attitude, others, inverse, *each]).as_quat())
    np.testing.assert_allclose(*found, atol=1e-14)


def test_a_stack_of_rotations_is_mapped_over():
    turned = lg.vmap(lambda r, v: r * Rotation.from_rotvec(v))(MANY, A[:, :3])
    assert turned.approx_equal(MANY * Rotation.from_rotvec(A[:, :3])).all()


def test_a_locked_gimbal_warns_and_has_no_derivative():
    def angles(v):
        return Rotation.from_euler("xyz", v).as_euler("xyz")

    v = np.array([0.3, np.pi / 2, 0.1])
    with pytest.warns(UserWarning, match="Gimbal lock"):
        agrees(angles, v, backend="reference", rtol=1e-7)
        assert np.isnan(lg.jit(lg.jacfwd(angles), backend="reference")(v)[0]).any()


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_the_rest_runs_in_scipy():
    def f(A):
        r = Rotation.random(3, np.random.default_rng(0)) * Rotation.from_davenport(
            [0, 0, 1], "e", A[0, 0]
        )
        return (
            r.as_davenport(np.eye(3), "e"),
            r.approx_equal(ONE),
            r.reduce(MANY).as_quat(),
            repr(r[0])[:9],
        )

    values_agree(f, A)
