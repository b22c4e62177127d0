"""One layer of attention, written in the many ways that course code writes it.

Each style takes projections q, k and v as [batch, token, WIDTH], and `allowed` as [query, key].
`Styled` gives it the parameters of an nn.MultiheadAttention, which is then its reference.
"""

import math

import torch
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS, D_K = 24, 3, 8
SCALE = D_K**-0.5
STYLES = {}


def style(function):
    STYLES[function.__name__] = function
    return function


def split(x):
    return x.view(*x.shape[:2], HEADS, D_K).transpose(1, 2)


def join(z):
    return z.transpose(1, 2).flatten(2)


def additive(allowed, value=-torch.inf):
    return torch.zeros(allowed.shape).masked_fill(~allowed, value)


def masked_scores(q, k, allowed):
    return (split(q) @ split(k).mT * SCALE).masked_fill(~allowed, -torch.inf)


@style
def plain(q, k, v, allowed):
    return join(F.softmax(masked_scores(q, k, allowed), dim=-1) @ split(v))


@style
def minus_a_billion(q, k, v, allowed):
    scores = torch.matmul(split(q), split(k).transpose(-2, -1)) / math.sqrt(D_K)
    return join(torch.matmul(scores.masked_fill(allowed == 0, -1e9).softmax(dim=-1), split(v)))


@style
def kernel(q, k, v, allowed):
    return join(F.scaled_dot_product_attention(split(q), split(k), split(v), attn_mask=allowed))


@style
def kernel_of_three_axes(q, k, v, allowed):
    folded = [split(x).flatten(0, 1) for x in (q, k, v)]
    z = F.scaled_dot_product_attention(*folded, attn_mask=additive(allowed).to(q.dtype))
    return join(z.unflatten(0, (-1, HEADS)))


@style
def kernel_with_its_own_scaling(q, k, v, allowed):
    z = F.scaled_dot_product_attention(split(q) * SCALE, split(k), split(v), allowed, scale=1.0)
    return join(z)


@style
def einsum_heads_third(q, k, v, allowed):
    q, k, v = (x.unflatten(2, (HEADS, D_K)) for x in (q, k, v))
    energy = torch.einsum("nqhd,nkhd->nhqk", q, k).masked_fill(~allowed, -1e20)
    return torch.einsum("nhql,nlhd->nqhd", torch.softmax(energy / D_K**0.5, dim=3), v).flatten(2)


@style
def einsum_sequence_first(q, k, v, allowed):
    q, k, v = (x.transpose(0, 1).unflatten(2, (HEADS, D_K)) for x in (q, k, v))
    scores = torch.einsum("ibhd,jbhd->ijbh", q, k)
    scores *= SCALE
    weights = scores.masked_fill(~allowed[:, :, None, None], -torch.inf).softmax(dim=1)
    return torch.einsum("ijbh,jbhd->bihd", weights, v).flatten(2)


@style
def einsum_keys_before_queries(q, k, v, allowed):
    scores = torch.einsum("bhkd,bhqd->hbkq", split(k), split(q)) * SCALE
    weights = (scores + additive(allowed).T).softmax(dim=2).to(v.dtype)
    return torch.einsum("bhkd,hbkq->bqhd", split(v), weights).flatten(2)


@style
def heads_folded_into_the_batch(q, k, v, allowed):
    q, k, v = (split(x).reshape(-1, x.shape[1], D_K) for x in (q, k, v))
    scores = torch.bmm(q / torch.sqrt(torch.tensor(float(D_K))), k.transpose(1, 2))
    scores.masked_fill_(~allowed, -1e6)
    return join(torch.bmm(scores.softmax(2), v).unflatten(0, (-1, HEADS)))


@style
def batch_folded_into_the_heads(q, k, v, allowed):
    q, k, v = (torch.cat(x.chunk(HEADS, dim=2), dim=0) for x in (q, k, v))
    scores = torch.baddbmm(additive(allowed).to(q.dtype), q, k.mT, alpha=SCALE)
    return torch.cat(torch.bmm(scores.softmax(-1), v).chunk(HEADS, dim=0), dim=2)


@style
def a_loop_over_heads(q, k, v, allowed):
    heads = zip(*(x.split(D_K, dim=-1) for x in (q, k, v)), strict=True)
    scores = [((a @ b.mT * SCALE).masked_fill(~allowed, -torch.inf), c) for a, b, c in heads]
    return torch.cat([each.softmax(-1) @ c for each, c in scores], dim=-1)


@style
def one_softmax_mixed_head_by_head(q, k, v, allowed):
    weights = masked_scores(q, k, allowed).softmax(-1)
    return torch.cat([weights[:, h] @ split(v)[:, h] for h in range(HEADS)], dim=-1)


@style
def both_sides_scaled(q, k, v, allowed):
    scores = (split(q) * D_K**-0.25) @ (split(k) * D_K**-0.25).mT
    scores = additive(allowed, -1e4).expand_as(scores) + scores
    return join(scores.float().softmax(-1).to(v.dtype) @ split(v))


@style
def scaled_in_place(q, k, v, allowed):
    q *= SCALE
    scores = torch.where(allowed, split(q) @ split(k).mT, torch.finfo(q.dtype).min)
    return join(scores.softmax(-1) @ split(v))


@style
def exp_over_sum(q, k, v, allowed):
    scores = masked_scores(q, k, allowed)
    powers = torch.exp(scores - scores.max(dim=-1, keepdim=True).values)
    return join(powers / powers.sum(dim=-1, keepdim=True) @ split(v))


@style
def exp_times_mask_divided_last(q, k, v, allowed):
    powers = (split(q) @ split(k).mT * SCALE).exp() * allowed
    return join(powers @ split(v) / powers.sum(-1, keepdim=True))


@style
def exp_of_log_softmax(q, k, v, allowed):
    return join(masked_scores(q, k, allowed).log_softmax(-1).exp() @ split(v))


@style
def masked_afterwards_and_renormalised(q, k, v, allowed):
    weights = (split(q) @ split(k).mT * SCALE).softmax(-1) * allowed
    return join(weights / weights.sum(-1, keepdim=True) @ split(v))


@style
def mixed_by_broadcasting(q, k, v, allowed):
    weights = masked_scores(q, k, allowed).softmax(-1)
    return join((weights[..., None] * split(v)[:, :, None]).sum(dim=3))


@style
def values_on_the_left(q, k, v, allowed):
    return join((split(v).mT @ masked_scores(q, k, allowed).softmax(-1).mT).mT)


class Styled(nn.Module):
    def __init__(self, attend):
        super().__init__()
        self.attend = attend
        self.reference = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        nn.init.normal_(self.reference.in_proj_bias)

    def project(self, x, memory):
        matrices, biases = self.reference.in_proj_weight, self.reference.in_proj_bias
        return map(F.linear, (x, memory, memory), matrices.chunk(3), biases.chunk(3))

    def forward(self, x, memory, allowed):
        return self.reference.out_proj(self.attend(*self.project(x, memory), allowed))

    def expected(self, x, memory, allowed):
        """The output, and the weights as [batch, head, query, key]."""
        with torch.no_grad():
            return self.reference(x, memory, memory, attn_mask=~allowed, average_attn_weights=False)
