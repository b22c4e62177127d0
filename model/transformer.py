"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al., 2017).

Read it from top to bottom: positions, the two kinds of sublayer, the layers built from them,
and the whole model. Section numbers are the paper's. The `probe` lines hand tensors to
whoever is watching, and change nothing unless an experiment asks them to.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor, nn

from model.architecture import Architecture
from model.attention import attend
from model.probe import NO_PROBE, Probe, Site
from model.tokenizer import PAD

# Keys and values from earlier decoding steps, each [batch, head, key, d_k]. One per run.
KVCache = dict[Site, tuple[Tensor, Tensor]]


@lru_cache(maxsize=256)
def sinusoids(start: int, length: int, width: int) -> Tensor:
    """Positional encodings (3.5), [length, width]: sines in even columns, cosines in odd."""
    positions = torch.arange(start, start + length, dtype=torch.float32)
    frequencies = 10000.0 ** (-torch.arange(0, width, 2, dtype=torch.float32) / width)
    angles = positions[:, None] * frequencies  # [length, width / 2]
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def causal_mask(start: int, length: int, device: torch.device) -> Tensor:
    """[1, 1, query, key]: the query at position i may look at positions 0 to i (3.2.3)."""
    everything = torch.ones(1, 1, length, start + length, dtype=torch.bool, device=device)
    return everything.tril(start)


def padding_mask(ids: Tensor) -> Tensor | None:
    """[batch, 1, 1, key], True at real tokens; None when there is no padding to hide."""
    real = ids != PAD
    return None if real.all() else real[:, None, None, :]


class MultiHeadAttention(nn.Module):
    """Project to Q, K and V, attend in every head, concatenate, project back (3.2.2)."""

    def __init__(self, size: Architecture, site: Site) -> None:
        super().__init__()
        self.site = site
        self.heads = size.heads
        # Each matrix holds all heads side by side. As in the paper, there are no biases.
        self.w_q = nn.Linear(size.d_model, size.d_model, bias=False)
        self.w_k = nn.Linear(size.d_model, size.d_model, bias=False)
        self.w_v = nn.Linear(size.d_model, size.d_model, bias=False)
        self.w_o = nn.Linear(size.d_model, size.d_model, bias=False)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None,
        probe: Probe,
        memory: Tensor | None = None,
        cache: KVCache | None = None,
    ) -> Tensor:
        """Queries come from x. Keys and values come from `memory` if given, else from x."""
        q = self.split_heads(self.w_q(x))
        k, v = self.keys_and_values(x, memory, cache)
        z = attend(q, k, v, mask, probe, self.site)
        concatenated = z.transpose(1, 2).flatten(2)  # [batch, query, d_model]
        return self.w_o(concatenated)

    def keys_and_values(
        self, x: Tensor, memory: Tensor | None, cache: KVCache | None
    ) -> tuple[Tensor, Tensor]:
        earlier = None if cache is None else cache.get(self.site)
        if memory is not None and earlier is not None:
            return earlier  # the encoder's output is the same at every step
        origin = x if memory is None else memory
        k, v = self.split_heads(self.w_k(origin)), self.split_heads(self.w_v(origin))
        if earlier is not None:
            k, v = torch.cat([earlier[0], k], dim=2), torch.cat([earlier[1], v], dim=2)
        if cache is not None:
            cache[self.site] = k.contiguous(), v.contiguous()  # else each step would copy them
        return k, v

    def split_heads(self, x: Tensor) -> Tensor:
        # [batch, token, d_model] -> [batch, head, token, d_k]
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


class FeedForward(nn.Module):
    """max(0, x W1 + b1) W2 + b2, applied to each token on its own (3.3)."""

    def __init__(self, size: Architecture, site: Site) -> None:
        super().__init__()
        self.site = site
        self.w_1 = nn.Linear(size.d_model, size.d_ff)
        self.w_2 = nn.Linear(size.d_ff, size.d_model)

    def forward(self, x: Tensor, probe: Probe) -> Tensor:
        hidden = self.w_1(x).relu()  # [batch, token, d_ff]
        probe.record(self.site, hidden=hidden)
        return self.w_2(hidden)


class AddAndNorm(nn.Module):
    """LayerNorm(x + sublayer(x)), which closes every sublayer (3.1)."""

    def __init__(self, size: Architecture, site: Site, dropout: float) -> None:
        super().__init__()
        self.site = site
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(size.d_model)

    def forward(self, x: Tensor, update: Tensor, probe: Probe) -> Tensor:
        added = x + (self.dropout(update) if self.training else update)
        output = self.norm(added)
        probe.record(self.site, input=x, update=update, added=added, output=output)
        return output


