"""Calls of fatpack: rainflow counting, and damage by fatigue."""

import fatpack as fp
import numpy as np

rng = np.random.default_rng(0)
load = rng.normal(0, 30, 1000)
reversals = fp.find_reversals(load)[0]
cycles, residue = fp.find_rainflow_cycles(reversals)
ranges, means = rng.uniform(20, 200, 500), rng.uniform(-50, 100, 500)
bins, lives = np.linspace(-150, 150, 12), np.logspace(4, 9, 100)
reversals = reversals + rng.normal(0, 0.01, len(reversals))

CASES = {
    "find_reversals": (fp.find_reversals, load),
    "find_rainflow_cycles": (fp.find_rainflow_cycles, reversals),
    "find_rainflow_ranges": (fp.find_rainflow_ranges, load, 256),
    "ranges_and_means": (fp.find_rainflow_ranges, load, 64, True),
    "find_rainflow_matrix": (fp.find_rainflow_matrix, cycles, bins, bins),
    "find_range_count": (fp.find_range_count, ranges, 20),
    "concatenate_reversals": (fp.concatenate_reversals, residue, residue),
    "racetrack_filter": (fp.racetrack_filter, load[:200], 40.0),
    "racetrack_reversals": (fp.find_reversals_racetrack_filtered, load, 40.0),
    "walker": (fp.find_walker_equivalent_stress, ranges, np.abs(means), 0.6),
    "swt": (fp.find_swt_equivalent_stress, ranges, np.abs(means)),
    "morrow": (fp.find_morrow_equivalent_stress, ranges, means, 900.0),
    "goodman": (fp.find_goodman_equivalent_stress, ranges, means, 500.0),
    "compressive": (fp.find_reduced_compressive_stress, ranges, means, 0.6),
    "linear_endurance": (lambda s: fp.LinearEnduranceCurve(90.0).get_endurance(s), ranges),
    "linear_damage": (lambda s: fp.LinearEnduranceCurve(90.0).find_miner_sum(s), ranges),
    "bilinear_stress": (lambda s: fp.BiLinearEnduranceCurve(s).get_stress(lives), 90.0),
    "bilinear_damage": (lambda s: fp.BiLinearEnduranceCurve(90.0).find_miner_sum(s), ranges),
    "trilinear_stress": (lambda s: fp.TriLinearEnduranceCurve(s).get_stress(lives), 90.0),
    "trilinear_damage": (lambda s: fp.TriLinearEnduranceCurve(90.0).find_miner_sum(s), ranges),
}
