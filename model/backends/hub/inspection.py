"""Finding out at load what can be shown truly of a model. What fails is hidden, with a reason."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from model.backends.hub import parity
from model.backends.hub.lens import Lens
from model.backends.hub.network import Ids, Network
from model.backends.hub.output_layers import OutputLayers
from model.backends.hub.parity import Mismatch, compare
from model.backends.hub.positions import Positions
from model.trace.probes import Recorder
from model.trace.records import Panel, Scheme

_OUTPUT_NAMES = ("o_proj", "out_proj", "out_lin", "o", "c_proj", "dense", "Wo")
_HEADINGS: dict[Panel, str] = {
    "qkv": "Only this model's weights are shown, and not its Q, K and V",
    "positions": "This model's positions are not shown",
    "value": "The lengths of this model's values are not shown",
    "lens": "The logit lens is not shown for this model",
}
OWN_ATTENTION = "it computes attention in code of its own, where Heedmap cannot see"
Calls = dict[nn.Module, tuple[Tensor, Any]]  # each module's first input, and its output


@dataclass
class Findings:
    network: Network
    scheme: Scheme
    hidden: dict[Panel, str] = field(default_factory=dict)
    output_layers: OutputLayers = field(default_factory=OutputLayers)
    lens: Lens | None = None
    caches: bool = False

    def hide(self, panel: Panel, reason: object) -> None:
        self.hidden[panel] = f"{_HEADINGS[panel]}: {reason}."

    @contextmanager
    def unless_it_fails(self, panel: Panel) -> Iterator[None]:
        try:
            yield
        except Mismatch as mismatch:
            self.hide(panel, mismatch)
        except Exception:  # an unknown architecture can fail in any way
            self.hide(panel, "it is built in a way that Heedmap cannot check")


@torch.inference_mode()
def inspect(network: Network, probe_ids: Tensor, writes: bool) -> Findings:
    """Raises if the weights themselves are wrong. Costs a few passes over one short sentence."""
    ids: Ids = dict.fromkeys(network.stacks, probe_ids[:, : network.positions])
    positions = Positions(network)
    found = Findings(network, positions.scheme)
    recorder = Recorder()
    with parity.narrow_windows(network):
        with _watching_calls(network.module) as calls:
            ours = network.run(ids, recorder, output_hidden_states=True)
        eager = parity.eager_output(network, ids) if network.routed else ours
        parity.check_one_pass(network, ids, recorder, ours, eager)
        with found.unless_it_fails("positions"):
            positions.check(ids, recorder, (given for given, _ in calls.values()))
        if "positions" in found.hidden:
            positions.stop_recording()
        if writes and "decoder" in ids:
            found.caches = not network.changes_with_length and _caches(network, ids, eager)
            with found.unless_it_fails("lens"):
                found.lens = _checked_lens(network, calls, ours)
    if network.routed:
        with found.unless_it_fails("value"):
            found.output_layers = _checked_output_layers(network, calls, recorder)
    else:
        found.hide("qkv", OWN_ATTENTION)
        found.hide("value", OWN_ATTENTION)
    return found


@contextmanager
def _watching_calls(network: nn.Module) -> Iterator[Calls]:
    calls: Calls = {}

    def keep(module: nn.Module, args: tuple[Any, ...], named: dict[str, Any], output: Any) -> None:
        given = (value for value in (*args, *named.values()) if isinstance(value, Tensor))
        if (first := next(given, None)) is not None and first.is_floating_point():
            calls.setdefault(module, (first, output))

    hooks = [module.register_forward_hook(keep, with_kwargs=True) for module in network.modules()]
    try:
        yield calls
    finally:
        for hook in hooks:
            hook.remove()


def _caches(network: Network, ids: Ids, eager: Any) -> bool:
    try:
        parity.check_cached_step(network, ids, eager)
    except Exception:  # it can still be decoded without a cache, only more slowly
        return False
    return True


def _checked_lens(network: Network, calls: Calls, output: Any) -> Lens:
    """The states must be the layers' outputs, and the lens on the last must give the logits."""
    states = output.decoder_hidden_states if network.has_both_stacks else output.hidden_states
    outputs = [calls[block][1] for block in network.blocks("decoder")]
    *earlier, last = (each if isinstance(each, Tensor) else each[0] for each in outputs)
    lens = Lens(network)
    try:
        for stream, state in zip(earlier, states[1:-1], strict=True):
            compare("states", stream, state)
        scale = output.logits.abs().max()
        compare("logits", lens(last) / scale, output.logits / scale, 1e-4)
    except Mismatch:
        raise Mismatch("Heedmap cannot repeat its steps from a layer to the logits") from None
    return lens


def _checked_output_layers(network: Network, calls: Calls, recorder: Recorder) -> OutputLayers:
    """Each layer's W_O must be given the heads' own outputs."""
    layers = OutputLayers()
    for module, site in network.sites.by_module.items():
        layer = _output_layer(network.module, network.sites.names[module])
        given, result = calls[layer]
        by_head = recorder.parts(site, "z")[0]  # [1, head, token, d_k]
        z = by_head.transpose(1, 2).flatten(2)
        if given.shape != z.shape or not given.equal(z):
            raise Mismatch("it changes each head's output before W_O")
        bias = layer(torch.zeros_like(z[:, :1]))[0]
        layers.add(site, layer, by_head.shape[1], z)
        compare("outputs of W_O", z @ layers.matrices[site].T + bias, result)
    return layers


def _output_layer(network: nn.Module, attention_name: str) -> nn.Module:
    """BERT keeps W_O beside the attention module, and the others inside it."""
    parent = attention_name.rpartition(".")[0]
    for path in (*(f"{attention_name}.{name}" for name in _OUTPUT_NAMES), f"{parent}.output.dense"):
        try:
            return network.get_submodule(path)
        except AttributeError:
            continue
    raise Mismatch("Heedmap cannot find its W_O")
