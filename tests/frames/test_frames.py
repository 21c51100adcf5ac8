"""Frames from call to call, under transformations, and from other packages."""

import contextvars
import timeit

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from frame_cases import data, differences, same
from likelihoods import CASES, patients
from oracle import wave

import loopgrad as lg
from loopgrad.dispatch import functions
from loopgrad.library.frames.data import keeping

pytestmark = [
    pytest.mark.filterwarnings("ignore:The inplace keyword"),
    pytest.mark.filterwarnings("error::loopgrad.HostCallWarning"),
    pytest.mark.filterwarnings("ignore::loopgrad.ZeroDerivativeWarning"),
]
P = pd.Series({"north": 0.1, "south": -0.2, "east": 0.3, "age": 0.2})


def reference(f):
    return lg.jit(f, backend="reference")


@pytest.mark.parametrize("name", CASES)
def test_a_likelihood_has_its_value_and_its_slope(name):
    (f, theta), df = CASES[name], patients(60)
    value, gradient = reference(lg.value_and_grad(f))(theta, df)
    along = wave(len(theta))
    assert np.isclose(value, f(theta, df), 1e-10)
    assert np.isclose(gradient @ along, differences(lambda t: f(theta + t * along, df), 0.0), 1e-5)


@pytest.mark.parametrize("name", ["random_intercepts", "hawkes", "tobit", "garch", "frailty"])
def test_a_loop_over_rows_or_groups_is_rolled(name):
    f, theta = CASES[name]
    short, long = (str(lg.jit(f).lower(theta, patients(n))).count("\n") for n in (60, 240))
    assert long < 1.2 * short


def by_site(p, df):
    d = df[df.event & (df.arm != "low")]
    centred = d.y - d.groupby("id").y.transform("median") + d.date.dt.day
    return ((centred - d.site.map(p) - p.age * d.age) ** 2).sum()


def in_the_array(df):
    df.y.array[:20] = wave(20)


def through_numpy(df):
    df.id.array._ndarray[:20] = 100


def in_a_category(df):
    df.arm.array[:20] = "high"


def in_a_string(df):
    df.site.array[:20] = "east"


def in_a_date(df):
    df.date.array[:9] = pd.Timestamp("2024-05-17")


def by_loc(df):
    df.loc[:9, "event"] = False


def in_a_column(df):
    df["age"] = df["age"].astype(np.float32)


def in_the_rows(df):
    df.drop(df.index[::4], inplace=True)


def test_every_change_to_a_frame_is_seen():
    compiled, df = lg.jit(by_site), patients(40)
    changes = in_the_array, through_numpy, in_a_category, in_a_string, in_a_date, by_loc
    for change in (*changes, in_the_rows, in_a_column):
        before = [compiled(P, df) for _ in range(5)][-1]
        change(df)
        assert np.isclose(compiled(P, df), want := by_site(P, df)) and want != before, change
    assert np.isclose(compiled(P.iloc[::-1] * 2, df), by_site(P * 2, df))
    with pytest.raises(KeyError, match="id"):
        compiled(P, df.drop(columns="id"))


def test_pandas_does_not_repeat_its_work_on_a_frame_that_stays_the_same(monkeypatch):
    compiled, df, made = reference(by_site), patients(40), []
    for _ in range(3):
        compiled(P, df)
    monkeypatch.setattr(keeping, "_made", lambda *args: made.append(args))
    assert np.isclose(compiled(pd.Series(P.to_numpy() + 1, list(P.index)), df), by_site(P + 1, df))
    assert not made


def test_what_is_kept_goes_with_its_frame():
    compiled, df = reference(by_site), patients(40)
    before = len(keeping._watches)
    for _ in range(3):
        compiled(P, df)
    assert len(keeping._watches) > before
    del df
    compiled(P, other := patients(40))
    assert {key[0] for key in list(keeping._watches)[before:]} <= {id(other), id(P)}


def test_other_data_of_the_same_form_share_a_version():
    compiled = reference(lg.grad(CASES["random_intercepts"][0]))
    for seed in range(8):
        compiled(CASES["random_intercepts"][1], patients(30 + 7 * seed, seed))
    assert compiled.compilations == 2


