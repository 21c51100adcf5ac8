"""A flat function as a `torch.autograd.Function`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .operation import Operation

TENSOR = torch.Tensor
may_run_later = torch.is_grad_enabled


def stand_in(x: Any) -> np.ndarray:
    return np.empty(x.shape, str(x.dtype).removeprefix("torch."))


def _has_slope(x: Any) -> bool:
    return x.is_floating_point() or x.is_complex()


def _conjugates(tensors: Sequence[Any]) -> list[Any]:
    """PyTorch's gradient is the conjugate of ours."""
    return [x.conj() for x in tensors]


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(operation: Operation, *inputs: Any) -> tuple[Any, ...]:
        device = inputs[0].device if inputs else None
        results = operation.flat(*(x.contiguous().numpy(force=True) for x in inputs))
        return tuple(torch.as_tensor(x, device=device) for x in results)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        ctx.operation, ctx.have_slopes = inputs[0], list(map(_has_slope, output))
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])
        ctx.mark_non_differentiable(*(x for x in output if not _has_slope(x)))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        inputs, wanted = ctx.saved_tensors, ctx.needs_input_grad[1:]
        pull = ctx.operation.pulled(len(inputs), [i for i, flag in enumerate(wanted) if flag])
        given = [x for x, flag in zip(gradients, ctx.have_slopes, strict=True) if flag]
        found = iter(_conjugates(apply(pull, *inputs, *_conjugates(given))))
        return None, *(next(found) if flag else None for flag in wanted)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> tuple[Any, ...]:
        inputs = ctx.saved_tensors
        given = {i: t for i, t in enumerate(tangents) if t is not None and _has_slope(inputs[i])}
        push = ctx.operation.pushed(len(inputs), list(given))
        found = iter(apply(push, *inputs, *given.values()))
        return tuple(next(found) if flag else None for flag in ctx.have_slopes)

    @staticmethod
    def vmap(
        _: Any, in_dims: tuple[Any, ...], operation: Operation, *inputs: Any
    ) -> tuple[Any, Any]:
        results = apply(operation.batched(in_dims[1:]), *inputs)
        return results, (0,) * len(results)


def apply(operation: Operation, *inputs: Any) -> Sequence[Any]:
    return _Call.apply(operation, *inputs)
