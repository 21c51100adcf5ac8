"""Calls of numbagg: moving and grouped statistics with gaps, as Numba's generalised ufuncs."""

from functools import partial

import numbagg
import numpy as np

rng = np.random.default_rng(0)
x, y = rng.normal(size=(2, 50, 2000))
gaps = np.where(rng.random(x.shape) < 0.05, np.nan, 0.0)
labels = rng.integers(0, 12, 2000)


def with_gaps(function, *args, **options):
    return lambda x: np.nan_to_num(function(x + gaps, *args, **options)), x


moving = partial(with_gaps, window=20, min_count=5)
CASES = {
    "nansum": with_gaps(numbagg.nansum),
    "nanmean": with_gaps(numbagg.nanmean, axis=0),
    "nanstd": with_gaps(numbagg.nanstd, axis=1),
    "nanmax": with_gaps(numbagg.nanmax, axis=-1),
    "nanquantile": with_gaps(numbagg.nanquantile, [0.25, 0.75], axis=-1),
    "nancorrmatrix": with_gaps(numbagg.nancorrmatrix),
    "ffill": with_gaps(numbagg.ffill),
    "bfill": with_gaps(numbagg.bfill, limit=2),
    "move_mean": moving(numbagg.move_mean),
    "move_sum": moving(numbagg.move_sum),
    "move_std": moving(numbagg.move_std),
    "move_corr": moving(numbagg.move_corr, y),
    "move_exp_nanmean": with_gaps(numbagg.move_exp_nanmean, alpha=0.1),
    "move_exp_nansum": with_gaps(numbagg.move_exp_nansum, alpha=0.1),
    "move_exp_nanvar": with_gaps(numbagg.move_exp_nanvar, alpha=0.1),
    "move_exp_nancov": with_gaps(numbagg.move_exp_nancov, y, alpha=0.1),
    "group_nansum": with_gaps(numbagg.group_nansum, labels, axis=-1),
    "group_nanmean": with_gaps(numbagg.group_nanmean, labels, axis=-1),
    "group_nanstd": with_gaps(numbagg.group_nanstd, labels, axis=-1),
    "group_nanmax": with_gaps(numbagg.group_nanmax, labels, axis=-1),
}
WITH_NUMBA = CASES
