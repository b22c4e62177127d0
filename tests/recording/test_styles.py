"""However attention is written, the recording is that of torch's own layer, with no note."""

import contextlib

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import heedmap
from tests.helpers import close
from tests.recording import networks
from tests.recording.helpers import IDS, holds_together, outline, recorded
from tests.recording.networks import Experts, Modern, ModulePerHead, Self, Stack, unmasked
from tests.recording.styles import D_K, HEADS, SCALE, STYLES, WIDTH, Styled, join, plain, split

MODES = (contextlib.nullcontext, torch.no_grad, torch.inference_mode)
# kind, batch, queries, keys. Sizes that coincide are the ones that could be confused.
SIZES = [
    ("decoder", 2, 5, 5),
    ("encoder", HEADS, HEADS, HEADS),
    ("decoder", 1, D_K, D_K),
    ("cross", 2, 4, 4),
    ("cross", 2, 1, 6),
    ("encoder", 2, 1, 1),
]


@pytest.mark.parametrize("name", STYLES)
def test_each_style_is_read_as_torch_computes_it(name):
    module = Styled(STYLES[name]).eval()
    for number, (kind, batch, queries, keys) in enumerate(SIZES):
        x = torch.randn(batch, queries, WIDTH)
        memory = torch.randn(batch, keys, WIDTH) if kind == "cross" else x
        allowed = torch.ones(queries, keys, dtype=bool).tril(0 if kind == "decoder" else keys)
        output, weights = module.expected(x, memory, allowed)
        with MODES[number % 3]():
            with heedmap.record(module) as recording:
                watched = module(x, memory, allowed)
            assert torch.equal(watched, module(x, memory, allowed))
        close(watched.detach(), output)
        for item in range(batch):
            trace = recording.trace(item=item)
            assert (outline(trace), trace.notes) == ([(kind, 0, "Styled", HEADS)], ()), SIZES[
                number
            ]
            layer = trace.attention(kind)
            close(layer.weights, weights[item])
            assert (layer.mask == allowed.numpy()).all() and layer.bias is None
            assert layer.scale == pytest.approx(SCALE) and layer.kv_heads == HEADS
            if (name, keys) == ("einsum_keys_before_queries", 1):
                continue  # nothing tells one query from one key
            for found, made in zip("qkv", module.project(x, memory), strict=True):
                close(getattr(layer, found), split(made)[item].detach())


@pytest.mark.parametrize("name", ["plain", "kernel", "einsum_heads_third", "exp_over_sum"])
@pytest.mark.parametrize("precision", ["bfloat16", "float16", "float64", "autocast"])
def test_other_precisions_raise_no_alarm(name, precision):
    if (name, precision) == ("einsum_heads_third", "float16"):
        name = "scaled_in_place"  # -1e20 does not fit
    module, x, allowed = Styled(STYLES[name]), torch.randn(2, 9, WIDTH), torch.ones(9, 9).tril() > 0
    _, weights = module.expected(x, x, allowed)
    dtype = getattr(torch, precision.replace("autocast", "float32"))
    x = x.to(dtype)
    with torch.autocast("cpu", enabled=precision == "autocast"):
        trace = recorded(module.to(dtype), x, x, allowed).trace(item=1)
    assert trace.notes == ()
    close(trace.attention("decoder").weights, weights[1], 0.03)
    holds_together(trace.attention("decoder"), 0.02)


@pytest.mark.parametrize("name", ["plain", "minus_a_billion", "kernel", "both_sides_scaled"])
def test_each_item_has_its_own_padding(name):
    module, x = Styled(STYLES[name]), torch.randn(2, 4, WIDTH)
    real = torch.tensor([[1, 1, 1, 1], [1, 0, 0, 0]], dtype=bool)
    trace = recorded(module, x, x, real[:, None, None]).trace([list("abcd"), ["e"]], item=1)
    _, weights = module.reference(x, x, x, ~real, average_attn_weights=False)
    layer = trace.attention("encoder")
    close(layer.weights, weights[1].detach())
    assert layer.key_tokens == ["e", "<pad>", "<pad>", "<pad>"] and trace.notes == ()
    assert (layer.mask == real[1].numpy()).all()


@pytest.mark.parametrize("name", ["minus_a_billion", "kernel"])
def test_padding_on_the_left_does_not_see_the_future(name):
    x, allowed = torch.randn(1, 5, WIDTH), torch.ones(5, 5, dtype=bool).tril() & (IDS[0] != 3)
    trace = recorded(Styled(STYLES[name]), x, x, allowed).trace()
    assert trace.notes == ()
    close(trace.attention("decoder").weights[:, 0], 0.2 if name == "minus_a_billion" else 0)
    holds_together(trace.attention("decoder"))


