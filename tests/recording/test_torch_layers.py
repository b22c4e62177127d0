"""torch's own attention modules, on each of their paths, and what recording must leave alone."""

import copy
import gc
import threading
import weakref

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import heedmap
from tests.helpers import close
from tests.recording.helpers import IDS, holds_together, outline, recorded
from tests.recording.networks import Self, Stack
from tests.recording.styles import HEADS, WIDTH

pytestmark = pytest.mark.filterwarnings("ignore:.*nested.tensor")
PADDING = torch.tensor([[0, 0, 0, 0, 1], [0, 0, 0, 1, 1]], dtype=bool)
FUTURE = torch.ones(5, 5, dtype=bool).triu(1)


def weights_by_torch(network, *arguments, **options):
    """Ask each nn.MultiheadAttention again, for its weights. Hooks force the slow path."""
    found = {}

    def ask_again(module, args, kwargs, _):
        kwargs |= {"need_weights": True, "average_attn_weights": False}
        found[names[module]] = module.forward(*args, **kwargs)[1].detach()

    twin = copy.deepcopy(network)
    names = {m: name for name, m in twin.named_modules() if isinstance(m, nn.MultiheadAttention)}
    for module in names:
        module.register_forward_hook(ask_again, with_kwargs=True)
    twin(*arguments, **options)
    return found


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_whole_transformer_on_every_path(batch_first, norm_first, mode):
    network = nn.Transformer(WIDTH, 2, 2, 2, 16, batch_first=batch_first, norm_first=norm_first)
    network.eval()
    source, target = torch.randn(2, 2, 5, WIDTH).transpose(1, 1 if batch_first else 2)
    # With no mask on the memory, the output shows whether the nested path was taken.
    masks = {"tgt_mask": FUTURE, "src_key_padding_mask": PADDING}
    with mode():
        with heedmap.record(network) as recording:
            watched = network(source, target, **masks)
        assert torch.equal(watched, network(source, target, **masks))

    masks["memory_key_padding_mask"] = PADDING
    expected = weights_by_torch(network, source, target, **masks)
    with mode():
        recording = recorded(network, source, target, **masks)
    for item in range(2):
        trace = recording.trace("a b c d e", "v w x y z", item=item)
        assert [a.module for a in trace.attentions] == list(expected) and trace.notes == ()
        assert [a.kind for a in trace.attentions] == ["encoder"] * 2 + ["decoder", "cross"] * 2
        for layer in trace.attentions:
            rows = ~PADDING[item].numpy() if layer.kind == "encoder" else slice(None)
            close(layer.weights[:, rows], expected[layer.module][item].numpy()[:, rows])
            holds_together(layer)


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("layout", ["batch first", "sequence first", "unbatched"])
@pytest.mark.parametrize("gradients", [False, True])
def test_multihead_attention_by_itself(need_weights, layout, gradients):
    module = nn.MultiheadAttention(WIDTH, 2, batch_first=layout == "batch first").eval()
    shape = {"batch first": (2, 5), "sequence first": (5, 2), "unbatched": (5,)}[layout]
    x, memory = torch.randn(2, *shape, WIDTH)
    padding = PADDING[1] if layout == "unbatched" else PADDING
    for kind, keys, masks in [
        ("encoder", x, {}),
        ("encoder", x, {"key_padding_mask": padding}),
        ("decoder", x, {"attn_mask": FUTURE}),
        ("decoder", x, {"attn_mask": FUTURE, "key_padding_mask": padding}),
        ("cross", memory, {}),
    ]:
        with torch.set_grad_enabled(gradients):
            recording = recorded(module, x, keys, keys, need_weights=need_weights, **masks)
        trace = recording.trace(item=len(shape) - 1)
        expected = module(x, keys, keys, average_attn_weights=False, **masks)[1].detach()
        close(trace.attention(kind).weights, expected.reshape(-1, 2, 5, 5)[-1])
        holds_together(trace.attention(kind))
        assert trace.notes == ()


