"""Likelihoods as statisticians write them with pandas. Each comes with its arguments."""

import numpy as np
import pandas as pd
from scipy import special, stats

CASES = {}


def patients(n, seed=0):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(
        {
            "id": np.sort(rng.integers(100, 100 + max(n // 3, 2), n)),
            "site": rng.choice(["north", "south", "east"], n),
            "arm": pd.Categorical(rng.choice(["placebo", "low", "high"], n)),
            "age": rng.normal(0, 1, n),
            "bmi": np.where(rng.random(n) < 0.1, np.nan, rng.normal(0, 1, n)),
            "dose": rng.uniform(0.1, 4, n),
            "time": rng.exponential(2, n) + 0.1,
            "event": rng.random(n) < 0.7,
            "count": rng.poisson(2, n),
            "y": rng.normal(1, 1, n),
            "date": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(np.cumsum(rng.integers(1, 4, n)), "h"),
        }
    )
    df["chosen"] = (~df["id"].duplicated()).astype(int)
    return df


def case(*values, **named):
    """The parameters are an array, or with names a series."""

    def register(function):
        CASES[function.__name__] = function, pd.Series(named) if named else np.array(values)
        return function

    return register


@case(const=0.3, age=-0.2, dose=0.1, log_sigma=0.1)
def linear(params, df):
    beta = params.drop("log_sigma")
    X = df[["age", "dose"]].assign(const=1.0)
    resid = df["y"] - X @ beta
    return -stats.norm.logpdf(resid, scale=np.exp(params["log_sigma"])).sum()


@case(0.1, 0.4, -0.3)
def logistic(theta, df):
    p = 1 / (1 + np.exp(-(theta[0] + theta[1] * df.age + theta[2] * df.dose)))
    p = p.clip(1e-9, 1 - 1e-9)
    return -(df.event * np.log(p) + (1 - df.event) * np.log(1 - p)).sum()


@case(shape=1.2, scale=0.5, age=0.2, bmi=-0.1)
def weibull_survival(p, df):
    d = df.dropna(subset=["bmi"])
    scale = np.exp(p.scale + d[["age", "bmi"]].dot(p[["age", "bmi"]]))
    z = d.time / scale
    log_hazard = np.log(p["shape"] / scale) + (p["shape"] - 1) * np.log(z)
    return -(log_hazard[d.event].sum() - (z ** p["shape"]).sum())


@case(0.2, -0.1)
def cox(beta, df):
    d = df.sort_values("time", ascending=False).copy()
    d["eta"] = d[["age", "dose"]].values @ beta
    d["risk"] = np.exp(d["eta"]).groupby(d["site"]).cumsum()
    events = d[d["event"]]
    return -(events["eta"] - np.log(events["risk"])).sum()


@case(0.2, -0.1)
def cox_by_risk_sets(beta, df):
    score = df.age * beta[0] + df.dose * beta[1]
    total = 0.0
    for i, row in df[df.event].iterrows():
        at_risk = df["time"] >= row["time"]
        total += score.loc[i] - np.log(np.exp(score[at_risk]).sum())
    return -total


@case(mu=0.5, slope=0.2, log_tau=-0.3, log_sigma=0.1)
def random_intercepts(p, df):
    tau2, sigma2 = np.exp(2 * p.log_tau), np.exp(2 * p.log_sigma)
    total = 0.0
    for _, g in df.groupby("id"):
        r = g["y"] - p["mu"] - p["slope"] * g["dose"]
        n = len(g)
        quad = (r**2).sum() / sigma2 - tau2 * r.sum() ** 2 / (sigma2 * (sigma2 + n * tau2))
        total += 0.5 * ((n - 1) * np.log(sigma2) + np.log(sigma2 + n * tau2) + quad)
    return total


@case(0.5, 0.3, 0.8)
def gaussian_process_by_subject(theta, df):
    total = 0
    for _, g in df.groupby("id", sort=False):
        t = g.time.to_numpy()
        K = theta[1] * np.exp(-np.abs(t[:, None] - t)) + theta[2] * np.eye(len(g))
        r = g.y - theta[0]
        total += r @ np.linalg.solve(K, r) + np.linalg.slogdet(K)[1]
    return total


@case(age=0.3, dose=-0.2)
def fixed_effects_panel(beta, df):
    cols = list(beta.index)
    within = df[[*cols, "y"]] - df.groupby("id")[[*cols, "y"]].transform("mean")
    e = within["y"] - within[cols].mul(beta, axis=1).sum(axis=1)
    return len(e) / 2 * np.log(e.pow(2).mean())


@case(0.4, 0.1)
def dynamic_panel(theta, df):
    d = df.set_index(["id", "date"])
    lag = d.groupby(level="id")["y"].shift(1)
    e = (d["y"] - theta[0] * lag - theta[1] * d["dose"]).dropna()
    return (e**2).groupby(level=0).mean().sum()


@case(b_age=0.3, b_dose=-0.2)
def conditional_logit(p, df):
    df = df.copy()
    df["v"] = sum(p[f"b_{name}"] * df[name] for name in ("age", "dose"))
    df["ev"] = np.exp(df.v - df.groupby("id")["v"].transform("max"))
    df["prob"] = df.ev / df.groupby("id").ev.transform("sum")
    return -np.log(df.loc[df.chosen == 1, "prob"]).sum()


@case(0.1, -0.2, 0.3, 0.2, 0.0, -0.1)
def multinomial_logit(theta, df):
    B = pd.DataFrame(theta.reshape(2, 3), index=["age", "dose"], columns=df.arm.cat.categories)
    scores = df[["age", "dose"]] @ B
    prob = np.exp(scores).div(np.exp(scores).sum(axis=1), axis=0)
    return -(pd.get_dummies(df.arm) * np.log(prob)).sum().sum()


@case(north=0.1, south=-0.2, east=0.3, age=0.2, alpha=0.5)
def negative_binomial(p, df):
    mu = np.exp(df.site.map(p) + p.age * df.age) * df.time
    r, y = 1 / p.alpha, df["count"]
    terms = special.gammaln(y + r) - special.gammaln(r) - special.gammaln(y + 1)
    return -np.sum(terms + r * np.log(r / (r + mu)) + y * np.log(mu / (r + mu)))


@case(0.2, 0.5, -0.3, 0.1)
def zero_inflated_poisson(theta, df):
    effect = pd.Series(theta[1:], index=["placebo", "low", "high"])
    rate, zero = np.exp(df["arm"].map(effect).astype(float)), special.expit(theta[0])
    ll = pd.Series(np.nan, index=df.index)
    none = df["count"] == 0
    ll[none] = np.log(zero + (1 - zero) * np.exp(-rate[none]))
    ll.loc[~none] = np.log1p(-zero) + stats.poisson.logpmf(df.loc[~none, "count"], rate[~none])
    return -ll.sum()


@case(e0=0.2, emax=1.5, ed50=1.1, hill=1.3)
def dose_response(params, df):
    def curve(dose, e0, emax, ed50, hill):
        return e0 + emax * dose**hill / (ed50**hill + dose**hill)

    table = df.groupby(df.dose.round(0) + 0.5)["y"].agg(["mean", "count"])
    fitted = curve(table.index.to_series(), **params)
    return (table["count"] * (table["mean"] - fitted) ** 2).sum()


@case(omega=0.1, alpha=0.15, beta=0.7)
def garch(p, df):
    returns = np.log(df.set_index("date")["time"]).diff().dropna()
    omega, alpha, beta = p
    variance = pd.Series(index=returns.index, dtype=float)
    variance.iloc[0] = returns.var()
    for t in range(1, len(returns)):
        variance.iloc[t] = omega + alpha * returns.iloc[t - 1] ** 2 + beta * variance.iloc[t - 1]
    return 0.5 * (np.log(variance) + returns**2 / variance).sum()


@case(0.3, 0.2, 0.1, 0.4)
def seasonal_autoregression(theta, df):
    y = df.set_index("date").y
    season = theta[1] * np.sin(2 * np.pi * y.index.hour / 24) + theta[2] * (
        y.index.day_of_week >= 5
    )
    e = (y - season) - theta[0] * (y - season).shift(1)
    variance = (e**2).ewm(alpha=theta[3]).mean().shift(1)
    return (np.log(variance) + e**2 / variance).iloc[5:].mean()


@case(mu=0.4, alpha=0.3, decay=0.8)
def hawkes(p, df):
    total, excitation, previous = 0.0, 0.0, None
    for row in df.itertuples(index=False):
        if previous is not None:
            gap = (row.date - previous).total_seconds() / 3600
            excitation = np.exp(-p.decay * gap) * (1 + excitation)
        total += np.log(p.mu + p.alpha * excitation)
        previous = row.date
    span = (df.date.max() - df.date.min()) / pd.Timedelta("1h")
    return p.mu * span - total


@case(0.3, 2.0)
def reinforcement_learning(theta, df):
    rate, temperature = theta
    values = {"north": 0.0, "south": 0.0, "east": 0.0}
    total = 0.0
    for site, reward in zip(df["site"], df["y"], strict=True):
        total += temperature * values[site] - special.logsumexp(
            [temperature * v for v in values.values()]
        )
        values[site] += rate * (reward - values[site])
    return -total


@case(0.3, -0.5, 1.0, 0.9)
def mixture(theta, df):
    weight = special.expit(theta[0])
    parts = pd.DataFrame(
        {
            "low": weight * stats.norm.pdf(df.y, theta[1], theta[3]),
            "high": (1 - weight) * stats.norm.pdf(df.y, theta[2], theta[3]),
        }
    )
    return -np.log(parts.sum(axis=1)).sum()


@case(0.5, 0.2, 1.1)
def tobit(theta, df):
    def one(row):
        mean = theta[0] + theta[1] * row["age"]
        if row["y"] <= 0:
            return stats.norm.logcdf(-mean / theta[2])
        return stats.norm.logpdf(row["y"], mean, theta[2])

    return -df.apply(one, axis=1).sum()


@case(north=0.1, south=-0.2, east=0.3)
def bradley_terry(strength, df):
    games = pd.DataFrame({"winner": df.site, "loser": df.site.shift(1)}).dropna()
    games = games[games.winner != games.loser]
    gap = strength[games.winner].values - strength.loc[games["loser"]].to_numpy()
    return np.logaddexp(0, -gap).sum() + 0.1 * (strength**2).sum()


@case(0.1, 0.2, 0.3)
def change_point(theta, df):
    late = df.time > 10 * theta[0] + 0.5
    first, second = df[~late], df[late]
    return ((first.y - theta[1]) ** 2).sum() + ((second.y - theta[2] * second.dose) ** 2).mean()


@case(0.2, 0.7)
def frailty(theta, df):
    def cluster(g):
        hazard = (g.time * np.exp(theta[0] * g.age)).sum()
        d = g.event.sum()
        return special.gammaln(1 / theta[1] + d) - (1 / theta[1] + d) * np.log1p(theta[1] * hazard)

    return -df.groupby("id")[["time", "age", "event"]].apply(cluster).sum()


@case(0.2, -0.4, 0.1)
def ratings_in_wide_form(theta, df):
    wide = df.pivot_table(index="id", columns="site", values="y")
    resid = wide - pd.Series(theta, index=["north", "south", "east"])
    return (resid.sub(resid.mean(axis=1), axis=0) ** 2).stack().sum()


@case(0.3, 0.1)
def residuals_by_parts(theta, df):
    parts = []
    for site in df["site"].unique():
        sub = df[df["site"] == site]
        parts.append(sub.y - theta[0] * sub.dose - theta[1] * sub.dose.mean())
    return pd.concat(parts).abs().pow(1.5).sum()


@case(0.3, 0.1)
def pharmacokinetics(theta, df):
    total = 0.0
    for _, visits in df.groupby("id"):
        visits = visits.sort_values("time")
        hours = (visits["date"] - visits["date"].min()).dt.total_seconds() / 3600
        level = visits["dose"].iloc[0] * np.exp(-theta[0] * hours) + theta[
            1
        ] * visits.time.diff().fillna(0)
        total += np.nansum((visits["bmi"] - level) ** 2)
    return total


class Model:
    def __init__(self, data, columns):
        self.data, self.columns = data, columns
        self.design = (data[columns] - data[columns].mean()) / data[columns].std()

    def loglike(self, params):
        if not isinstance(params, pd.Series):
            params = pd.Series(params, index=self.columns)
        eta = self.design.dot(params)
        return (self.data["count"] * eta - np.exp(eta)).sum()


@case(0.2, -0.1)
def poisson_model(theta, df):
    return -Model(df, ["age", "dose"]).loglike(theta)


@case(0.1, 0.5)
def written_into_the_data(theta, df):
    df["mu"] = theta[0] + theta[1] * df["dose"]
    df["ll"] = stats.t.logpdf(df["y"] - df["mu"], 5)
    return -df["ll"].sum()