def test_a_result_shares_nothing_with_later_ones():
    compiled, df = reference(lambda df: df.groupby("site").y.median()), patients(30)
    for _ in range(4):
        result = compiled(df)
        same(result, df.groupby("site").y.median())
        result.array[0], result.index.name = 9, "other"


TABLE = patients(30)


class Holder:
    def __init__(self, table):
        self.table, self.groups = table, table.groupby("site")


def test_a_frame_may_be_a_global_an_attribute_or_in_a_closure():
    holder, local = Holder(patients(20, 1)), patients(25, 2)

    def f(a):
        grouped = sum(part.y.max() * a for _, part in holder.groups)
        return (TABLE.y * a).sum() + (holder.table.age * a).std() + local.dose.iloc[3] * a + grouped

    assert np.isclose(reference(lg.grad(f))(2.0), differences(f, 2.0))


def misfit(p, df):
    return df.y - np.exp(p.age * df.age) - df.site.map(p)


def cost(p, df):
    return (misfit(p, df) ** 2).sum()


def test_second_derivatives_and_jacobians_are_frames():
    hessian = lg.hessian(cost)(P, TABLE)
    slope = reference(lg.grad(cost))
    rows = [differences(lambda p, name=name: slope(p, TABLE)[name], P) for name in P.index]
    pd.testing.assert_frame_equal(hessian, pd.DataFrame(rows, P.index, P.index), atol=1e-5)
    jacobian = reference(lg.jacfwd(misfit))(P, TABLE)
    same(jacobian["age"], (-TABLE.age * np.exp(P.age * TABLE.age)).rename("age"))
    by_array = reference(lg.jacrev(lambda x: x[0] * TABLE.y))(np.ones(2))
    same(by_array, pd.DataFrame({0: TABLE.y, 1: 0.0}, columns=pd.RangeIndex(2)))


def test_a_tangent_is_matched_by_its_labels():
    tangent = pd.Series(wave(4), P.index)
    _, along = lg.jvp(lambda p: cost(p, TABLE), (P,), (tangent.iloc[::-1],))
    assert np.isclose(along, reference(lg.grad(cost))(P, TABLE) @ tangent)


def test_data_among_the_results_has_no_slope():
    _, (own, other) = lg.jvp(lambda p: (p * 2, TABLE[["y", "site"]]), (P,), (P,))
    same((own, other), (P * 2, TABLE[["y", "site"]].assign(y=0.0)))


def test_a_pullback_keeps_its_labels():
    _, pullback = lg.vjp(lambda p: p * p, P)
    same(pullback(P.iloc[::-1]), (2 * P * P,))
    lg.check_grads(lambda p: misfit(p, TABLE), (P,), 1)


def test_scan_carries_and_stacks_series():
    rows = pd.DataFrame(wave(3, 4), columns=P.index)
    last, (totals, same_again) = lg.scan(lambda c, row: (c + row, (c + row, P)), P, rows)
    same((last, totals), (P + rows.sum(), P + rows.cumsum()))
    same(same_again, rows * 0 + P)


def test_a_version_is_stored_for_other_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "10")
    f, theta = CASES["linear"]
    lg.jit(f)(theta, patients(9))
    monkeypatch.setattr(functions, "_shared", {})
    args = theta, patients(9, 1)
    assert np.isclose((compiled := lg.jit(f))(*args), f(*args))
    assert compiled.resolve(args)[0].is_from_disk


def test_python_may_read_a_frame_but_its_change_is_never_lost():
    def f(df, action):
        own = df.assign(twice=df.y * 2)
        contextvars.copy_context().run(action, own)
        return own.twice.sum()

    assert np.isclose(reference(f)(TABLE, pd.DataFrame.describe), 2 * TABLE.y.sum())
    with pytest.raises(lg.CompileError, match="has changed its copy of a series or a frame"):
        reference(f)(TABLE, lambda df: df.pop("twice"))


def test_a_later_change_to_a_frame_that_python_has_kept_is_never_lost():
    def f(df):
        own = df.copy()
        timeit.Timer(lambda: own.insert(0, "one", 1)).timeit(1)
        return own.shape

    with pytest.raises(lg.CompileError, match="has changed something that it shares"):
        reference(f)(TABLE)


