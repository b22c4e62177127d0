"""heedmap.check: right models pass, each bug is laid at its door, and the module is left alone."""

import copy
import pickle
import random
import threading

import pytest
import torch
from torch import nn

import heedmap
from tests.hub import tiny
from tests.recording import networks
from tests.recording.coursework import (
    PAD,
    PADDED,
    TARGET,
    Mixer,
    Network,
    TorchEncoder,
    TorchTranslator,
    Vision,
)
from tests.recording.helpers import IDS
from tests.recording.networks import Experts, Modern, ModulePerHead, Self, Stack, unmasked
from tests.recording.styles import D_K, HEADS, STYLES, WIDTH, Styled

pytestmark = pytest.mark.filterwarnings("ignore:.*nested.tensor")
MIDDLE = "layers.1.attention"


def faults(module, *arguments, **options):
    report = heedmap.check(module, *arguments, **options)
    assert report.passed == bool(report) == (not report.problems)
    assert all(each.startswith(f"In {each.module}") for each in report.problems)
    return [(each.code, each.module) for each in report.problems]


def passes(checks, module, *arguments, **options):
    """A pass counts only if these checks were made."""
    report = heedmap.check(module, *arguments, **options)
    assert report.passed and set(checks.split()) <= set(report.checked), report
    return report


@pytest.mark.parametrize("name", STYLES)
def test_every_style_passes(name):
    passes("attention future batch axes", Stack([Self(STYLES[name])]), IDS)


@pytest.mark.parametrize(
    "layer",
    [
        ModulePerHead,
        lambda: Modern(networks.rotate_complex, "broadcast", "growing"),
        lambda: Modern(networks.rotate_pairs, "kernel", "fixed"),
        lambda: nn.Sequential(Self(), Experts("top two")),
        lambda: nn.Sequential(Mixer(WIDTH, WIDTH, 3, padding=2), Self()),
    ],
)
def test_other_decoders_pass(layer):
    passes("attention future batch axes", Stack([layer(), layer()]), IDS)


@pytest.mark.parametrize(
    "shape", [(1, 6), (4, 4), (HEADS, HEADS), (2, D_K), (2, 11), (11, 2), (2, WIDTH)]
)
@pytest.mark.parametrize("returns", ["logits", "last", "flat"])
def test_sizes_that_coincide_neither_raise_an_alarm_nor_hide_a_leak(shape, returns):
    ids = torch.randint(1, 11, shape)
    passes("future", Network(returns=returns), ids)
    assert ("future", "layers.1.norm") in faults(Network("norm over time", returns=returns), ids)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("mask", [None, torch.bool, torch.long, torch.float])
def test_padding_on_either_side_passes(side, mask):
    ids = PADDED if side == "right" else PADDED.flip(1)
    mask = mask and (ids != PAD).to(mask)
    passes("future batch padding", Network(), ids, mask)
    passes("batch padding order", Network(causal=False, returns="mean"), ids, mask=mask)


@pytest.mark.parametrize(
    ("bug", "module"),
    [
        ("heads merged by reshape", MIDDLE),
        ("K reshaped", MIDDLE),
        ("V split with no transpose", MIDDLE),
        ("norm over time", "layers.1.norm"),
        ("centred", "layers.1.mixer"),
        ("ids shifted", "Network"),
    ],
)
@pytest.mark.parametrize("returns", ["logits", "last", "loss", "transposed", "dict"])
def test_a_leak_under_a_perfect_triangle(bug, module, returns):
    found = faults(Network(bug, returns=returns), IDS, targets=IDS.roll(-1, 1))
    assert found == [("future", module)]


