"""Routing a stock model's attention through our `attend`, and finding its parts."""

import copy
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from model.attention import attend
from model.probe import Probe, Site
from model.trace.records import Scheme
from model.trace.request import Kind

IMPLEMENTATION = "heedmap"
_CROSS_NAMES = ("encoder_attn", "EncDecAttention", "crossattention", "cross_attn")
_OUTPUT_NAMES = ("o_proj", "out_proj", "out_lin", "o", "c_proj", "dense")
_POSITION_TABLES = ("position_embeddings", "embed_positions", "wpe")


class Sites:
    """Which (kind, layer) each attention module is. Filled in by the first run, in order."""

    def __init__(self, network: nn.Module, has_both_stacks: bool) -> None:
        self.names = {module: name for name, module in network.named_modules()}
        self.has_both_stacks = has_both_stacks
        self.by_module: dict[nn.Module, Site] = {}
        self.layers: Counter[Kind] = Counter()
        self.heads: dict[Kind, int] = {}
        self.kv_heads: dict[Site, int] = {}

    def add(self, module: nn.Module, q: Tensor, k: Tensor, mask: Tensor | None) -> None:
        parts = self.names[module].split(".")
        kind: Kind = "encoder"
        if any(part in _CROSS_NAMES for part in parts):
            kind = "cross"
        elif "decoder" in parts if self.has_both_stacks else mask is not None and not mask.all():
            kind = "decoder"
        site = self.by_module[module] = (kind, self.layers[kind])
        self.layers[kind] += 1
        self.heads[kind], self.kv_heads[site] = q.shape[1], k.shape[1]


# A context variable, because each thread has its own run and they all share the modules.
_RUN: ContextVar[tuple[Probe, Sites, str]] = ContextVar("heedmap_run")


@contextmanager
def watching(probe: Probe, sites: Sites, stack: str) -> Iterator[None]:
    token = _RUN.set((probe, sites, stack))
    try:
        yield
    finally:
        _RUN.reset(token)


class _Departures(Probe):
    """Where a model departs from equation 1, applied before the run's own probe has its say."""

    def __init__(self, probe: Probe, scale: float, bias: Tensor | None) -> None:
        self.probe, self.scale, self.bias = probe, scale, bias

    def record(self, site: Site, **values: Any) -> None:
        self.probe.record(site, bias=self.bias, **values)

    def edit(self, site: Site, name: str, value: Any) -> Any:
        if name == "scale":
            value = self.scale
        elif name == "scores" and self.bias is not None:
            value = value + self.bias
        return self.probe.edit(site, name, value)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    probe, sites, _stack = _RUN.get()
    mask = None if attention_mask is None else attention_mask == 0  # theirs is additive
    if module not in sites.by_module:
        sites.add(module, query, key, mask)
    if (sharers := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(sharers, 1), value.repeat_interleave(sharers, 1)
    scale = query.shape[-1] ** -0.5 if scaling is None else float(scaling)
    site = sites.by_module[module]
    if site[0] == "cross" and position_bias is not None and not position_bias.any():
        position_bias = None  # T5 passes zeros here
    z = attend(query, key, value, mask, _Departures(probe, scale, position_bias), site)
    return z.transpose(1, 2).contiguous(), None


AttentionInterface.register(IMPLEMENTATION, _attention)
# Without this, transformers builds no mask for an unknown implementation, and says nothing.
AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)


def private_copy(network: Any, implementation: str) -> Any:
    """New modules and config around the same weights, so the original is left as it was."""
    shared: dict[int, Any] = {}
    for tensor in itertools.chain(network.parameters(), network.buffers()):
        data = tensor.detach().cpu()
        data = data.float() if data.is_floating_point() else data
        is_parameter = isinstance(tensor, nn.Parameter)
        shared[id(tensor)] = nn.Parameter(data, requires_grad=False) if is_parameter else data
    twin = copy.deepcopy(network, shared).eval()
    for module in twin.modules():  # T5's stacks each hold a config of their own
        if hasattr(getattr(module, "config", None), "_attn_implementation"):
            module.config._attn_implementation = implementation
    return twin


def _record_input(name: str, _module: nn.Module, _inputs: object, output: Any) -> None:
    probe, _, stack = _RUN.get()
    if isinstance(output, tuple):  # rotary: (cos, sin), with each angle given twice
        output = torch.atan2(output[1], output[0]).chunk(2, dim=-1)[0]
    probe.record((f"{stack}.input", 0), **{name: output if output.ndim == 3 else output[None]})


def watch_positions(network: nn.Module) -> Scheme:
    """Hook the position modules of our private copy, once and for good. Return their sort."""
    scheme: Scheme = "none"
    for name, module in network.named_modules():
        last = name.rpartition(".")[2]
        if last in _POSITION_TABLES or last == "rotary_emb":
            module.register_forward_hook(partial(_record_input, "positions"))
            fixed = "Sinusoidal" in type(module).__name__
            scheme = "rotary" if last == "rotary_emb" else "sinusoidal" if fixed else "learned"
        elif last == "token_type_embeddings":
            module.register_forward_hook(partial(_record_input, "segments"))
        elif last == "relative_attention_bias" and scheme == "none":
            scheme = "relative"
    return scheme


def output_matrix(network: nn.Module, attention_name: str) -> Tensor | None:
    """W_O as [d_model, head * d_k]. BERT keeps it beside the attention module, not inside."""
    parent = attention_name.rpartition(".")[0]
    for path in (*(f"{attention_name}.{name}" for name in _OUTPUT_NAMES), f"{parent}.output.dense"):
        try:
            layer = network.get_submodule(path)
        except AttributeError:
            continue
        weight = layer.get_parameter("weight")
        return weight if isinstance(layer, nn.Linear) else weight.T  # GPT-2 stores it transposed
    return None