def test_vmap_takes_the_rows_of_a_frame():
    draws = pd.DataFrame(wave(3, 4), columns=P.index)
    values, slopes = reference(lg.vmap(lg.value_and_grad(cost), (0, None)))(draws, TABLE)
    assert np.allclose(values, [cost(row, TABLE) for _, row in draws.iterrows()])
    assert np.allclose(slopes.loc[1, P.index], differences(lambda p: cost(p, TABLE), draws.loc[1]))
    by_value = reference(lg.vmap(lambda a: (TABLE.bmi * a).mean()))(TABLE.y)
    assert np.allclose(by_value, TABLE.bmi.mean() * TABLE.y)
    with pytest.raises(lg.CompileError, match="only along axis 0"):
        lg.vmap(cost, (1, None))(draws.T, TABLE)


def test_a_gradient_by_a_mixed_frame_has_its_columns():
    df = data()["df"][["x", "k", "g"]]
    slope = reference(lg.grad(lambda df: (df.x * df.k).groupby(df.g).sum().sum()))(df)
    same(slope, df.assign(x=df.k.astype(float), k=0))


def test_a_nullable_column_is_data_but_no_parameter():
    df = TABLE[["y", "age"]].astype({"age": "Float64"})
    assert np.isclose(reference(lg.grad(lambda a: (df.age * a * df.y).sum()))(1.0), df.age @ df.y)
    with pytest.raises(lg.CompileError, match="astype"):
        lg.grad(lambda df: (df.age * df.y).sum())(df)


def test_series_may_be_among_other_parameters():
    slopes = reference(lg.grad(lambda w: w["scale"] * cost(w["p"], TABLE)))({"p": P, "scale": 2.0})
    same(slopes["p"], 2 * reference(lg.grad(cost))(P, TABLE))


def test_a_derivative_never_passes_through_pandas_unseen():
    with pytest.raises(lg.CompileError, match="skew"):
        lg.grad(lambda a: (TABLE.y * a).skew())(1.0)


def test_a_write_that_may_be_to_the_callers_series_is_refused():
    def f(s, x):
        own = s if x[0] > 0 else s * 2
        own.iloc[0] = 1.0

    with pytest.raises(lg.CompileError, match="copy"):
        reference(f)(P.copy(), np.ones(1))


def test_a_draw_is_made_anew_at_each_call():
    compiled = reference(lambda df: df.y.sample(5).sum())
    assert len({compiled(TABLE) for _ in range(5)}) > 1


def test_polars_columns_are_read_and_have_arithmetic():
    df = pl.DataFrame({"x": wave(9), "y": wave(9) ** 2, "k": np.arange(9) % 3})

    def residual(theta, df):
        d = df.filter(pl.col("k") > 0)
        return d["y"] - np.exp(theta[0] * d["x"]) - theta[1] * d.get_column("k").to_numpy()

    def f(theta, df):
        return (residual(theta, df) ** 2).sum() + np.sum(df.select("x", "y").to_numpy() @ theta)

    theta = np.array([0.3, -0.2])
    assert np.allclose(reference(lg.grad(f))(theta, df), differences(lambda t: f(t, df), theta))
    got, want = reference(residual)(theta, df), residual(theta, df)
    assert got.name == want.name and np.allclose(got, want)


def test_xarrays_arrays_are_read_and_broadcast_by_name():
    coords = {"time": np.arange(4.0), "place": list("abc")}
    heat = xr.DataArray(wave(4, 3), coords, ("time", "place")).where(lambda x: x < 0.9)
    ds = xr.Dataset({"heat": heat, "height": ("place", wave(3) + 2)})

    def residual(theta, ds):
        return ds["height"] * theta[0] + np.sin(theta[1] * ds.time) - ds.heat

    def f(theta, ds):
        first = ds.heat.sel(place="a").fillna(0).values @ np.full(4, theta[0])
        return (residual(theta, ds) ** 2).mean("time").sum() + first

    theta = np.array([0.3, -0.2])
    assert np.allclose(reference(lg.grad(f))(theta, ds), differences(lambda t: f(t, ds), theta))
    xr.testing.assert_allclose(reference(residual)(theta, ds), residual(theta, ds))
