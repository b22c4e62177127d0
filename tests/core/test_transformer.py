"""Our layers against torch's own, carrying the same weights."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from model.architecture import Architecture
from model.attention import attend
from model.tokenizer import pad
from model.trace.probes import Recorder
from model.transformer import Transformer, padding_mask, sinusoids
from tests.helpers import close


def copy_attention(ours, theirs):
    theirs.in_proj_weight.copy_(torch.cat([ours.w_q.weight, ours.w_k.weight, ours.w_v.weight]))
    theirs.out_proj.weight.copy_(ours.w_o.weight)
    theirs.in_proj_bias.zero_()
    theirs.out_proj.bias.zero_()


def torch_layer(ours, size):
    decodes = hasattr(ours, "cross_attention")
    kind = nn.TransformerDecoderLayer if decodes else nn.TransformerEncoderLayer
    theirs = kind(size.d_model, size.heads, size.d_ff, dropout=0.0, batch_first=True)
    copy_attention(ours.self_attention, theirs.self_attn)
    norms = [ours.after_self_attention, ours.after_feed_forward]
    if decodes:
        copy_attention(ours.cross_attention, theirs.multihead_attn)
        norms.insert(1, ours.after_cross_attention)
    for number, norm in enumerate(norms, 1):
        getattr(theirs, f"norm{number}").load_state_dict(norm.norm.state_dict())
    theirs.linear1.load_state_dict(ours.feed_forward.w_1.state_dict())
    theirs.linear2.load_state_dict(ours.feed_forward.w_2.state_dict())
    return theirs


def paper_positions(length, width):
    waves = [
        [
            (math.cos if i % 2 else math.sin)(p / 10000 ** ((i - i % 2) / width))
            for i in range(width)
        ]
        for p in range(length)
    ]
    return torch.tensor(waves)


@torch.no_grad()
def test_the_shipped_model_equals_torchs_layers_on_a_padded_batch(model):
    network = model._backend.network
    size = network.size
    source, target = pad([[300, 900, 1500, 3], [700, 3]]), pad([[2, 400, 800], [2, 1200, 350]])

    def embed(ids):
        return network.embedding[ids] * size.d_model**0.5 + paper_positions(
            ids.shape[1], size.d_model
        )

    memory, y = embed(source), embed(target)
    for layer in network.encoder:
        memory = torch_layer(layer, size)(memory, src_key_padding_mask=source == 0)
    causal = nn.Transformer.generate_square_subsequent_mask(3)
    for layer in network.decoder:
        y = torch_layer(layer, size)(y, memory, causal, memory_key_padding_mask=source == 0)

    mask = padding_mask(source)
    close(network.decode(target, network.encode(source, mask), mask), y @ network.embedding.T, 1e-4)


@torch.no_grad()
@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
def test_traced_weights_equal_torchs_multihead_attention(model, trace, kind):
    network, ours = model._backend.network, trace.attention(kind, 1)
    layer = (network.encoder if kind == "encoder" else network.decoder)[1]
    theirs = nn.MultiheadAttention(network.size.d_model, network.size.heads)
    copy_attention(layer.cross_attention if kind == "cross" else layer.self_attention, theirs)
    x = torch.tensor(ours.add_and_norm.input)
    keys = (
        torch.tensor(trace.feed_forward("encoder", 2).add_and_norm.output) if kind == "cross" else x
    )
    mask = nn.Transformer.generate_square_subsequent_mask(len(x)) if kind == "decoder" else None
    output, weights = theirs(x, keys, keys, attn_mask=mask, average_attn_weights=False)
    close(ours.weights, weights)
    close(ours.output, output, 1e-4)


def test_sinusoids_follow_the_papers_formula():
    close(sinusoids(3, 40, 16), paper_positions(43, 16)[3:])


def test_the_parameter_count_is_torchs():
    size = Architecture(50, 2, 16, 4, 24)
    assert size.parameters == sum(p.numel() for p in Transformer(size).parameters())


@given(st.integers(0, 10**6), st.sampled_from([1.0, 1e3, 1e12]))
def test_masks_are_exact_however_large_the_scores(seed, size):
    generator = torch.Generator().manual_seed(seed)
    q, k, v = torch.randn(3, 1, 2, 4, 8, generator=generator)
    mask = torch.rand(1, 1, 4, 4, generator=generator) < 0.5
    recorder = Recorder()
    z = attend(q * size, k * size, v, mask, recorder, ("encoder", 0))
    (weights,) = recorder.parts(("encoder", 0), "weights")
    assert z.isfinite().all()
    assert not weights.masked_select(~mask).any()
    close(weights.sum(-1), mask.any(-1).expand(1, 2, 4).float())
