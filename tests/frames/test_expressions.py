"""Expressions and statements on the frames of `frame_cases.data`, against pandas itself."""

import re

import pytest
from frame_cases import agrees, slope_agrees
from oracle import cases

pytestmark = [
    pytest.mark.filterwarnings("error::loopgrad.HostCallWarning"),
    pytest.mark.filterwarnings("ignore::loopgrad.ZeroDerivativeWarning"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning"),
]

# These take another way when the parameters are inputs, which pandas can be given.
_EARLY_WITHOUT_A_DERIVATIVE = r"dropna|sort_|map|where|clip|rank|mask|merge|if a|if v|concat"
CASES = cases("""
df.x
df['x'].values
df.x.to_numpy() * a
np.asarray(df.k)
df[['x', 'y']].to_numpy() @ v[:2]
df[['x', 'k']].values
df.x * a + df.y
df.z * p['x'] - p.y
p[['z', 'x']] * a
df[['x', 'y', 'z']] @ p
df[['x', 'y']].dot(p[['x', 'y']])
df[['x', 'k']] @ v[:2]
df[list(p.index)].mul(p).sum(axis=1)
(df[p.index] * p).mean()
df[['x', 'y']].sub(df.z * a, axis=0)
m @ p
p @ m.T
m @ m.T
m + p
m * m.iloc[::-1]
m.loc['a', 'y'] * m.iloc[2, 0] + m.at['b', 'z']
m.loc['b'] + m['x'].sum()
m.loc[['c', 'a'], ['y']]
m.loc[df.g, 'x']
df.g.map(u)
df.g.map({'a': a, 'b': 2 * a})
u.loc[df.g]
u[df.g].values
u.reindex(df.g).to_numpy()
u.reindex(['a', 'q'], fill_value=a)
u.iloc[df.c.cat.codes]
v[df.c.cat.codes]
v[df.k] * df.x
v[df.ok]
df.x * a + s
s * a - df.x
twice * a + df.x
(df.x * a).add(s, fill_value=0)
(df.x * a).rsub(s)
np.maximum(df.x * a, s)
df.k * a + s
df.k + df.k.iloc[1:] + a
df.x * a > s # raises
df.x * a + v[:3] # raises
p['nothing'] # raises
df['nothing'] * a # raises
df.nothing * a # raises
df.x.iloc[99] * a # raises
df[['x', 'y']] @ p # raises
bool(df.x * a) # raises
v * df.z
v @ df.x
np.float64(2) * df.x * a
2 ** (df.z * a)
-abs(df.z * a)
(df.x * a) // 0.1 + df.k % 2
df.k // (df.k - 1) + a # value
(df.x > a / 9) & df.ok | ~(df.y < 0)
np.exp(df.z * a)
np.where(df.ok, df.x * a, 0)
special.expit(df.x * a)
special.gammaln(df.k + a)
special.logsumexp(df.x * a)
stats.norm.logpdf(df.y, df.x * a, 2)
stats.poisson.logpmf(df.k, np.exp(df.x * a))
stats.norm(df.x * a, 2).cdf(df.y)
np.column_stack([df.x, df.y * a])
np.dot(df[['x', 'y']], v[:2])
np.sum(df.z * a), np.mean(df.z * a), np.std(df.z * a), np.var(df.z * a, ddof=1), np.max(df.z * a)
np.cumsum(df.z * a)
np.clip(df.z * a, -0.1, 0.2)
np.sum(m), np.mean(m), np.max(m)
np.sum(m, axis=0)
np.diff(df.x * a)
np.average(df.x * a, weights=df.k)
z = df.z * a ; return z.sum(), z.mean(), z.std(), z.var(ddof=0), z.min(), z.max(), z.prod(),
    z.sem(), z.median()
z = df.z * a ; return z.sum(skipna=False), z.mean(skipna=False), z.max(skipna=False),
    z.std(skipna=False), z.quantile(0.3)
(df.z * a).count(), (df.z * a).idxmax(), (df.z * a).argmin(), df.ok.sum(), df.k.mean(), df.ok.any(),
    df.k.max()
(df.z * a).cov(df.x), (df.z * a).corr(s * a + df.x.mean()), (df.z * a).corr(df.y)
(df[['x', 'z']] * a).std(axis=1)
(df[['x', 'z']] * a).cumsum(axis=1)
(df.z * a).shift(), (df.z * a).shift(-2, fill_value=0), (df.z * a).diff(i), (df.x * a).pct_change()
(df.z * a).cummax(), (df.z * a).cumprod(), (df.z * a).ffill(), (df.z * a).bfill()
df.k.shift() * a + df.k.diff() + df.k.cumsum()
(df.z * a).clip(lower=-0.1), (df.z * a).clip(upper=df.y), (df.z * a).clip(-a / 9, a / 9)
(df.z * a).where(df.ok), (df.z * a).mask(df.x * a > 0, df.y), (df.z * a).fillna(a), df.z.fillna(df.x
    * a)
(df.z * a).dropna() # value
(df.z * a).dropna().diff().sum()
(df.z * a).isna(), (df.x * a).between(0, 0.5), (df.x * a * 5).astype(int), df.ok.astype(float) * a
df.x[df.ok] * a
(df.x * a)[df.y > 0] - df.y[df.y > 0]
mask = df.x * a > 0.1 ; return (df.y[mask] - a * df.x[mask]).sum()
df[df.x * a > 0.1].y * a # value
df.loc[df.ok, 'x'] * a
df.loc[df.g == 'a', ['x', 'y']] * a
df.loc[20, 'x'] * a, df.at[30, 'y'], df.iat[1, 0], df.iloc[i, 1], df.x.iloc[-1], df.x[40],
    df.iloc[0]['g'] # value
(df.x * a).iloc[1:] - df.y.iloc[:-1]
(df.x * a).iloc[[3, 1]], (df.x * a)[2:5], (df.x * a).loc[50:10], (df.x * a).head(3), (df.x *
    a).tail(2)
(df.x * a).sort_index(), (df.z * a).sort_values().values, (df.x * a).drop([0, 10]), (df.x *
    a).reset_index(drop=True)
df.iloc[1:, :2] * a
df.iloc[2]
len(df), df.shape, df.x.size, df.empty, df.x.ndim, df.x.name, list(df.columns), 'x' in df, 'q' in p,
    df.x.dtype # value
df.index.values * a
df.index
df.day.dt.dayofweek * a
(df.day - df.day.iloc[0]).dt.days * a
(df.day - pd.Timestamp('2021-01-01')) / pd.Timedelta(days=1) * a
df.day.diff().dt.total_seconds().fillna(0).values * a
df.x[df.day > '2021-03-10'] * a
df.g.str.upper().isin(['A']) * a
pd.get_dummies(df.g, dtype=float) @ u
pd.factorize(df.g)[0] * a
df.g.nunique() * a
df.x.rank() * a
np.log(df.k + 1).rolling(3).median() * a
df.query('x > 0').y * a
df.describe().loc['mean', 'x'] * a
df.groupby('g').x.mean() * a
df.groupby('g')['z'].transform('mean') * a
df.groupby('g').size() * u
z = (df.z * a).groupby(df.g) ; return z.sum(), z.mean(), z.std(), z.max(), z.min(), z.first(),
    z.last(), z.prod(), z.count()
z = (df.z * a).groupby([df.k, df.ok]) ; return z.var(), z.median(), z.transform('sum'), z.cumsum(),
    z.shift(), z.diff()
(df.x * a).groupby(df.z > 0, sort=False).agg(['sum', 'mean'])
(df.x * a).groupby(df.z).transform('mean')
(df.x * a).groupby([df.c.cat.set_categories(list('vtu')), df.k], observed=False).sum()
(df.x * a).groupby(df.c, observed=True).agg(lambda x: x.max() - x.min())
(df.x * a).groupby(df.g).transform(lambda x: x - x.mean())
(df.x * a).groupby(df.g).apply(special.logsumexp)
df.assign(r=df.x * a).groupby('g')[['r', 'y']].sum()
df.assign(r=df.x * a).groupby('g', as_index=False)['r'].sum().r
df.assign(r=df.x * a).groupby('g').agg(t=('r', 'sum'), n=('y', 'count'))
df.groupby('g')[['x', 'y']].apply(lambda d: (d.x * a - d.y).abs().sum())
t = 0.0 ; for key, part in df.groupby('g'): ; >>t += ((part.y - u[key] * part.x) ** 2).sum() /
    len(part) ; return t
t = 0.0 ; for (key, flag), part in df.groupby(['k', 'ok']): ; >>t += key * a * part['x'].values[0] +
    flag * part.y.iloc[-1] ; return t
t, mu = 0.0, df.x * a ; for key, part in df.groupby('k'): ; >>t += (part.y -
    mu.loc[part.index]).max() ; return t
t = 0.0 ; for key, part in df.groupby('k'): ; >>t += part.g.map(u).sum() + (part.x[part.g == 'a'] *
    a).sum() ; return t
t = 0.0 ; for key in df.g.unique(): ; >>t += df[df.g == key].x.sum() * u[key] ; return t
t = 0.0 ; for key in df.k.unique(): ; >>t += df.loc[df.k == key, 'x'].sum() ** 2 * a ; return t
t = 0.0 ; for row in df.itertuples(): ; >>t = t * a + row.x * u[row.g] + row.Index + (row.c == 'u')
    ; return t
t = 0.0 ; for x, y in df[['x', 'y']].itertuples(index=False): ; >>t = t * a + x * y ; return t
t = 0.0 ; for label, row in df.iterrows(): ; >>t = t * a + row['x'] * row.k + label ; return t
t = 0.0 ; for _, row in df[['x', 'y', 'k']].iterrows(): ; >>t = t * a + row[['x', 'y']] @ p[['x',
    'y']] + row['k'] ; return t
t = 0.0 ; for x, y, g in zip(df.x, df.y, df.g): ; >>t = t * u[g] + x * y ; return t
t = 0.0 ; for j in range(1, len(df)): ; >>t = t * a + df.x.iloc[j] - df.iloc[j - 1]['y'] + df.iat[j,
    3] ; return t
t = 0.0 ; for j in df.index: ; >>t = t * a + df.loc[j, 'x'] + df.y[j] + df.at[j, 'k'] ; return t
t = 0 ; for name, b in p.items(): ; >>t = t + b * df[name] ; return t
t, last = 0.0, df.day.iloc[0] ; for row in df.itertuples(): ; >>t, last = t * np.exp(-a * (row.day -
    last).days / 9) + row.x, row.day ; return t
y, x, z = p ; return x * y + sum(p) + max(p) + p.get('q', 1.0) + p.get('x') + dict(p)['z'] +
    p.to_dict()['x']
df.x.apply(lambda x: x * a if x > 0 else 0.0)
df.apply(lambda row: row.x * u[row.g], axis=1)
df[['x', 'y']].apply(lambda x: x * a).pipe(np.tanh)
pd.Series(v, index=df.index) * df.x
pd.Series(v, name='v') + s
pd.Series(v[:3], ['x', 'y', 'z']) * p
pd.Series({'x': a, 'y': a * a})
pd.Series(a, index=df.index)
pd.DataFrame({'x': df.x * a, 'v': v, 'g': df.g, 'one': 1}) # value
pd.DataFrame({'x': df.x * a, 's': s}).sum()
pd.DataFrame(np.outer(v, v[:2]), df.index, ['l', 'r']).l
pd.concat([df.x * a, s])
pd.concat([df.x * a, s], axis=1)
d = df.copy() ; d['mu'] = a * d.x ; d['r'] = d.y - d.mu ; return d.loc[d.ok, 'r']
d = df.copy() ; d['mu'] = s * a ; d.loc[d.ok, 'mu'] = a ; d.x *= a ; return d.mu + d.x
df.assign(mu=a * df.x, r=lambda d: d.y - d.mu).sort_values('k', ascending=False).r
df.assign(mu=a * df.z).dropna().mu # value
df.assign(mu=a * df.z).set_index('g').rename(columns={'mu': 'nu'}).drop(columns=['x']).nu
df.merge(u.rename('u'), left_on='g', right_index=True).u
df.join(u.rename('u'), on='g').u
h = df.x.copy() ; for j in range(1, len(h)): ; >>h.iloc[j] = a * h.iloc[j - 1] + df.y.iloc[j] ;
    return h
h = pd.Series(0.0, index=df.index) ; h[df.ok] = df.x * a ; h.loc[20] = a ; h[999] = a ; h += 1 ;
    return h
h = df.x * a ; h[h < 0] = 0 ; return h
d = df.copy() ; d['h'] = 0.0 ; for j in d.index: ; >>d.loc[j, 'h'] = a * d.loc[j, 'x'] ; return d.h
mu = np.zeros(len(df)) ; mu += a * df.z ; return mu.sum()
h = df.x ; if a > 0.5: ; >>h = h * a ; return h
h = s ; if a > 0.5: ; >>h = h * a ; return h.sum()
(df.z * a).rolling(3, min_periods=2).mean(), (df.x * a).rolling(2).std(), (df.z *
    a).expanding().sum()
df.z.ewm(alpha=a).mean(), (df.z * a).ewm(span=3, adjust=False).mean()
isinstance(df.x * a, pd.Series), isinstance(df, pd.DataFrame), isinstance(v, pd.Series), hasattr(df,
    'x'), hasattr(p, 'q'), hasattr(df.x * a, 'values')
pd.isna(v), pd.notnull(a), pd.isnull(df.z)
df['new'] = df.x * a ; return df.new.sum()
df.loc[df.ok, 'x'] = a ; return df.x.sum()
s.iloc[0] = a ; s *= 2 ; return s.sum() # value
df.dropna(inplace=True) ; del df['g'] ; return df.x * a # value
t = 0.0 ; for key, part in df.groupby('k'): ; >>t += a * (part.day.dt.month + part.c.cat.codes +
    part.g.isin(['a']) + (part.day - part.day).dt.days).sum() ; return t
t = 0.0 ; for day in df.day: ; >>t += a * (day.year + day.month * day.day + day.dayofweek +
    day.dayofyear + (day > pd.Timestamp('2021-04-01'))) ; return t
t, last = 0.0, None ; for row in df.itertuples(): ; >>if last is not None: ; >>>>t += a * ((row.day
    - last.day) / pd.Timedelta(hours=1)) ; >>last = row ; return t # value
t, last = 0.0, None ; for _, row in df.iterrows(): ; >>if last is not None: ; >>>>t += a * (row.day
    - last.day).total_seconds() ; >>last = row ; return t
parts = [] ; for key, part in df.groupby(df.index // 10): ; >>parts.append(part.y - a * part.x) ;
    return pd.concat(parts).sum()
out = {} ; for key, part in df.groupby('k'): ; >>out[key] = (part.y * a).mean() ; return
    df.k.map(out)
rows = [{'l': r.x * a, 'n': r.k} for r in df.itertuples()] ; return pd.DataFrame(rows).l
pd.DataFrame([{'l': a, 'n': 1}, {'l': 2 * a, 'n': 3}]).l
t = 0.0 ; for key, part in df.groupby('g'): ; >>for k2, sub in part.groupby('ok'): ; >>>>t = t * a +
    sub.x.sum() * k2 ; return t
t = 0.0 ; for key, part in df.groupby('k'): ; >>part = part.copy() ; >>part['r'] = part.y - a *
    part.x ; >>t += part.r.var(ddof=0) ; return t
t = 0.0 ; for key, rows in df.groupby('k').indices.items(): ; >>t += v[rows].sum() ** 2 ; return t
h = pd.Series(np.nan, df.index) ; for key, part in df.groupby('k'): ; >>h.loc[part.index] = part.x *
    a ; return h
d = df.copy() ; for key, part in d.groupby('k'): ; >>d.loc[part.index, 'h'] = part.x * a ; return
    d.h
for j in range(len(df)): ; >>df.iloc[j, 0] = a * j ; return df.x.sum() # value
if v[0] > 0: ; >>df['x'] = df.x * a ; return df.x.sum() # value
h = df.x ; for j in range(30): ; >>h = np.tanh(h * a + df.y) ; return h
p.filter(like='x').sum() + p[p.index.str.startswith('y')].sum() + p.filter(['z']).sum()
(df[['x', 'y']] * a).cov().values.sum()
(df.x * a).nlargest(3).sum()
(df.x * a).replace([np.inf, -np.inf], np.nan).sum()
(df.x * a).agg('sum') + (df.x * a).transform(np.exp).sum()
(df.z * a).sum(min_count=1) + (df[['x', 'z']] * a).sum(numeric_only=True).sum()
df.assign(r=df.x * a).query('k > 0').r
df.assign(r=df.x * a).drop_duplicates('g').r
df.assign(r=df.x * a).groupby('g').r.nth(0)
df.assign(r=df.x * a).groupby('g').tail(1).r
df.assign(r=df.x * a).groupby('g').cumcount() * a
d = df.copy() ; d.insert(0, 'one', a) ; return d[['one', 'x']].sum()
t = 0.0 ; for r in df.to_dict('records'): ; >>t += r['x'] * u[r['g']] ; return t
m.loc[df.g, 'x'].values + m.stack().loc[('a', 'y')] + m.values[0, 1] + np.diag(m).sum()
z = (df.z * a).set_axis(df.day).resample('MS') ; return z.sum(), z.mean(), z.transform('max')
z = (df.z * a).set_axis(df.day).iloc[::-1].resample('W', label='left') ; return z.sum(), z.std()
(df.x * a).set_axis(df.day).resample('10D').ffill() # value
df.groupby('g')[['x']].apply(lambda d: d.x.sum() * u[d.name]), df.x.groupby(df.g).transform(lambda
    x: x * u[x.name])
z = (df.z * a).set_axis(df.day).iloc[::-1].resample('W') ; return z.first(), z.transform('sum') #
    value
df.assign(r=df.x * a).groupby(pd.Grouper(key='day', freq='MS')).r.sum() # value
z = (df.z * a).rolling(4, 1) ; return z.sum(), z.max(), z.var(), (df.z * a).expanding(2).mean()
df.assign(r=df.x * a).groupby('g').apply(lambda d: d.r - d.r.mean()).sum() # value
""")


@pytest.mark.parametrize("source", CASES)
@pytest.mark.long_table
def test_as_under_pandas(source):
    has_slope = "#" not in source and re.search(r"(?<![\w.'])[pumva](?![\w'])", source)
    if has_slope:
        slope_agrees(source)
    if not has_slope or re.search(_EARLY_WITHOUT_A_DERIVATIVE, source):
        agrees(source)
