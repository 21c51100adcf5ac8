"""Calls of nvector: positions on the Earth as normal vectors."""

import numpy as np
import nvector as nv

rng = np.random.default_rng(0)
lat, lon = rng.uniform(-1.2, 1.2, 200), rng.uniform(-3, 3, 200)
A, B = nv.lat_lon2n_E(lat, lon), nv.lat_lon2n_E(lat + 0.1, lon + rng.uniform(0.05, 0.2, 200))
a, b, c, d = (A[:, i : i + 1] for i in range(4))
angles, steps = rng.uniform(-1, 1, (3, 200)), rng.normal(0, 1e3, (3, 200))

CASES = {
    "lat_lon2n_E": (nv.lat_lon2n_E, lat, lon),
    "n_E2lat_lon": (nv.n_E2lat_lon, A),
    "n_EB_E2p_EB_E": (nv.n_EB_E2p_EB_E, A, 100.0),
    "p_EB_E2n_EB_E": (nv.p_EB_E2n_EB_E, nv.n_EB_E2p_EB_E(A, -500.0)),
    "delta": (nv.n_EA_E_and_n_EB_E2p_AB_N, A, B),
    "displaced": (nv.n_EA_E_and_p_AB_E2n_EB_E, A, steps),
    "azimuth": (nv.n_EA_E_and_n_EB_E2azimuth, A, B),
    "destination": (nv.n_EA_E_distance_and_azimuth2n_EB_E, A, 0.01, 1.0),
    "great_circle_distance": (nv.great_circle_distance, A, B),
    "euclidean_distance": (nv.euclidean_distance, A, B),
    "geodesic_distance": (nv.geodesic_distance, A, B),
    "geodesic_reckon": (nv.geodesic_reckon, a, 1e5, 1.0),
    "cross_track_distance": (lambda x: nv.cross_track_distance((a, b), x), B),
    "closest_point": (lambda x: nv.closest_point_on_great_circle((a, b), x), c),
    "intersect": (lambda x: nv.intersect((x, b), (c, d)), a),
    "interpolate": (lambda x: nv.interpolate((x, b), [0.3]), a),
    "mean_horizontal_position": (nv.mean_horizontal_position, A),
    "n_E2R_EN": (nv.n_E2R_EN, A),
    "zyx2R": (nv.zyx2R, *angles),
    "R2zyx": (nv.R2zyx, nv.zyx2R(*angles)),
}
