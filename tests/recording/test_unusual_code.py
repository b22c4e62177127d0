"""Right code that is easy to draw wrongly: shared caches, patches, other kernels, generation."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
import transformers as hf
from torch import nn
from torch.nn import functional as F
from torch.nn.attention.bias import causal_lower_right
from torch.utils._python_dispatch import TorchDispatchMode

import heedmap
from tests.helpers import close
from tests.recording.coursework import Vision
from tests.recording.helpers import IDS, holds_together, outline, recorded
from tests.recording.networks import Modern, Self, Stack, Translator
from tests.recording.styles import D_K, HEADS, WIDTH, join, split
from viz import bundle

KERNELS = torch.library.Library("simulated", "DEF")
KERNELS.define("_scaled_dot_product_kernel(Tensor q, Tensor k, Tensor v, float scale) -> Tensor")
KERNELS.impl(
    "_scaled_dot_product_kernel", lambda q, k, v, scale: (q @ k.mT * scale).softmax(-1) @ v, "CPU"
)


def test_one_cache_tensor_for_all_layers():
    network, room = Stack([Modern(cache="fixed") for _ in range(2)]), torch.zeros(2, 2, 2, 1, 9, 8)
    for layer, part in zip(network.layers, room, strict=True):
        layer.room = part
    with torch.no_grad(), heedmap.record(network) as recording:
        ids = network.generate(IDS[:, :4], 4, cached=True)
    for layer in network.layers:
        layer.cache, layer.seen = None, 0
    stepped, whole = recording.trace(), recorded(network, ids[:, :-1]).trace()
    assert outline(stepped) == outline(whole) and stepped.notes == ()
    close(stepped.attention("decoder", 1).weights, whole.attention("decoder", 1).weights)


def test_patches_cut_by_reshaping_after_a_batch_norm():
    trace = recorded(Vision().eval(), torch.randn(2, 3, 8, 8)).trace(item=1)
    assert outline(trace) == [("encoder", 0, "attention", HEADS)] and trace.notes == ()


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_function_that_is_given_its_heads(batch, by_hand):
    def attend(x):
        if by_hand:
            return (x @ x.mT / 8**0.5).softmax(-1) @ x
        return F.scaled_dot_product_attention(x, x, x)

    x = torch.randn(batch, 2, 5, 8)
    trace = recorded(attend, x).trace(item=batch - 1)
    assert outline(trace) == [("encoder", 0, "attend", 2)] and trace.notes == ()
    close(trace.attention("encoder").z, attend(x)[-1])


def test_a_method_stands_for_its_module():
    trace = recorded(Stack([Self()]).generate, IDS, 2).trace()
    assert outline(trace) == [("decoder", 0, "layers.0", HEADS)]


def test_scales_that_a_quantised_weight_carries_are_not_an_input():
    class Quantised(nn.Linear):
        def forward(self, x):
            return F.linear(x, self.weight * self.weight.state.absmax)

    network = Stack([Self() for _ in range(3)])
    for layer in network.layers:
        layer.parts = parts = nn.ModuleList(Quantised(WIDTH, WIDTH) for _ in range(3))
        layer.project = lambda x, _, parts=parts: [part(x) for part in parts]
        for part in parts:
            part.weight.state = SimpleNamespace(absmax=torch.rand(WIDTH))
    expected = [("decoder", n, f"layers.{n}", HEADS) for n in range(3)]
    assert outline(recorded(network, IDS).trace()) == expected


@pytest.mark.parametrize("words", [1, 3])
def test_a_vision_tower_is_an_encoder_before_its_language_model(words):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = hf.LlavaConfig(
        vision_config=hf.CLIPVisionConfig(num_hidden_layers=3, image_size=8, patch_size=4, **sizes),
        text_config=hf.LlamaConfig(num_hidden_layers=2, vocab_size=20, **sizes),
        image_token_index=19,
    )
    network = hf.LlavaForConditionalGeneration(config).eval()
    inputs = {"input_ids": F.pad(IDS[:, :words], (4, 0), value=19)}
    inputs["pixel_values"] = torch.randn(2, 3, 8, 8)
    trace = recorded(network, **inputs).trace()
    assert [a.kind for a in trace.attentions] == ["encoder"] * 3 + ["decoder"] * 2
    assert trace.notes == ()
    report = heedmap.check(network, **inputs)
    assert report.passed and {"future", "batch"} <= set(report.checked), report


def test_a_translators_rows_are_named_by_what_they_write():
    network = Translator()
    with heedmap.record(network) as recording:
        for length in range(1, 4):
            network(IDS, IDS[:, :length])
    trace = recording.trace("a b c d e", "<s> x y z")
    assert (trace.output, trace.notes) == ("<s> x y z", ())
    assert trace.attention("decoder").key_tokens == ["<s>", "x", "y"]
    for kind in ("decoder", "cross"):
        assert trace.attention(kind).query_tokens == ["x", "y", "z"]
        assert bundle._describe_kind(trace, kind).reads == trace.attention("decoder").keys


def test_labels_are_checked_against_the_ids_of_a_context_that_slides():
    network, text = Stack([Self()]), "abracadabra"
    ids = torch.tensor([["abrcd".index(letter) for letter in text]])
    with heedmap.record(network) as recording:
        for end in range(2, len(text)):
            network(ids[:, :end][:, -6:])
    for labels in (text, list(text), text[-7:], text[-7:-1]):
        trace = recording.trace(labels)
        assert trace.attention("decoder").key_tokens == list("cadabr") and trace.notes == ()
    for labels in (ids[:, -6:], text[-6:]):
        with pytest.raises(heedmap.HeedmapError, match="off by one"):
            recording.trace(labels)
    with pytest.raises(heedmap.HeedmapError, match="12 labels"):
        recording.trace(text + "a")


def test_labels_for_a_sliding_cache_are_refused_with_the_cause():
    network = Stack([Modern(cache="growing")])
    with heedmap.record(network) as recording:
        network(IDS)
        network.layers[0].past = [each[:, :, -2:] for each in network.layers[0].past]
        network(IDS[:, :1], 5)
    with pytest.raises(heedmap.HeedmapError, match="cut or reordered"):
        recording.trace("a b c d e f")


@pytest.mark.filterwarnings("ignore")
def test_a_traced_module_and_jagged_tensors_run():
    network = Stack([Self(), Self()])
    traced = recorded(torch.jit.trace(network, IDS), IDS).trace().attention("decoder", 1)
    close(traced.weights, recorded(network, IDS).trace().attention("decoder", 1).weights)
    with pytest.raises(heedmap.HeedmapError, match="TorchScript"):
        heedmap.check(torch.jit.trace(network, IDS), IDS)

    def attend(x):
        return F.scaled_dot_product_attention(*[x.unflatten(-1, (2, 4)).transpose(1, 2)] * 3)

    x = torch.nested.nested_tensor([torch.randn(3, 8), torch.randn(5, 8)], layout=torch.jagged)
    with pytest.raises(heedmap.HeedmapError, match="jagged"):
        recorded(attend, x).trace()


def test_a_mask_that_torch_cannot_make_while_recorded_is_explained():
    def attend(q, k, v, _):
        return join(
            F.scaled_dot_product_attention(*map(split, (q, k, v)), causal_lower_right(5, 5))
        )

    network = Stack([Self(attend)])
    with pytest.raises(heedmap.HeedmapError, match="causal_lower_right"):
        recorded(network, IDS)
    report = heedmap.check(network, IDS, causal=True)
    assert report.passed and "future" in report.checked and "attention" in report.skipped


@pytest.mark.parametrize("device", ["pads its heads, as CUDA does", "has three axes, as MPS may"])
def test_the_kernels_of_other_devices_simulated(device):
    def attend(*projections):
        heads = [split(each) for each in projections[:3]]
        heads = [F.pad(h, (0, 4)) if "pads" in device else h.flatten(0, 1) for h in heads]
        z = torch.ops.simulated._scaled_dot_product_kernel(*heads, D_K**-0.5)
        return join(z[..., :D_K].reshape(2, HEADS, 5, D_K))

    module, x = Self(attend), torch.randn(2, 5, WIDTH)
    with torch.no_grad():
        trace = recorded(module, x).trace(item=1)
    assert outline(trace) == [("encoder", 0, "Self", HEADS)] and trace.notes == ()
    close(trace.attentions[0].weights, module.expected(x, x, torch.ones(5, 5) > 0)[1][1])


def test_tf32_simulated(request):
    class Rounding(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func is torch.ops.aten.bmm.default:
                args = [each.half().float() for each in args]  # TF32 has float16's ten bits
            return func(*args, **kwargs or {})

    matmul = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, matmul, "fp32_precision", matmul.fp32_precision))
    matmul.fp32_precision = "tf32"
    with Rounding():
        trace = recorded(Stack([Self()]), IDS).trace()
    assert trace.notes == () and trace.attentions[0].bias is None
    holds_together(trace.attentions[0], 0.01)
