"""Calls of trimesh: homogeneous transformations, triangles and point clouds."""

import numpy as np
from trimesh import geometry, inertia, points, registration, triangles, util
from trimesh import transformations as tf

rng = np.random.default_rng(0)
w, q, cloud = rng.normal(0, 0.5, 3), rng.normal(size=4), rng.normal(size=(200, 3)) * (3, 2, 1)
faces, T = rng.normal(size=(200, 3, 3)), tf.euler_matrix(0.3, -0.4, 1.1)
moved = tf.transform_points(cloud, T) + rng.normal(1, 0.05, (200, 3))

CASES = {
    "rotation_matrix": (lambda w: tf.rotation_matrix(0.7, w, [1.0, 0.0, 2.0]), w),
    "euler_matrix": (lambda w: tf.euler_matrix(*w, "rxyz"), w),
    "euler_from_matrix": (lambda q: tf.euler_from_matrix(tf.quaternion_matrix(q)), q),
    "quaternion_from_matrix": (lambda w: tf.quaternion_from_matrix(tf.euler_matrix(*w)), w),
    "quaternion_slerp": (tf.quaternion_slerp, q, q[::-1].copy(), 0.3),
    "compose_matrix": (lambda w: tf.compose_matrix(1 + w, None, w, 2 * w), w),
    "decompose_matrix": (lambda w: tf.decompose_matrix(tf.compose_matrix(2 + w, w, w, w)), w),
    "transform_points": (tf.transform_points, cloud, T),
    "area": (triangles.area, faces),
    "normals": (triangles.normals, faces),
    "angles": (triangles.angles, faces),
    "mass_properties": (lambda x: triangles.mass_properties(x)["inertia"], faces),
    "points_to_barycentric": (triangles.points_to_barycentric, faces, cloud),
    "closest_point": (triangles.closest_point, faces, cloud),
    "unitize": (util.unitize, cloud),
    "vector_to_spherical": (lambda x: util.vector_to_spherical(util.unitize(x)), cloud),
    "align_vectors": (geometry.align_vectors, w, cloud[0]),
    "plane_fit": (lambda x: points.plane_fit(x)[1] ** 2, cloud),
    "procrustes": (registration.procrustes, cloud, moved),
    "transform_inertia": (lambda w: inertia.transform_inertia(T, np.diag(2 + w)), w),
}
