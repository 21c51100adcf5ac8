"""Layers of neural networks. Images are indexed by batch, row, column and channel."""

import numpy as np

from .registry import kernel


@kernel(lambda r: (r.normal(size=(8, 40, 40, 32)), r.normal(size=(3, 3, 32, 32)), r.random(32)))
def conv2d_shifts(x, weights, bias):
    size = len(weights)
    rows, columns = x.shape[1] - size + 1, x.shape[2] - size + 1
    out = np.zeros((len(x), rows, columns, len(bias)), x.dtype)
    for i in range(size):
        for j in range(size):
            out += x[:, i : i + rows, j : j + columns, :] @ weights[i, j]
    return np.maximum(out + bias, 0)


@kernel(lambda r: (r.normal(size=(8, 28, 28, 3)), r.normal(size=(5, 5, 3, 16))))
def conv2d_windows(x, weights):
    size = len(weights)
    rows, columns = x.shape[1] - size + 1, x.shape[2] - size + 1
    out = np.empty((len(x), rows, columns, weights.shape[3]), x.dtype)
    for i in range(rows):
        for j in range(columns):
            window = x[:, i : i + size, j : j + size, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * weights, axis=(1, 2, 3))
    return out


@kernel(lambda r: (r.normal(size=(8, 56, 56, 48)), r.normal(size=(3, 3, 48))))
def depthwise(x, weights):
    _, rows, columns, _ = x.shape
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    out = np.zeros_like(x)
    for i in range(3):
        for j in range(3):
            out += padded[:, i : i + rows, j : j + columns] * weights[i, j]
    return out


@kernel(lambda r: (r.normal(size=(32, 64, 64, 32)),))
def max_pool(x):
    batch, rows, columns, channels = x.shape
    out = np.empty((batch, rows // 2, columns // 2, channels), x.dtype)
    for i in range(rows // 2):
        for j in range(columns // 2):
            out[:, i, j, :] = np.max(x[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2, :], axis=(1, 2))
    return out


@kernel(lambda r: tuple(r.normal(size=(3, 2, 8, 256, 32))))
def attention(q, k, v):
    length, width = q.shape[-2:]
    scores = q @ k.swapaxes(-1, -2) / width**0.5
    scores = np.where(np.tril(np.ones((length, length), bool)), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)) @ v
