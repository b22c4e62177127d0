"""The check at load: what we capture must be what the model's own eager attention computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from model.backends.hub import capture
from model.backends.hub.decoder import Decoder
from model.backends.hub.network import Ids, Network
from model.probe import NO_PROBE
from model.support.wording import counted
from model.trace.probes import Recorder

TOLERANCE = 1e-5
ROUNDING = 1e-3  # for numbers that were added up in another order
_WINDOWS = ("sliding_window", "attention_chunk_size")
_NARROW = 3  # tokens


class Mismatch(ValueError):
    pass


def compare(what: str, ours: Tensor, theirs: Tensor, tolerance: float = ROUNDING) -> None:
    if ours.shape != theirs.shape:
        raise Mismatch(f"its {what} have shape {list(theirs.shape)}, not {list(ours.shape)}")
    error = (ours - theirs).abs().max() / theirs.abs().max().clamp(min=1)
    if not error <= tolerance:
        raise Mismatch(f"the captured {what} differ from its own by {error:.1e}")


@contextmanager
def narrow_windows(network: Network) -> Iterator[None]:
    """Shrink every sliding window, so that a short probe runs past it."""
    windows = [
        (config, name, size)
        for config in capture.configs(network.module)
        for name in _WINDOWS
        if isinstance(size := getattr(config, name, None), int) and size > _NARROW
    ]
    for config, name, _ in windows:
        setattr(config, name, _NARROW)
    try:
        yield
    finally:
        for config, name, size in windows:
            setattr(config, name, size)


def eager_output(network: Network, ids: Ids) -> Any:
    """One pass through transformers' own attention."""
    capture.use_attention(network.module, capture.EAGER)
    try:
        return network.run(ids, NO_PROBE, output_attentions=True, output_hidden_states=True)
    finally:
        capture.use_attention(network.module, capture.ROUTED if network.routed else capture.EAGER)


def check_one_pass(network: Network, ids: Ids, recorder: Recorder, ours: Any, eager: Any) -> None:
    expected = network.weights_in(eager)
    if expected.keys() != network.sites.heads.keys():
        raise Mismatch("it does not report the attention that was captured")
    for kind, layers in expected.items():
        sites = [site for site in network.sites.kv_heads if site[0] == kind]
        found = [weights for site in sites for weights in recorder.parts(site, "weights")]
        if not len(sites) == len(found) == len(layers):
            raise Mismatch(
                f"it has {counted(len(layers), kind + ' layer')}, and Heedmap captured {len(sites)}"
            )
        queries = ids["encoder" if kind == "encoder" else "decoder"].shape[1]
        keys = ids["decoder" if kind == "decoder" else "encoder"].shape[1]
        for weights, theirs in zip(found, layers, strict=True):
            if theirs.shape[2:] != (queries, keys):
                raise Mismatch("its attention is not a table of tokens by tokens")
            compare("attention weights", weights, theirs, TOLERANCE)
    compare("outputs", ours[0], eager[0], TOLERANCE)


def check_cached_step(network: Network, ids: Ids, eager: Any) -> None:
    """The last token, read with the others in the cache, must give one pass's last row."""
    memory = eager.encoder_last_hidden_state if network.has_both_stacks else None
    recorder = Recorder()
    decoder = Decoder(network, memory, recorder, cached=True)
    decoder.feed(ids["decoder"][:, :-1], 1)
    compare("logits", decoder.feed(ids["decoder"][:, -1:], 1), eager.logits[:, -1:])
    for kind, layers in network.weights_in(eager).items():
        sites = [site for site in network.sites.kv_heads if site[0] == kind != "encoder"]
        for site, theirs in zip(sites, layers, strict=False):
            compare("attention weights", recorder.parts(site, "weights")[-1], theirs[:, :, -1:])
