"""Scaled dot-product attention: equation 1 of "Attention Is All You Need"."""

import torch
from torch import Tensor

from model.probe import Probe, Site


def attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float, probe: Probe, site: Site
) -> Tensor:
    """Return softmax(q kᵀ · scale) v, for all heads at once.

    q is [batch, head, query, d_k]; k and v are [batch, head, key, d_k]. The mask broadcasts
    to [batch, head, query, key] and is True where a query may look; None allows everything.
    """
    scores = q @ k.transpose(-2, -1) * scale  # [batch, head, query, key]
    if mask is None:
        weights = scores.softmax(dim=-1)
    else:
        # exp(-inf) is exactly 0, so nothing leaks through the mask however large a score is.
        weights = torch.where(mask, scores, -torch.inf).softmax(dim=-1)
        if not mask.any(dim=-1).all():
            weights = torch.where(mask, weights, 0.0)  # a query with no key left is 0/0
        probe.record(site, mask=mask)
    z = weights @ v  # [batch, head, query, d_k]
    probe.record(site, q=q, k=k, v=v, scores=scores, weights=weights, z=z)
    return z
