"""A flat function as a `torch.autograd.Function`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..dispatch import Function
from ..mapping import vmap
from .flat import Pull, Push

TENSOR = torch.Tensor


def stand_in(x: Any) -> np.ndarray:
    return np.empty(x.shape, str(x.dtype).removeprefix("torch."))


def _has_slope(x: Any) -> bool:
    return x.is_floating_point() or x.is_complex()


def _conjugates(tensors: Sequence[Any]) -> list[Any]:
    """PyTorch's gradient is the conjugate of ours."""
    return [x.conj() for x in tensors]


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(flat: Function, *inputs: Any) -> tuple[Any, ...]:
        device = inputs[0].device if inputs else None
        results = flat(*(x.contiguous().numpy(force=True) for x in inputs))
        return tuple(torch.as_tensor(x, device=device) for x in results)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        ctx.flat, ctx.have_slopes = inputs[0], list(map(_has_slope, output))
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])
        ctx.mark_non_differentiable(*(x for x in output if not _has_slope(x)))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        inputs, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        pull = Pull(len(inputs), tuple(i for i, flag in enumerate(wanted) if flag))
        given = [x for x, flag in zip(gradients, ctx.have_slopes, strict=True) if flag]
        found = iter(_conjugates(apply(Function(pull, (ctx.flat,)), *inputs, *_conjugates(given))))
        return None, *(next(found) if flag else None for flag in wanted)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        inputs = ctx.saved_tensors
        given = {i: t for i, t in enumerate(tangents) if t is not None and _has_slope(inputs[i])}
        push = Function(Push(len(inputs), tuple(given)), (ctx.flat,))
        found = iter(apply(push, *inputs, *given.values()))
        return tuple(next(found) if flag else None for flag in ctx.have_slopes)

    @staticmethod
    def vmap(_: Any, in_dims: tuple[Any, ...], flat: Function, *inputs: Any) -> tuple[Any, Any]:
        results = apply(vmap(flat, tuple(in_dims[1:])), *inputs)
        return results, (0,) * len(results)


def apply(flat: Function, *inputs: Any) -> Sequence[Any]:
    return _Call.apply(flat, *inputs)