@pytest.mark.parametrize("ids", [IDS, IDS[0]], ids=["batched", "unbatched"])
def test_a_module_for_each_head_makes_one_layer(ids):
    network = Stack([ModulePerHead(), ModulePerHead()])
    seen = []
    network.layers[1].heads[2].register_forward_hook(lambda _, __, z: seen.append(z.detach()))
    trace = recorded(network, ids).trace()
    assert outline(trace) == [("decoder", n, f"layers.{n}", HEADS) for n in range(2)]
    assert trace.notes == ()
    close(trace.attention("decoder", 1).z[2], seen[0].reshape(-1, 5, D_K)[0])


def test_scaling_q_in_place_leaves_the_rest_of_a_fused_projection_alone():
    class Fused(nn.Linear):
        def forward(self, x):
            q, k, v = super().forward(x).chunk(3, dim=-1)
            q *= SCALE
            return (split(q) @ split(k).mT).softmax(-1) @ split(v)

    module, x = Fused(WIDTH, 3 * WIDTH).requires_grad_(False), torch.randn(1, 4, WIDTH)
    trace = recorded(module, x).trace()
    q, k, _ = F.linear(x, module.weight, module.bias).chunk(3, dim=-1)
    close([trace.attentions[0].q, trace.attentions[0].k], torch.cat([split(q), split(k)]))
    assert trace.notes == ()


def test_heads_with_no_batch_axis_are_not_a_batch():
    class Unbatched(nn.Module):
        def forward(self, x):  # no projections either
            x = x.view(-1, HEADS, D_K).transpose(0, 1)
            return (x @ x.mT * SCALE).softmax(-1) @ x

    x = torch.randn(5, WIDTH)
    layer = recorded(Unbatched(), x).trace().attention("encoder")
    close(layer.z, F.scaled_dot_product_attention(*[split(x[None])] * 3)[0])


@pytest.mark.parametrize("shared", [Self, ModulePerHead])
def test_a_shared_layer_is_shown_at_each_depth(shared):
    trace = recorded(Stack([shared()] * 3), IDS).trace()
    assert outline(trace) == [("decoder", n, "layers.0", HEADS) for n in range(3)]
    assert trace.notes == ()


@pytest.mark.parametrize(
    ("rotate", "share"),
    [
        (networks.rotate_halves, "repeat"),
        (networks.rotate_pairs, "einsum"),
        (networks.rotate_complex, "broadcast"),
        (networks.rotate_pairs, "kernel"),
    ],
)
@pytest.mark.parametrize("cache", [None, "growing", "fixed"])
def test_generation_with_rotary_and_shared_keys_gives_the_whole_sequence(rotate, share, cache):
    network = Stack([Modern(rotate, share, cache) for _ in range(2)])
    with torch.no_grad(), heedmap.record(network) as recording:
        ids = network.generate(IDS[:, :2], 4, cached=bool(cache))
    trace = recording.trace(ids, item=1)
    assert outline(trace) == [("decoder", n, f"layers.{n}", HEADS) for n in range(2)]
    assert trace.notes == ()

    for layer in network.layers:
        layer.cache, layer.seen = None, 0
    with torch.no_grad():
        network(ids[:, :-1])
    q, k, v, allowed = network.layers[1].last
    last = trace.attention("decoder", 1)
    identity = torch.eye(5).expand(2, 1, 5, 5)  # as values, it makes the output the weights
    close(last.weights, F.scaled_dot_product_attention(q, k, identity, allowed, enable_gqa=True)[1])
    close(last.q, q[1])
    close(last.v, v[1].expand(HEADS, -1, -1))
    assert last.kv_heads == 1 and last.key_tokens == [str(i) for i in ids[1, :-1].tolist()]
    holds_together(last)


def test_a_cache_that_was_filled_beforehand_is_explained():
    network = Stack([Modern(cache="growing")])
    network(IDS)
    trace = recorded(network, IDS[:, :1], 5).trace()
    assert trace.attention("cross").weights.shape == (HEADS, 1, 6)
    assert len(trace.notes) == 1 and "layers.0, the keys come from a cache" in trace.notes[0]


def test_steps_are_not_joined_across_a_reordered_cache():
    network = Stack([Modern(cache="growing")])
    with heedmap.record(network) as recording:
        best = network(IDS)[:, -1].argmax(-1, keepdim=True)
        network.layers[0].past = [each.flip(0) for each in network.layers[0].past]
        network(best, 5)
    assert "were cut or reordered" in recording.trace().notes[0]


