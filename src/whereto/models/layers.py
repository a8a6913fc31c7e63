"""Layers that run on Keras to learn and on NumPy to predict.

`keras.ops` mirrors NumPy, so each network is written once, and a stored one answers without importing TensorFlow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import njit

Tensor = Any
_LARGE_KERNEL = 10_000


@njit(cache=True, nogil=True, fastmath=True)
def _row_times(row: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    product = np.zeros(kernel.shape[1])
    for i in range(len(row)):
        value = row[i]
        if value != 0:
            for j in range(len(product)):
                product[j] += value * kernel[i, j]
    return product


def _matmul(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    # One row's time goes on fetching the kernel, of which BLAS would also fetch what a ReLU has switched off.
    if len(x) == 1 and kernel.size > _LARGE_KERNEL:
        return _row_times(x[0].astype(np.float64), kernel)[None]
    return x @ kernel


def _softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


#: What the networks use of `keras.ops`. For one trip, NumPy's methods take half the time of its functions.
NUMPY_OPS = SimpleNamespace(
    **{name: getattr(np, name) for name in ("concatenate", "cos", "log1p", "sin", "tanh")},
    matmul=_matmul,
    relu=lambda x: np.maximum(x, 0.0),
    reshape=np.ndarray.reshape,
    softmax=_softmax,
    sum=np.add.reduce,
    take=np.ndarray.take,
)


@dataclass(frozen=True)
class Layers:
    ops: Any
    #: Gives the weight of a name and shape. The number is the spread of its starting values.
    weight: Callable[[str, tuple[int, ...], float], Tensor]
    dropout: Callable[[Tensor], Tensor] = lambda x: x

    def dense(self, name: str, x: Tensor, units: int, gain: float = 1.0) -> Tensor:
        inputs = x.shape[-1]
        kernel = self.weight(f"{name}_kernel", (inputs, units), gain / inputs**0.5)
        return self.ops.matmul(x, kernel) + self.weight(f"{name}_bias", (units,), 0.0)

    def embed(self, name: str, codes: Tensor, count: int, width: int) -> Tensor:
        return self.ops.take(self.weight(f"{name}_embedding", (count, width), 0.05), codes, axis=0)

    def blend(self, name: str, rows: Tensor, shares: Tensor, count: int, width: int) -> Tensor:
        """Learned vectors mixed along the last axis of `rows`, and the mixtures laid side by side."""
        vectors = self.ops.take(self.weight(name, (count, width), 0.2), rows, axis=0)
        return self.ops.reshape(self.ops.sum(vectors * shares[..., None], axis=-2), (-1, rows.shape[1] * width))

    def sigmoid(self, x: Tensor) -> Tensor:
        return 0.5 + 0.5 * self.ops.tanh(0.5 * x)

    def normalise(self, x: Tensor) -> Tensor:
        return x * (self.ops.sum(x * x, axis=-1, keepdims=True) / x.shape[-1] + 1e-5) ** -0.5

    def waves(self, km: Tensor, frequencies: Tensor) -> Tensor:
        """Position at many scales at once, as smooth functions that hold where few trips have been."""
        phases = self.ops.matmul(km, frequencies)
        return self.ops.concatenate([self.ops.sin(phases), self.ops.cos(phases)], axis=-1)