@pytest.mark.parametrize(
    ("bug", "causal", "expected"),
    [
        ("norm over the batch", True, ("batch", "layers.1.norm")),
        ("heads merged across the batch", False, ("batch", MIDDLE)),
        ("no positions", False, ("order", "Network")),
        ("K from Q's projection", True, ("shared-projection", MIDDLE)),
        ("K as V", False, ("shared-projection", MIDDLE)),
        ("dropout always", True, ("dropout", MIDDLE)),
        ("softmax twice", False, ("softmax-twice", MIDDLE)),
        ("scores for weights", False, ("unused-weights", MIDDLE)),
        ("einsum", False, ("unused-weights", MIDDLE)),
        ("weights transposed", False, ("row-sums", MIDDLE)),
    ],
)
def test_other_bugs(bug, causal, expected):
    assert faults(Network(bug, causal), IDS) == [expected]


@pytest.mark.parametrize("bug", ["inverted", "as floats", "along the queries", "ignored"])
@pytest.mark.parametrize("mask", [None, PADDED != PAD], ids=["own mask", "given"])
@pytest.mark.parametrize("returns", ["logits", "mean"])
def test_padding_that_is_not_hidden(bug, mask, returns):
    assert faults(Network(f"padding {bug}", False, returns), PADDED, mask) == [("padding", MIDDLE)]


def test_padding_in_a_mean_or_by_the_callers_own_mistake():
    assert faults(Network("mean over padding", False, "mean"), PADDED) == [("padding", "Network")]
    assert faults(Network("no positions", False, "mean"), PADDED) == [("order", "Network")]
    first = [("padding", "encoder.layers.0.self_attn")]
    assert faults(TorchEncoder(), PADDED, (PADDED == PAD).float()) == first
    assert faults(TorchEncoder(), PADDED[1:], PADDED[1:] != PAD) == first
    passes("padding order", TorchEncoder(), PADDED[1:], PADDED[1:] == PAD)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("length", [7, 4, 2])
def test_torchs_own_translator(batch_first, length):
    ids = [each if batch_first else each.T for each in (PADDED, TARGET[:, :length])]
    passes("attention future batch axes padding order", TorchTranslator("", batch_first), *ids)
    assert faults(TorchTranslator("no memory mask", batch_first), *ids) == [
        ("padding", "core.decoder.layers.0.multihead_attn")
    ]
    assert faults(TorchTranslator("no target mask", batch_first), *ids) == [
        ("future", "core.decoder.layers.0.self_attn")
    ]


@pytest.mark.parametrize("ids", [IDS, IDS[:1], IDS[:, :2]], ids=["batch", "one", "square"])
def test_batch_first_forgotten(ids):
    expected = [("axes", "encoder.layers.0.self_attn")]
    assert faults(TorchEncoder(batch_first=False), ids) == expected
    passes("attention", TorchEncoder(), ids)
    passes("attention", TorchEncoder(False, False), ids.T)
    if len(ids) > 1:
        assert faults(TorchEncoder(positions_batch_first=False), ids) == [("axes", "TorchEncoder")]


def test_vectors_and_images_pass():
    x, memory = torch.randn(2, 2, 7, WIDTH)
    future, padding = torch.ones(7, 7).triu(1) > 0, PADDED == PAD
    attention = nn.MultiheadAttention(WIDTH, 2, 0.1, batch_first=True)
    passes("future batch padding", attention, x, x, x, padding, attn_mask=future)
    passes("batch padding", attention, x, memory, memory, key_padding_mask=padding)
    passes("future", attention, *[x[0]] * 3, attn_mask=future)
    layer = nn.TransformerDecoderLayer(WIDTH, 2, 16, batch_first=True)
    passes("future batch padding", layer, x, memory, future, memory_key_padding_mask=padding)
    passes("batch padding", Styled(STYLES["kernel"]), x, x, ~padding[:, None, None])
    passes("future padding", Styled(STYLES["plain"]), x, x, ~padding[:, None, None] & ~future)
    for network in (Vision(), Vision(class_token=True), Vision(windows=True)):
        passes("attention batch", network, torch.randn(2, 3, 8, 8))
    for scoring in ("linear", "dot"):
        passes("attention batch", networks.Recurrent(scoring), IDS, IDS.flip(0))


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_other_precisions(dtype):
    passes("future batch", Stack([Self(), Self(STYLES["kernel"])]).to(dtype), IDS)
    leaky = Stack([Self(), Mixer(WIDTH, WIDTH, 3, padding=1)]).to(dtype)
    assert faults(leaky, IDS) == [("future", "layers.1")]


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_transformers_models_pass(name):
    network, ids = tiny.family(name)[0].train(), PADDED + 4 * (PADDED != PAD)
    inputs, checks = {"input_ids": ids, "attention_mask": (ids != PAD).long()}, "batch padding"
    if network.config.is_encoder_decoder:
        inputs["decoder_input_ids"], checks = TARGET + 4, f"{checks} future order"
    elif network.can_generate():
        inputs, checks = {key: each.flip(1) for key, each in inputs.items()}, f"{checks} future"
    else:
        inputs["token_type_ids"] = (torch.arange(7) > 3).long().expand(2, 7) * (name == "BERT")
        checks += " order"
    passes(f"attention {checks}", network, **inputs)


