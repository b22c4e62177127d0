"""Muon (Jordan et al., 2024): momentum whose update matrix is made orthogonal.

torch.optim.Muon iterates in bfloat16, which most CPUs only emulate. This one uses float32.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn


def orthogonalize(matrices: Tensor, steps: int = 5) -> Tensor:
    """Push the singular values of each matrix in [count, rows, columns] towards 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(steps):  # Newton-Schulz, with the published coefficients
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x.mT if tall else x


class Muon:
    """Updates weight matrices, those of one shape together."""

    def __init__(
        self, matrices: Iterable[nn.Parameter], decay: float, momentum: float = 0.95
    ) -> None:
        self.decay = decay
        self.momentum = momentum
        self.by_shape: defaultdict[str, list[nn.Parameter]] = defaultdict(list)
        for matrix in matrices:
            self.by_shape["x".join(map(str, matrix.shape))].append(matrix)
        self.velocity = {
            shape: group[0].new_zeros(len(group), *group[0].shape)
            for shape, group in self.by_shape.items()
        }

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for shape, group in self.by_shape.items():
            gradients = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
            velocity = self.velocity[shape].lerp_(gradients, 1 - self.momentum)
            updates = orthogonalize(gradients.lerp_(velocity, self.momentum))  # Nesterov
            size = 0.2 * max(group[0].shape) ** 0.5  # about as large as an AdamW update
            for matrix, update in zip(group, updates, strict=True):
                matrix.mul_(1 - rate * self.decay).add_(update, alpha=-rate * size)
