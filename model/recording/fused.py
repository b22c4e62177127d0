"""Reading the attention inside torch's fused operations, which never hand out their weights."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from model.recording.ancestry import Ancestry, Operand
from model.recording.attention_call import (
    AttentionCall,
    arrange,
    check_size,
    earlier_scaling,
    is_triangle,
    precision_of,
    row_identities,
)
from model.recording.provenance import Join, numbers

_PADDING_MASK = 1  # the `mask_type` of [item, key]; the others broadcast as they are


def _as_heads(operand: Operand) -> Operand:
    """CUDA's flash kernel gets heads padded to a multiple of 8, and Apple's may get fewer axes."""
    tensor, made = operand.tensor, operand.provenance
    if isinstance(made, Join) and len(made.parts) == 1 and made.axis == tensor.ndim - 1:
        tensor = tensor[..., : made.parts[0][1].shape[-1]]
    return operand.viewed(tensor[(None,) * (4 - tensor.ndim)].flatten(0, -4))


def read_kernel(q: Operand, k: Operand, v: Operand, arguments: dict[str, Any]) -> AttentionCall:
    """A kernel of scaled_dot_product_attention. Each operand is [item, head, token, width]."""
    width = q.tensor.shape[-1]
    q, k, v = map(_as_heads, (q, k, v))
    batch, heads, queries, d_k = q.tensor.shape
    check_size(batch * heads, queries, k.tensor.shape[2])
    scale = width**-0.5 if arguments.get("scale") is None else arguments["scale"]
    sharing = heads // k.tensor.shape[1]
    keys, values = (each.tensor.float().repeat_interleave(sharing, 1) for each in (k, v))
    scores = q.tensor.float() @ keys.mT * scale
    if (mask := arguments.get("attn_mask", arguments.get("attn_bias"))) is not None:
        scores += mask if mask.is_floating_point() else mask.float().log()
    if arguments.get("is_causal"):
        scores.masked_fill_(torch.ones_like(scores[0, 0], dtype=torch.bool).triu(1), -torch.inf)
    weights = scores.softmax(-1).masked_fill(scores.isneginf().all(-1, keepdim=True), 0)
    of_q, of_k = earlier_scaling(q, k, scale, d_k)
    call = AttentionCall(
        weights=numbers(weights.flatten(0, 1)),
        scores=numbers(scores.flatten(0, 1)),
        precision=precision_of(weights),
        query_origin=q.ancestry,
        key_origin=k.ancestry,
        q=numbers(q.tensor.flatten(0, 1)) / of_q,
        k=numbers(keys.flatten(0, 1)) / of_k,
        v=numbers(values.flatten(0, 1)),
        scale=scale * of_q * of_k,
        met_triangle=bool(arguments.get("is_causal")) or (mask is not None and is_triangle(mask)),
    )
    value_rows = row_identities(v, queries).repeat(sharing, axis=0)
    return arrange(call, row_identities(q), value_rows, batch, v)


def read_layer(
    x: Tensor, ancestry: Ancestry, arguments: dict[str, Any], length: int
) -> AttentionCall:
    """The inference path of nn.MultiheadAttention or nn.TransformerEncoderLayer: self-attention.

    nn.TransformerEncoder may have cut each item's padding off. `length` is what it was before.
    """
    mask, mask_type, padding = arguments.get("mask"), arguments.get("mask_type"), None
    if x.is_nested:
        lengths = torch.tensor([len(item) for item in x.unbind()], device=x.device)
        length = max(length, int(lengths.max()))
        x = x.to_padded_tensor(0.0, (len(lengths), length, x.size(-1)))
        mask = padding = torch.arange(length, device=x.device) >= lengths[:, None]
        mask_type = _PADDING_MASK
    if arguments.get("norm_first"):
        norm = (arguments["norm_weight_1"], arguments["norm_bias_1"], arguments["eps"])
        x = functional.layer_norm(x, x.shape[-1:], *norm)
    heads = arguments.get("num_heads") or arguments["num_head"]
    check_size(len(x) * heads, x.shape[1], x.shape[1])
    projected = functional.linear(x, arguments["qkv_weight"], arguments["qkv_bias"]).float()
    q, k, v = projected.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    scale = q.shape[-1] ** -0.5
    scores = q @ k.mT * scale
    if mask is not None:  # this path masks wherever it finds anything but zero
        mask = mask[:, None, None] if mask_type == _PADDING_MASK else mask
        scores.masked_fill_(mask.bool(), -torch.inf)
    weights = scores.softmax(-1)
    if padding is not None:  # those rows were never computed
        scores.masked_fill_(padding[:, None, :, None], -torch.inf)
        weights.masked_fill_(padding[:, None, :, None], 0)
    return AttentionCall(
        numbers(weights),
        numbers(scores),
        precision_of(weights),
        ancestry,
        ancestry,
        q=numbers(q),
        k=numbers(k),
        v=numbers(v),
        scale=scale,
        met_triangle=mask is not None and is_triangle(mask),
    )