def test_causal_says_what_nothing_else_does():
    network = Stack([Self(mask=unmasked)])
    assert "causal=True" in passes("order", network, IDS).skipped["future"]
    assert faults(network, IDS, causal=True) == [("future", "layers.0")]
    passes("batch", networks.TinyGPT([Self(mask=unmasked)]), IDS, causal=False)
    x = torch.randn(2, 5, WIDTH)
    assert "attention" in passes("future", Mixer(WIDTH, 4, 3, padding=2), x, causal=True).skipped
    assert faults(Mixer(WIDTH, 4, 3, padding=1), x, causal=True) == [("future", "Mixer")]


def test_an_experiment_that_can_change_nothing_is_not_counted():
    assert {"future", "batch"} <= set(heedmap.check(Network(), IDS * PAD, causal=True).skipped)


def test_a_tensor_given_as_both_source_and_target_is_changed_apart():
    passes("future order", TorchTranslator(), IDS, IDS)


def test_the_module_and_its_arguments_are_left_as_they_were():
    class Untidy(Stack):
        def forward(self, ids):
            self.calls.append(self.embed(ids.clamp_(max=8)))
            self.last, self.alias = self.noisy(self.calls[-1]), self.lock
            return super().forward(ids)

    network = Untidy([Modern(cache="fixed"), nn.Dropout(), nn.BatchNorm1d(5), nn.Dropout().eval()])
    network.embed.max_norm, network.lock = 1.0, threading.Lock()
    network.calls = [network.out(torch.ones(WIDTH))]  # with a graph, so it cannot be deep-copied
    network.noisy = lambda x: network.layers[1](x) + torch.rand(1)
    network.calls[0].sum().backward()
    ids, parameters = IDS.clone(), list(network.parameters())

    def state():
        own = [{k: (id(v), repr(v)) for k, v in vars(m).items()} for m in network.modules()]
        tensors = (*network.state_dict().values(), network.out.bias.grad, torch.get_rng_state())
        return own, [each.tolist() for each in tensors], [p.grad is None for p in parameters]

    before = state()
    passes("future batch", network, ids)
    with pytest.raises(IndexError):
        heedmap.check(network, -ids)
    assert state() == before and ids.equal(IDS)


def test_inference_mode_frozen_weights_and_a_compiled_module():
    network = Network("K as V").requires_grad_(False)
    with torch.inference_mode():
        assert faults(network, IDS.clone()) == [("shared-projection", MIDDLE)]
    assert faults(torch.compile(Network("K reshaped"), backend="eager"), IDS) == [
        ("future", MIDDLE)
    ]


def test_keys_that_are_the_queries_by_design_pass():
    network = Network()
    network.layers[1].attention.k = network.layers[1].attention.q
    passes("attention", network, IDS)


