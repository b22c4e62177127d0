"""x Wᵀ + b, as in torch, with a quicker path for the single token of a decoding step."""

import numpy as np
import torch
from torch import Tensor, nn


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if x.numel() != x.shape[-1] or not x.is_cpu or torch.is_grad_enabled() or weight.requires_grad:
        return nn.functional.linear(x, weight, bias)
    # Decoding is mostly this product, and on some CPUs torch takes twice as long as NumPy.
    product = torch.from_numpy(np.vecdot(weight.numpy(), x.numpy()[..., None, :]))
    return product if bias is None else product.add_(bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