def test_a_position_bias_is_kept_apart_from_the_scores():
    bias = -torch.tensor([1, 0.5, 0.25])[:, None, None] * (torch.arange(5) - IDS[0, :, None]).abs()

    def biased(q, k, v, allowed):
        scores = (split(q) @ split(k).mT * SCALE + bias).masked_fill(~allowed, -torch.inf)
        return join(scores.softmax(-1) @ split(v))

    trace = recorded(Stack([Self(biased)]), IDS).trace()
    close(trace.attention("decoder").bias, bias.tril())
    holds_together(trace.attention("decoder"))
    assert trace.notes == ()


def test_weights_that_q_and_k_do_not_give_are_shown_alone():
    def capped(q, k, v, allowed):
        return join((3 * torch.tanh(split(q) @ split(k).mT)).softmax(-1) @ split(v))

    trace = recorded(Stack([Self(mask=unmasked), Self(capped)]), IDS).trace()
    whole, alone = trace.attentions
    assert whole.q is not None and alone.q is alone.v is alone.z is alone.scale is None
    assert len(trace.notes) == 1 and trace.notes[0].startswith("In layers.1, no Q, K and V")


@pytest.mark.parametrize("scoring", ["linear", "summed", "batched", "dot"])
@pytest.mark.parametrize("length", [3, 5])
def test_a_recurrent_decoder_gives_a_row_for_each_step(scoring, length):
    network, target = networks.Recurrent(scoring), IDS.flip(0)[:, :length]
    trace = recorded(network, IDS, target).trace(IDS, target, item=1)
    assert outline(trace) == [("cross", 0, "Recurrent", 1)]
    close(trace.attention("cross").weights[0], network(IDS, target)[1].detach())
    additive = scoring != "dot"
    assert ("qkv" in trace.hidden, len(trace.notes)) == (additive, additive)


@pytest.mark.parametrize("routing", ["einsum", "broadcast", "loop", "top two", "cosine"])
def test_a_router_or_a_classifier_is_not_attention(routing):
    network = nn.Sequential(Stack([Experts(routing), Self(), Experts(routing)]), nn.Softmax(-1))
    assert outline(recorded(network, IDS).trace()) == [("decoder", 0, "0.layers.1", HEADS)]
    with pytest.raises(heedmap.HeedmapError, match="No attention was seen in Stack"):
        recorded(Stack([Experts(routing)]), IDS).trace()


def test_projections_applied_to_each_head_after_the_split():
    class Late(nn.Module):
        def __init__(self):
            super().__init__()
            self.q, self.k, self.v = (nn.Linear(D_K, D_K) for _ in range(3))

        def forward(self, x):
            x = x.reshape(*x.shape[:2], HEADS, D_K)
            q, k, v = (project(x).flatten(2) for project in (self.q, self.k, self.v))
            return STYLES["einsum_heads_third"](q, k, v, torch.tensor(True))

    trace = recorded(Stack([Late(), Late()]), IDS).trace(item=1)
    assert outline(trace) == [("encoder", n, f"layers.{n}", HEADS) for n in range(2)]


@pytest.mark.parametrize("name", ["heads_folded_into_the_batch", "einsum_heads_third", "kernel"])
def test_a_cache_of_inputs_with_no_mask_and_cross_attention_steps_along(name):
    network, past = networks.Translator(), []
    for layer in (network.writes, network.consults):
        layer.attend = STYLES[name]
    everything = torch.ones(1, 1, dtype=bool)
    with heedmap.record(network) as recording:
        memory = network.encode(IDS)
        for ids in IDS.flip(1).split(1, dim=1):
            past.append(x := network.embed(ids))
            x = x + network.writes(x, torch.cat(past, dim=1), everything)
            network.consults(x, memory, everything)
    stepped = recording.trace(item=1)
    whole = recorded(network, IDS, IDS.flip(1)).trace(item=1)
    assert outline(stepped) == outline(whole) and stepped.notes == ()
    for one, other in zip(stepped.attentions, whole.attentions, strict=True):
        close(one.weights, other.weights)
        holds_together(one)


