"""Arrays and loops that pandas makes views of a frame, and later writes to that frame."""

import pytest
from frame_cases import agrees

import loopgrad as lg

# Each is refused as it is, and agrees with pandas once `@` is `.copy()`.
STALE = [
    "w = s.values@ ; s.iloc[0] = a ; return w.sum()",
    "w = np.asarray(df['x'])[1:]@ ; df.loc[df.ok, 'x'] = a ; return w",
    "w = s.to_numpy()@ ; s.fillna(a, inplace=True) ; return w",
    "w = p.values@ ; for j in range(1, i + 1): ; >>p.iloc[j] = w[j - 1] ; return p",
    "t = 0.0 ; for x in p@: ; >>t += x ; >>p.iloc[2] = t ; return t",
    "t = 0.0 ; for r in df@.itertuples(): ; >>t += r.x ; >>df.iloc[-1, 0] = t ; return t",
]
UNTOUCHED = [
    "w = df.x.values ; df.iloc[0, 1] = a ; df['x'] = df.x * a ; return w",
    "for r in df.itertuples(): ; >>df.at[r.Index, 'x'] = r.x * a ; >>df.iloc[-1, 1] = a ; return a",
]


@pytest.mark.parametrize("source", STALE)
def test_what_a_write_may_have_changed_is_refused(source):
    with pytest.raises(lg.CompileError, match="copy"):
        agrees(source.replace("@", ""))
    agrees(source.replace("@", ".copy()"))


@pytest.mark.parametrize("source", UNTOUCHED)
def test_a_write_elsewhere_is_no_obstacle(source):
    agrees(source)