def test_training_goes_exactly_as_it_would_have():
    def train(network):
        torch.manual_seed(1)
        optimiser = torch.optim.SGD(network.parameters(), 0.1)
        for _ in range(2):
            checkpoint(
                network, torch.randn(5, 2, WIDTH), use_reentrant=False
            ).square().sum().backward()
            optimiser.step()
        return [*network.state_dict().values(), torch.get_rng_state()]

    network = nn.TransformerEncoderLayer(WIDTH, 2, 16)
    twin, attributes = copy.deepcopy(network), [copy.copy(vars(m)) for m in network.modules()]
    with heedmap.record(network) as recording:
        watched = train(network)
    assert all(map(torch.equal, watched, train(twin)))
    assert [vars(m).keys() for m in network.modules()] == [each.keys() for each in attributes]
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in network.modules())
    assert outline(recording.trace(item=1)) == [("encoder", 0, "self_attn", 2)]


def test_an_exception_passes_through_and_what_came_before_it_is_kept():
    network = Stack([Self(), nn.Linear(5, 5)])
    with pytest.raises(RuntimeError, match="shapes"), heedmap.record(network) as recording:
        network(IDS)
    network.layers[0](torch.randn(1, 2, WIDTH))  # no longer watched
    assert recording.trace().attention("decoder").weights.shape == (HEADS, 5, 5)


def test_only_this_module_on_this_thread_is_recorded():
    network, other, traces = Stack([Self()]), Stack([Self()]), {}
    together = threading.Barrier(3, timeout=60)

    def work(length):
        with heedmap.record(network) as recording:
            together.wait()
            network(IDS[:, :length])
            other(IDS)
            together.wait()
        traces[length] = recording.trace()

    threads = [threading.Thread(target=work, args=(length,)) for length in (2, 3, 4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for length in (2, 3, 4):
        assert traces[length].attention("decoder").mask.shape == (length, length)
        assert traces[length].notes == ()


def test_one_recording_can_run_inside_another():
    network = Stack([Self(), Self()])
    with heedmap.record(network) as outer, heedmap.record(network.layers[1]) as inner:
        network(IDS)
    assert outline(inner.trace()) == [("decoder", 0, "Self", HEADS)]
    close(inner.trace().attentions[0].weights, outer.trace().attentions[1].weights, 0)


def test_a_long_loop_keeps_only_its_last_call():
    network, first = Stack([Self(), Self()]), []
    with heedmap.record(network) as recording:
        for _ in range(4):
            network(IDS)
            first = first or [weakref.ref(layer) for layer in recording._timeline.layers()]
        gc.collect()
        assert [layer() for layer in first] == [None, None]


def test_mistakes_are_explained(monkeypatch):
    network = Stack([Self()])
    recording = recorded(network, IDS)
    by_position = nn.MultiheadAttention(WIDTH, 2)
    for mistake, message in [
        (lambda: heedmap.record(IDS), "takes a torch.nn.Module"),
        (lambda: heedmap.record(network).trace(), "Nothing was recorded"),
        (lambda: recording.trace(item=2), "no batch item 2. Choose from 0 to 1"),
        (lambda: recording.trace("a b c d e f"), "6 labels, and layers.0 read 5"),
        (lambda: recording.trace(IDS, IDS), "only one was recorded"),
        (lambda: recording.trace(causal="yes"), "True, False or None"),
        (
            lambda: recorded(by_position, *[torch.ones(1, 3, WIDTH)] * 3).trace("a b c"),
            "batch_first",
        ),
    ]:
        with pytest.raises(heedmap.HeedmapError, match=message):
            mistake()
    monkeypatch.setattr("model.recording.attention_call.MAX_WEIGHTS", 100)
    with pytest.raises(heedmap.HeedmapError, match=r"150 weights.*smaller batch"):
        recorded(network, IDS).trace()
