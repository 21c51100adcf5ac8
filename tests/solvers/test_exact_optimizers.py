"""`lg.minimize` and `lg.least_squares`."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import optimize

import loopgrad as lg

T = np.linspace(0, 3, 15)
Y = 2 * np.exp(-0.8 * T) + 0.5
START = {"size": 1, "rest": (np.ones(1), 0.0)}


def misfit(p, y):
    return p["size"] * np.exp(-p["rest"][0] * T) + p["rest"][1] - y


def loss(p, y):
    return np.sum(misfit(p, y) ** 2)


def numbers(p):
    return p["size"], *p["rest"][0], p["rest"][1]


@pytest.mark.parametrize(
    "method", [None, "L-BFGS-B", "Newton-CG", "trust-exact", "trust-constr", "Powell", "SLSQP"]
)
def test_each_method_gets_the_derivatives_that_it_uses(method):
    found = lg.minimize(loss, START, Y, method, tol=1e-13)
    assert type(found) is optimize.OptimizeResult
    np.testing.assert_allclose(numbers(found.x), (2, 0.8, 0.5), 1e-5)
    assert method == "Powell" or found.nfev < 2 * found.nit + 20


def test_bounds_constraints_and_callbacks_have_the_form_of_the_start():
    seen, total = [], {"type": "eq", "fun": lambda p, s: p["size"] + p["rest"][1] - s, "args": [3]}
    bounds = {"rest": [(None, 0.6), None]}
    found = lg.minimize(loss, START, Y, bounds=bounds, constraints=total, callback=seen.append)
    size, rate, floor = numbers(found.x)
    np.testing.assert_allclose((size + floor, rate), (3, 0.6))
    np.testing.assert_allclose(numbers(seen[-1]), numbers(found.x), 1e-3)
    lg.minimize(
        loss, START, Y, callback=lambda intermediate_result: seen.append(intermediate_result)
    )
    assert seen[-1].x.keys() == START.keys()
    with pytest.raises(ValueError, match="'sise'"):
        lg.minimize(loss, START, Y, bounds={"sise": (0, 1)})


def test_a_list_of_numbers_is_a_vector_with_scipys_bounds():
    found = lg.minimize(lambda x: (x - 2) @ (x - 2), [0, 0], bounds=[(0, 1), (None, None)])
    np.testing.assert_allclose(found.x, [1, 2], 1e-6)


@dataclass
class Model:
    weights: np.ndarray
    name: str = "kept"


@pytest.mark.parametrize("sparse", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_least_squares_on_a_dataclass_with_a_tree_of_residuals(sparse):
    def residuals(model, target):
        return {"fit": model.weights**2 - target, "none": 0.0}

    target, bounds = np.arange(1.0, 5).reshape(2, 2), {"weights": (0, 1.5)}
    start = Model(np.ones((2, 2)))
    found = lg.least_squares(residuals, start, args=(target,), bounds=bounds, sparse=sparse)
    np.testing.assert_allclose(found.x.weights, np.minimum(target**0.5, 1.5), 1e-4)
    assert found.x.name == "kept"
    assert hasattr(found.jac, "toarray") == sparse


@pytest.mark.slow
@pytest.mark.parametrize(
    "fit",
    [
        lambda y: lg.minimize(loss, START, (y,), bounds={"size": (0, 9)}, tol=1e-15).x["size"],
        lambda y: lg.minimize(loss, START, (y,), tol=1e-10).x["size"],
        lambda y: lg.least_squares(misfit, START, args=(y,), gtol=1e-14).x["size"],
    ],
)
def test_each_works_inside_a_model(fit):
    value, slope = lg.value_and_grad(fit)(Y)
    np.testing.assert_allclose([value, slope @ Y, slope.sum()], [fit(Y), 2, 0], 1e-5, 1e-5)
