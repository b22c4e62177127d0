"""Scaled dot-product attention: equation 1 of "Attention Is All You Need".

    Attention(Q, K, V) = softmax(Q Kᵀ / √d_k) V

Skip the lines that mention `probe` on a first reading: they change nothing.
"""

import math

import torch
from torch import Tensor

from model.probe import Probe, Site


def attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, probe: Probe, site: Site
) -> Tensor:
    """Equation 1, for all heads at once.

    q is [batch, head, query, d_k]; k and v are [batch, head, key, d_k]. The mask broadcasts
    to [batch, head, query, key] and is True where a query may look; None allows everything.
    """
    d_k = q.shape[-1]
    scale = 1 / math.sqrt(d_k)
    scale = probe.edit(site, "scale", scale)

    scores = q @ k.mT * scale  # [batch, head, query, key]
    scores = probe.edit(site, "scores", scores)
    mask = probe.edit(site, "mask", mask)

    weights = masked_softmax(scores, mask)  # each query's row sums to 1
    z = weights @ v  # [batch, head, query, d_k]
    z = probe.edit(site, "z", z)
    probe.record(site, q=q, k=k, v=v, scale=scale, mask=mask, weights=weights, z=z)
    return z


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """exp(-∞) is exactly 0, so nothing leaks through the mask however large a score is."""
    if mask is None:
        return scores.softmax(dim=-1)
    weights = torch.where(mask, scores, -torch.inf).softmax(dim=-1)
    return torch.where(mask, weights, 0.0)  # a query with no key left gave 0/0