def test_a_module_that_never_repeats_itself_is_not_blamed_for_a_leak():
    class Restless(Stack):
        def forward(self, ids):
            return super().forward(ids) + generator.random()

    generator = random.Random(0)
    report = heedmap.check(Restless([Self()]), IDS)
    assert [each.code for each in report.problems] == ["unrepeatable"]
    assert report.checked == ("attention",)


def test_the_report_reads_plainly_and_can_be_stored():
    report = heedmap.check(Network("K reshaped"), IDS[:1])
    lines = repr(report).splitlines()
    assert lines[0].startswith(f"[future] In {MIDDLE}, a later token reaches an earlier one")
    assert lines[1:3] == [
        "Checked: attention and future.",
        "Not checked: batch. Give a batch of two items or more.",
    ]
    for twin in (copy.deepcopy(report), pickle.loads(pickle.dumps(report))):
        assert twin == report and twin.problems[0].code == "future"


def test_mistakes_are_explained(monkeypatch):
    for arguments, options, message in [
        ((len, IDS), {}, "takes a torch.nn.Module"),
        ((Network(), IDS), {"causal": "yes"}, "True, False or None"),
        ((nn.LazyLinear(2), torch.ones(2, 2)), {}, "Call it once"),
        ((nn.Identity(), "text"), {}, "Nothing could be checked in Identity"),
    ]:
        with pytest.raises(heedmap.HeedmapError, match=message):
            heedmap.check(*arguments, **options)
    monkeypatch.setattr("model.checking.sandbox.MAX_BYTES", 10_000)
    with pytest.raises(heedmap.HeedmapError, match="smaller input"):
        heedmap.check(Network(), IDS)


@pytest.mark.parametrize("name", ["GPT-2", "Llama", "ModernBERT", "RoBERTa", "T5", "BART"])
def test_untrained_models_with_their_own_small_weights_and_a_loss_pass(name):
    network, ids = tiny.family(name, initializer_range=0.02)[0], PADDED + 4 * (PADDED != PAD)
    labels = ids.masked_fill(ids == PAD, -100)
    passes("attention batch padding", network, labels=labels, input_ids=ids, attention_mask=ids > 0)


def test_an_untrained_bert_with_no_mask_attends_to_its_padding():
    network = tiny.build("BertForSequenceClassification", tiny.PLAIN | {"initializer_range": 0.02})
    assert faults(network, PADDED) == [("padding", "bert.encoder.layer.0.attention.self")]


def test_a_leak_through_small_weights_or_ones_that_start_at_zero_is_found():
    network = Network("K reshaped")
    for each in network.parameters():
        if each.ndim == 2:
            nn.init.normal_(each, std=0.02)
    assert faults(network, IDS) == [("future", MIDDLE)]
    network = Network("heads merged by reshape")
    nn.init.zeros_(network.layers[1].attention.out.weight)
    assert faults(network, IDS) == [("future", MIDDLE)]


def test_lengths_mark_the_padding_and_a_class_token_does_not_shift_it():
    class Classified(TorchEncoder):
        def forward(self, ids, lengths, counted=True):
            x = torch.cat([torch.ones(len(ids), 1, WIDTH), self.embed(ids)], dim=1)
            padding = torch.arange(x.shape[1]) > lengths[:, None]
            return self.encoder(x, src_key_padding_mask=padding if counted else None)

    lengths = torch.tensor([7, 4])
    passes("batch axes padding order", Classified(), PADDED, lengths)
    found = faults(Classified(), PADDED, lengths, counted=False)
    assert found == [("padding", "encoder.layers.0.self_attn")]


def test_a_translator_that_shifts_its_own_target():
    class Shifting(TorchTranslator):
        def forward(self, source, target):
            return super().forward(source, target[:, :-1]).flatten(0, 1)

    passes("future batch padding order", Shifting(), PADDED, TARGET)
    assert [code for code, _ in faults(Shifting("no memory mask"), PADDED, TARGET)] == ["padding"]
