"""Empty, nullable and small dtypes, infinities, and what pandas rejects."""

import pandas as pd
import pytest
from frame_cases import agrees, same

import loopgrad as lg

CASES = [
    "pd.Series([a, np.inf, 1.0, 2.0]).groupby([0, 0, 0, 1]).cumsum()",
    "2 // (df.k * a).astype('f4')",
    "df.k.iloc[:0].apply(lambda t: t * a)",
    "df.k.astype('Int64').map({0: a, 1: 1.0})",
    "df.x.astype('Float64').groupby(df.k).size()",
    "df.k.astype('i1').groupby(df.g).agg(lambda t: t.sum() + i)",
    "w = s.iloc[:0].copy() ; w.loc[3] = i ; return w",
    "m + np.ones(1) # raises",
    "m.at['a'] # raises",
]


@pytest.mark.parametrize("source", CASES)
def test_as_under_pandas(source):
    agrees(source)


def test_a_type_that_depends_on_finding_no_rows_is_refused():
    start = "w = s[s > np.sum(v * v) + 9] ; return w.apply(lambda t: t > a)"
    with pytest.raises(lg.CompileError, match="no rows"):
        agrees(f"{start}.sum()")
    agrees(f"{start}.sum() if len(w) else 0")


def test_a_host_result_that_turns_nullable_is_not_taken_for_plain():
    def f(x):
        return x.groupby(level=0).agg(lambda t: t.sum())

    compiled = lg.jit(f, backend="reference")
    x = pd.Series([1, 2], dtype="u4")
    same(compiled(x), f(x))
    x = x.astype("Int64")
    try:
        same(compiled(x), f(x))
    except lg.CompileError as error:
        assert "astype(float)" in str(error)
    same(compiled(x.astype(float)), f(x.astype(float)))
