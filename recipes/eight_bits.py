"""Training with 8-bit matrix products, which a recent x86 processor does nearly 4 times as fast.

The weights and their gradients stay in float32.
"""

from typing import Any

import torch
from torch import Tensor, nn

from model.transformer import Transformer


def _in_eight_bits(x: Tensor, dim: int | tuple[int, int]) -> tuple[Tensor, Tensor]:
    """x ≈ whole numbers * scale, with one scale along `dim`."""
    scale = x.abs().amax(dim, keepdim=True).clamp(min=1e-20) / 127
    return (x * (1 / scale)).round().to(torch.int8), scale


class Product(torch.autograd.Function):
    """x [token, in] @ weight [out, in].T"""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        x, x_scale = _in_eight_bits(x, 1)
        weight, weight_scale = _in_eight_bits(weight, (0, 1))
        context.save_for_backward(x, x_scale, weight, weight_scale)
        return torch._int_mm(x, weight.T) * (x_scale * weight_scale)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        x, x_scale, weight, weight_scale = context.saved_tensors
        gradient, scale = _in_eight_bits(gradients[0], 1)
        for_x = torch._int_mm(gradient, weight) * (scale * weight_scale)
        # This product sums over tokens, so their scales must go inside it.
        both = scale * x_scale
        rescaled = (x * (both / both.max())).round().to(torch.int8)
        return for_x, torch._int_mm(gradient.T, rescaled) * both.max()


class EightBitLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return super().forward(input)
        x = input.flatten(0, 1).float()
        y: Tensor = Product.apply(x, self.weight)  # type: ignore[no-untyped-call]
        y = y.view(*input.shape[:2], -1)
        return y if self.bias is None else y + self.bias


def _compile_for_training(layer: nn.Module) -> None:
    """Compiled, the rounding is fused with its neighbours. Decoding stays as it was."""
    plain, compiled = layer.forward, torch.compile(layer.forward, dynamic=True)
    layer.forward = lambda *inputs: (compiled if layer.training else plain)(*inputs)


def speed_up(network: Transformer) -> None:
    """Without VNNI instructions an 8-bit product is 60 times slower, so float32 stays."""
    if torch.cpu.get_capabilities().get("avx512_vnni"):
        for module in network.modules():
            if isinstance(module, nn.Linear):
                module.__class__ = EightBitLinear
    for layer in (*network.encoder, *network.decoder):
        _compile_for_training(layer)