def test_additive_attention_over_all_queries_at_once():
    class Additive(nn.Module):
        def __init__(self):
            super().__init__()
            self.w, self.u, self.v = nn.Linear(WIDTH, 4), nn.Linear(WIDTH, 4), nn.Linear(4, 1)

        def forward(self, x, memory):
            energy = torch.tanh(self.w(x)[:, :, None] + self.u(memory)[:, None])
            self.weights = self.v(energy).squeeze(-1).softmax(-1)
            return self.weights @ memory

    module, x, memory = Additive(), torch.randn(2, 4, WIDTH), torch.randn(2, 4, WIDTH)
    for keys, kind in ((memory, "cross"), (x, "encoder")):
        layer = recorded(module, x, keys).trace(item=1).attention(kind)
        close(layer.weights, module.weights[1:].detach())


def test_pooling_by_a_learned_query_leaves_the_encoder_an_encoder():
    class Pool(nn.Linear):
        def forward(self, x):
            return (super().forward(x).softmax(dim=1) * x).sum(dim=1)

    network = nn.Sequential(Self(mask=unmasked), Pool(WIDTH, 1))
    trace = recorded(network, torch.randn(2, 4, WIDTH)).trace("a b c d")
    assert outline(trace) == [("encoder", 0, "0", HEADS), ("cross", 0, "1", 1)]
    assert trace.attention("cross").key_tokens == list("abcd")


def test_a_beginners_loops_over_the_queries_and_over_the_batch():
    def query_by_query(q, k, v, allowed):
        return torch.stack([(k[0] @ row * WIDTH**-0.5).softmax(0) @ v[0] for row in q[0]])

    def item_by_item(q, k, v, allowed):
        return torch.cat([plain(*(x[i, None] for x in (q, k, v)), allowed) for i in range(len(q))])

    x, everything = torch.randn(2, 4, WIDTH), torch.ones(4, 4, dtype=bool)
    module = Styled(query_by_query)
    layer = recorded(module, x, x, everything).trace().attention("encoder")
    close(layer.z[0], F.scaled_dot_product_attention(*module.project(x, x))[0].detach())
    module.attend = item_by_item
    trace = recorded(module, x, x, everything).trace()
    close(trace.attention("encoder").weights, module.expected(x, x, everything)[1][-1])
    assert len(trace.notes) == 1 and "last run is shown" in trace.notes[0]


@pytest.mark.parametrize("other", [0, 1])
def test_a_softmax_of_similarities_is_not_attention(other):
    class Contrastive(nn.Linear):
        def forward(self, views):
            z = super().forward(views)
            return (z[0] @ z[other].T).softmax(-1)

    with pytest.raises(heedmap.HeedmapError, match="No attention"):
        recorded(Contrastive(WIDTH, 4), torch.randn(2, 5, WIDTH)).trace()


def test_an_exercise_that_stops_at_the_weights_is_shown():
    class Weights(Styled):
        def forward(self, x):
            q, k, _ = self.project(x, x)
            return (split(q) @ split(k).mT * SCALE).softmax(-1)

    module, x = Weights(plain), torch.randn(2, 4, WIDTH)
    close(recorded(module, x).trace(item=1).attention("encoder").weights, module(x)[1].detach())


@pytest.mark.parametrize("tied", [False, True])
def test_the_three_kinds_are_told_apart_on_the_very_same_ids(tied):
    network = networks.Translator(tied)
    trace = recorded(network, IDS, IDS).trace("a b c d e", "v w x y z")
    assert [a.kind for a in trace.attentions] == ["encoder", "decoder", "cross"]
    labels = [(a.query_tokens[0], a.key_tokens[0]) for a in trace.attentions]
    assert labels == [("a", "a"), ("v", "v"), ("v", "a")] and trace.notes == ()
    assert (trace.request.text, trace.output) == ("a b c d e", "v w x y z")


def test_a_decoding_loop_keeps_the_encoder_and_the_last_step():
    network = networks.Translator()
    with heedmap.record(network) as recording:
        memory = network.encode(IDS)
        for length in range(1, 4):
            network.decode(IDS[:, :length], memory)
    whole = recorded(network, IDS, IDS[:, :3]).trace()
    for stepped, layer in zip(recording.trace().attentions, whole.attentions, strict=True):
        assert (stepped.kind, stepped.layer) == (layer.kind, 0)
        close(stepped.weights, layer.weights)


def test_layers_of_another_length_are_left_out_and_can_be_chosen():
    class Halving(nn.Module):
        def forward(self, x):
            return x[:, ::2]

    network = nn.Sequential(Self(mask=unmasked), Halving(), Self(mask=unmasked))
    recording = recorded(network, torch.randn(1, 6, WIDTH))
    assert outline(recording.trace()) == [("encoder", 0, "0", HEADS)]
    assert outline(recording.trace("a b c")) == [("encoder", 1, "2", HEADS)]
    assert "The attention in 2 is left out" in recording.trace().notes[0]