class EncoderLayer(nn.Module):
    """Self-attention, then feed-forward."""

    def __init__(self, size: Architecture, layer: int, dropout: float) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(size, ("encoder", layer))
        self.after_self_attention = AddAndNorm(size, ("encoder", layer), dropout)
        self.feed_forward = FeedForward(size, ("encoder.feed_forward", layer))
        self.after_feed_forward = AddAndNorm(size, ("encoder.feed_forward", layer), dropout)

    def forward(self, x: Tensor, mask: Tensor | None, probe: Probe) -> Tensor:
        x = self.after_self_attention(x, self.self_attention(x, mask, probe), probe)
        x = self.after_feed_forward(x, self.feed_forward(x, probe), probe)
        return x


class DecoderLayer(nn.Module):
    """Masked self-attention, cross-attention to the encoder's output, then feed-forward."""

    def __init__(self, size: Architecture, layer: int, dropout: float) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(size, ("decoder", layer))
        self.after_self_attention = AddAndNorm(size, ("decoder", layer), dropout)
        self.cross_attention = MultiHeadAttention(size, ("cross", layer))
        self.after_cross_attention = AddAndNorm(size, ("cross", layer), dropout)
        self.feed_forward = FeedForward(size, ("decoder.feed_forward", layer))
        self.after_feed_forward = AddAndNorm(size, ("decoder.feed_forward", layer), dropout)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None,
        memory: Tensor,
        memory_mask: Tensor | None,
        probe: Probe,
        cache: KVCache | None,
    ) -> Tensor:
        update = self.self_attention(x, mask, probe, cache=cache)
        x = self.after_self_attention(x, update, probe)
        update = self.cross_attention(x, memory_mask, probe, memory=memory, cache=cache)
        x = self.after_cross_attention(x, update, probe)
        x = self.after_feed_forward(x, self.feed_forward(x, probe), probe)
        return x


class Transformer(nn.Module):
    """The whole model. One table embeds both languages and scores the output (3.4)."""

    def __init__(self, size: Architecture, dropout: float = 0.0) -> None:
        super().__init__()
        self.size = size
        self.dropout = nn.Dropout(dropout)  # in training only (5.4)
        self.embedding = nn.Parameter(torch.empty(size.vocab_size, size.d_model))
        self.encoder = nn.ModuleList(EncoderLayer(size, i, dropout) for i in range(size.layers))
        self.decoder = nn.ModuleList(DecoderLayer(size, i, dropout) for i in range(size.layers))
        # Times √d_model in `embed`, this starts the embeddings about as large as the sinusoids.
        nn.init.normal_(self.embedding, std=0.7 * size.d_model**-0.5)

    def forward(self, source: Tensor, target: Tensor, probe: Probe = NO_PROBE) -> Tensor:
        """Ids [batch, token] -> logits [batch, token, vocab] for what follows each target token."""
        mask = padding_mask(source)
        memory = self.encode(source, mask, probe)
        return self.decode(target, memory, mask, probe)

    def embed(self, ids: Tensor, start: int, probe: Probe, site: Site) -> Tensor:
        """Token ids [batch, token], the first at position `start` -> [batch, token, d_model]."""
        embeddings = nn.functional.embedding(ids, self.embedding) * math.sqrt(self.size.d_model)
        positions = sinusoids(start, ids.shape[1], self.size.d_model).to(embeddings)[None]
        if not self.size.positions:
            positions = torch.zeros_like(positions)
        positions = probe.edit(site, "positions", positions)
        x = embeddings + positions
        probe.record(site, embeddings=embeddings, positions=positions)
        return self.dropout(x) if self.training else x

    def encode(self, source: Tensor, mask: Tensor | None = None, probe: Probe = NO_PROBE) -> Tensor:
        """Source ids -> memory [batch, token, d_model]. The mask hides a batch's padding."""
        x = self.embed(source, 0, probe, ("encoder.input", 0))
        for layer in self.encoder:
            x = layer(x, mask, probe)
        return x

    def decode(
        self,
        target: Tensor,
        memory: Tensor,
        memory_mask: Tensor | None = None,
        probe: Probe = NO_PROBE,
        cache: KVCache | None = None,
    ) -> Tensor:
        """Target ids -> logits [batch, token, vocab] for the token that follows each.

        With a cache, pass only the new tokens: the earlier ones' keys and values are in it.
        """
        start = cache["decoder", 0][0].shape[2] if cache else 0
        length = target.shape[1]
        x = self.embed(target, start, probe, ("decoder.input", 0))
        # A single new token may look at everything before it, so it needs no mask.
        mask = causal_mask(start, length, x.device) if length > 1 else None
        for layer in self.decoder:
            x = layer(x, mask, memory, memory_mask, probe, cache)
        return x @ self.embedding.T
