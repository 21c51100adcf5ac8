"""Calls of pytransform3d: rotations, rigid motions and their uncertainty."""

import numpy as np
from pytransform3d import batch_rotations as pbr
from pytransform3d import rotations as pr
from pytransform3d import trajectories as ptr
from pytransform3d import transformations as pt
from pytransform3d import uncertainty as pu

rng = np.random.default_rng(0)
twists = rng.normal(0, 0.5, (200, 6))
twist, w, points = twists[0], twists[1, :3], rng.normal(size=(200, 3))
rotation, pose = pr.matrix_from_compact_axis_angle, pt.transform_from_exponential_coordinates
T, q, cov = pose(twists[2]), np.array([0.8, 0.2, -0.4, 0.4]), np.diag(rng.uniform(0.01, 0.1, 6))
quaternion, poses = (
    pr.quaternion_from_compact_axis_angle,
    ptr.transforms_from_exponential_coordinates,
)

CASES = {
    "matrix_from_euler": (pr.matrix_from_euler, w, 0, 1, 2, True),
    "euler_from_matrix": (lambda w: pr.euler_from_matrix(rotation(w), 2, 1, 0, False), w),
    "matrix_from_axis_angle": (pr.matrix_from_axis_angle, twist[:4]),
    "axis_angle_from_matrix": (lambda w: pr.axis_angle_from_matrix(rotation(w)), w),
    "quaternion_from_matrix": (lambda w: pr.quaternion_from_matrix(rotation(w)), w),
    "matrix_from_quaternion": (pr.matrix_from_quaternion, q),
    "quaternion_slerp": (lambda w: pr.quaternion_slerp(quaternion(w), q, 0.3), w),
    "quaternion_integrate": (pr.quaternion_integrate, points, q, 0.01),
    "quaternion_gradient": (pr.quaternion_gradient, pr.quaternion_integrate(points, q, 0.1), 0.1),
    "transform_from_pq": (pt.transform_from_pq, np.r_[w, q]),
    "concat": (lambda x: pt.concat(pt.invert_transform(pose(x)), T), twist),
    "transform": (lambda p: pt.transform(T, pt.vectors_to_points(p)), points),
    "exponential_coordinates": (
        lambda x: pt.exponential_coordinates_from_transform(pose(x) @ T),
        twist,
    ),
    "transform_sclerp": (lambda x: pt.transform_sclerp(pose(x), T, 0.4), twist),
    "left_jacobian_SE3": (pt.left_jacobian_SE3, twist),
    "matrices_from_quaternions": (pbr.matrices_from_quaternions, twists[:, :4].copy()),
    "quaternions_from_matrices": (
        lambda a: pbr.quaternions_from_matrices(pbr.matrices_from_compact_axis_angles(a)),
        points,
    ),
    "pqs_from_transforms": (lambda x: ptr.pqs_from_transforms(poses(x)), twists),
    "estimate_gaussian": (lambda x: pu.estimate_gaussian_transform_from_samples(poses(x)), twists),
    "concat_uncertain": (
        lambda x: pu.concat_globally_uncertain_transforms(pose(x), cov, T, cov),
        twist,
    ),
}
