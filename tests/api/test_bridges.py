"""Compiled functions as operations of PyTorch and of JAX, against twins written for each."""

import jax
import numpy as np
import pytest
import torch
from oracle import wave

import loopgrad as lg


def relax(state, steps, gain=2.0):
    x = state["x"]
    for i in range(steps):
        x[1:] += np.sin(x[:-1]) * state["rate"]
        if i == 9:
            break
    return {"x": gain * x, "largest": np.argmax(x)}


def twin(module, x, rate):
    for _ in range(2):
        x = module.concatenate((x[:1], x[1:] + module.sin(x[:-1]) * rate))
    return (2 * x**3 * 4).sum()


def through(bridge):
    bridged = bridge(relax)
    return lambda x, rate: (bridged({"x": x, "rate": rate}, 2)["x"] ** 3).sum()


def test_torch_to_second_order():
    ours, theirs = through(lg.to_torch), lambda *args: twin(torch, *args)
    x, rate = torch.tensor(wave(4), requires_grad=True), torch.tensor(0.3, dtype=torch.float64)
    ours(x, rate).backward()
    torch.testing.assert_close(x.grad, torch.func.grad(theirs)(x, rate))
    torch.testing.assert_close(x.detach(), torch.tensor(wave(4)))
    hessians = [torch.func.hessian(f, (0, 1))(x.detach(), rate) for f in (ours, theirs)]
    torch.testing.assert_close(*hessians)


def test_torch_conjugates_and_takes_lengths_from_data():
    z = torch.tensor(wave(4) + 1j * np.cos(wave(4)), requires_grad=True)
    assert torch.autograd.gradcheck(lg.to_torch(lambda z: (z * z * 1j)[z.real > 0]), z)


def test_a_tensor_is_an_array():
    x = torch.ones(3)
    assert lg.jit(lambda x: np.sum(np.multiply(x, 2, out=x)))(x) == 6
    assert x.tolist() == [2, 2, 2]
    with pytest.raises(lg.CompileError, match="to_torch"):
        lg.jit(np.sum)(torch.ones(3, requires_grad=True))


def test_jax_under_jit_vmap_and_derivatives():
    ours, theirs = through(lg.to_jax), lambda *args: twin(jax.numpy, *args)
    x, rates = jax.numpy.asarray(wave(4)), jax.numpy.array([0.3, 0.1])
    for transform in (jax.value_and_grad, jax.hessian):
        found, wanted = (
            jax.jit(jax.vmap(transform(f), (None, 0)))(x, rates) for f in (ours, theirs)
        )
        for pair in zip(*map(jax.tree.leaves, (found, wanted)), strict=True):
            np.testing.assert_allclose(*pair, 1e-4, 1e-4)
    assert lg.to_jax(relax)({"x": x, "rate": 0.0}, 1)["largest"] == np.argmax(x)


def test_what_a_bridge_refuses():
    x = jax.numpy.ones(3)
    with pytest.raises(lg.CompileError, match="depends on data"):
        jax.jit(lg.to_jax(lambda x: x[x > 0]))(x)
    with pytest.raises(lg.CompileError, match="calls the host"):
        jax.grad(lg.to_jax(lambda x: np.sum(x) * np.random.rand()))(x)
    with pytest.raises(OverflowError, match="32 bits"):
        lg.to_jax(lambda x: len(x) * 2**40)(x)


def test_a_later_run_never_mixes_two_calls_values():
    batch = np.ones(3)

    def loss(x):
        return x @ batch

    def over_batches(x):
        first = lg.to_jax(loss)(x)
        batch[0] += 1
        return first + lg.to_jax(loss)(x)

    def with_scratch(x):
        batch[:] += x
        return x @ batch

    x = torch.ones(3, requires_grad=True)
    stale = lg.to_torch(loss)(x)
    for transform in (jax.jit, jax.grad):
        with pytest.raises(RuntimeError, match="has changed since its call"):
            transform(over_batches)(jax.numpy.ones(3))
    with pytest.raises(RuntimeError, match="has changed since its call"):
        stale.backward()
    with pytest.raises(lg.CompileError, match="changes something outside"):
        jax.jvp(lg.to_jax(with_scratch), *[(jax.numpy.zeros(3),)] * 2)


def test_a_read_only_view_of_what_changes_is_not_trusted():
    data = np.ones(3)
    view, x = np.broadcast_to(data, 3), torch.ones(3, requires_grad=True)
    loss = lg.to_torch(lambda x: x @ view)(x)
    data[0] = 5
    with pytest.raises(RuntimeError, match="has changed"):
        loss.backward()
