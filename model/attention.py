"""Scaled dot-product attention: equation 1 of "Attention Is All You Need".

Every attention weight that Heedmap shows, for any model, is computed here.
"""

import torch
from torch import Tensor

from model.probe import Probe, Site


def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    scale: float,
    probe: Probe,
    site: Site,
    bias: Tensor | None = None,
) -> Tensor:
    """Return softmax(q kᵀ · scale) v, for all heads at once.

    q is [batch, head, query, d_k]; k and v are [batch, head, key, d_k]. The mask broadcasts
    to [batch, head, query, key] and is True where a query may look; None allows everything.
    The paper has no bias; T5 uses one to tell attention about positions.
    """
    scale = probe.edit_scale(scale)
    scores = q @ k.mT * scale  # [batch, head, query, key]
    if bias is not None:
        scores = scores + bias
        probe.record(site, bias=bias)

    mask = probe.edit_mask(site, mask, scores)
    if mask is None:
        weights = scores.softmax(dim=-1)
    else:
        # exp(-inf) is exactly 0, so nothing leaks through the mask however large a score is.
        weights = torch.where(mask, scores, -torch.inf).softmax(dim=-1)
        if not mask.any(dim=-1).all():
            weights = torch.where(mask, weights, 0.0)  # a query with no key left gave 0/0

    z = probe.edit_heads(site, weights @ v)  # [batch, head, query, d_k]
    probe.record(site, q=q, k=k, v=v, mask=mask, weights=weights, z=z)
    probe.record_scale(site, scale)
    return z
