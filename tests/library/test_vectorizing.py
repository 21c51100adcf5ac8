import math

import numpy as np
import pytest
from oracle import agrees, agrees_on, cases, slope_agrees, wave

import loopgrad as lg


def soft(x, knee=0.5):
    return x * x / knee if abs(x) < knee else math.copysign(x, 1.0)


def horner(coefficients, x):
    total = 0.0
    for c in coefficients:
        total = total * x + c
    return total


NAMES = {
    "math": math,
    "soft": soft,
    "horner": horner,
    "v_soft": np.vectorize(soft),
    "v_horner": np.vectorize(horner, excluded={0, "coefficients"}),
    "v_dot": np.vectorize(np.dot, signature="(n),(n)->()"),
    "u_soft": np.frompyfunc(soft, 2, 1),
}


@pytest.mark.parametrize(
    "source",
    cases("""
v_soft(x), v_soft(A, 0.7), v_soft(x, knee=A[:, :1]), v_soft(0.3), v_soft([1.0, 0.1])
v_horner([1, 2, 3], A), v_horner(coefficients=x, x=k)
v_dot(A, x), v_dot(x, x)
v_dot(A, x[1:])
v_soft(x[:0])
np.vectorize(soft, otypes=[np.float32])(x[:0]), np.vectorize(soft, "l")(A * 9)
np.vectorize(lambda n, y: (n // 2, y > 0, 2**n * y))(abs(k), x)
np.vectorize(lambda y: y * 0.1)(x.astype(np.float32))
np.vectorize(math.erf)(A), np.vectorize(otypes=[float])(lambda y: 0 if y < 0 else y)(x)
np.vectorize(lambda row: (row.sum(), np.outer(row, x[:2])), signature="(n)->(),(n,m)")(A)
np.vectorize(np.cumsum, [float], signature="(n)->(n)")(A[:0])
seen = [] | np.vectorize(lambda y: seen.append(float(y)) or y)(x) | return seen
seen = [] | np.vectorize(lambda y: seen.append(float(y)) or y, cache=True)(x) | return seen
u_soft(x, 0.7).astype(float), u_soft(0.2, 0.7), u_soft(A, x)[1, 2], u_soft(x, 2).tolist()
u_soft.outer(x, x).astype(float), u_soft.reduce(x), np.array(u_soft.accumulate(A, 1), float)
np.frompyfunc(lambda s, y: 0.5 * s + y, 2, 1).accumulate(x, dtype=object).astype(float)
[part.astype(int) for part in np.frompyfunc(divmod, 2, 2)(k, 3)]
np.apply_along_axis(horner, 0, A, 2.0), np.apply_along_axis(np.sort, -1, A)
"""),
)
def test_agrees(source):
    values = {"x": wave(4), "A": wave(3, 4), "k": wave(4, dtype=int)}
    agrees_on(source, lambda: dict(values), "reference", **NAMES)


def test_an_array_of_objects_is_returned_but_not_computed_with():
    u_soft = NAMES["u_soft"]
    found = lg.jit(lambda x: u_soft(x, 0.5), backend="reference")(wave(3))
    assert found.dtype == object and found.tolist() == u_soft(wave(3), 0.5).tolist()
    with pytest.raises(lg.CompileError, match="astype"):
        lg.grad(lambda x: (u_soft(x, 0.5) * x).sum())(wave(3))


def test_derivatives():
    def loss(x):
        made = np.frompyfunc(horner, 2, 1)
        return NAMES["v_soft"](x, x[0, 0]).sum() + NAMES["v_dot"](x, x[1]).sum() + made.nin

    agrees(loss, wave(3, 4))
    slope_agrees(loss, wave(3, 4))


def test_a_first_result_that_may_be_an_int_is_not_taken_for_a_float():
    relu = np.vectorize(lambda x: x if x > 0 else 0)
    compiled = lg.jit(relu, backend="reference")
    assert compiled(np.array([0.5, -1.0])).tolist() == [0.5, 0.0]
    assert relu(np.array([-1.0, 0.5])).tolist() == [0, 0]
    with pytest.raises(lg.CompileError, match="otypes"):
        compiled(np.array([-1.0, 0.5]))
