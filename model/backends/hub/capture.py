"""Routing a stock model's attention through our `attend`, on a private copy of the model."""

import copy
import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from model.attention import attend
from model.probe import Probe, Site
from model.trace.request import Kind

ROUTED, EAGER = "heedmap", "eager"  # the two implementations of attention that we ask for
_CROSS_NAMES = ("encoder_attn", "EncDecAttention", "crossattention", "cross_attn")


class Sites:
    """Where a model's attention is, and of what kind. Filled in by the first run, in order."""

    def __init__(self, network: nn.Module, has_both_stacks: bool) -> None:
        self.names = {module: name for name, module in network.named_modules()}
        self.has_both_stacks = has_both_stacks
        self.by_module: dict[nn.Module, Site] = {}
        self.heads: dict[Kind, int] = {}
        self.kv_heads: dict[Site, int] = {}

    def add(self, kind: Kind, layer: int, heads: int, kv_heads: int) -> Site:
        if (kind, layer) in self.kv_heads or self.heads.setdefault(kind, heads) != heads:
            raise ValueError("its layers do not each have one attention with the same heads")
        self.kv_heads[kind, layer] = kv_heads
        return kind, layer

    def add_module(self, module: nn.Module, q: Tensor, k: Tensor, mask: Tensor | None) -> None:
        parts = self.names[module].split(".")
        kind: Kind = "encoder"
        if any(part in _CROSS_NAMES for part in parts):
            kind = "cross"
        elif "decoder" in parts if self.has_both_stacks else is_causal(mask):
            kind = "decoder"
        layer = next((int(part) for part in parts if part.isdigit()), 0)
        self.by_module[module] = self.add(kind, layer, q.shape[1], k.shape[1])


def is_causal(grid: Tensor | None) -> bool:
    """Whether a mask or weights [..., token, token] let no token see a later one."""
    return grid is not None and not grid.triu(1).any()


# A context variable, because each thread has its own run and they all share the modules.
_RUN: ContextVar[tuple[Probe, Sites]] = ContextVar("heedmap_run")


@contextmanager
def watching(probe: Probe, sites: Sites) -> Iterator[None]:
    token = _RUN.set((probe, sites))
    try:
        yield
    finally:
        _RUN.reset(token)


def current_probe() -> Probe:
    return _RUN.get()[0]


@dataclass
class _Variant(Probe):
    """A model's changes to equation 1, applied before the edits of the run's own probe."""

    probe: Probe
    scale: float
    bias: Tensor | None  # [batch, head, query, key]
    soft_cap: float | None
    sinks: Tensor | None  # [head]

    def record(self, site: Site, **values: Any) -> None:
        if self.sinks is not None:
            values["weights"] = values["weights"] * self._keys_share
        self.probe.record(site, bias=self.bias, soft_cap=self.soft_cap, sinks=self.sinks, **values)

    def edit(self, site: Site, name: str, value: Any) -> Any:
        if name == "scale":
            value = self.scale
        elif name == "scores":
            if self.soft_cap:
                value = torch.tanh(value / self.soft_cap) * self.soft_cap
            if self.bias is not None:
                value = value + self.bias
        elif name == "z" and self.sinks is not None:
            # A sink joins the softmax but has no value, so the keys share what it leaves.
            total = self._scores.logsumexp(dim=-1, keepdim=True)
            self._keys_share = torch.sigmoid(total - self.sinks[:, None, None])
            value = value * self._keys_share
        value = self.probe.edit(site, name, value)
        if name == "scores":
            self._scores: Tensor = value
        elif name == "mask" and value is not None and self.sinks is not None:
            self._scores = torch.where(value, self._scores, -torch.inf)
        return value


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    position_bias: Tensor | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    probe, sites = _RUN.get()
    mask = None if attention_mask is None else attention_mask == 0  # theirs is additive
    if module not in sites.by_module:
        sites.add_module(module, query, key, mask)
    if (group_size := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group_size, 1), value.repeat_interleave(group_size, 1)
    scale = query.shape[-1] ** -0.5 if scaling is None else float(scaling)
    site = sites.by_module[module]
    if site[0] == "cross" and position_bias is not None and not position_bias.any():
        position_bias = None  # T5 passes zeros here
    variant = _Variant(probe, scale, position_bias, softcap, s_aux)
    return attend(query, key, value, mask, variant, site).transpose(1, 2).contiguous(), None


AttentionInterface.register(ROUTED, _attention)
# Without this, transformers builds no mask for an unknown implementation, and says nothing.
AttentionMaskInterface.register(ROUTED, eager_mask)


def cpu_float32(tensor: Tensor) -> Tensor:
    """A view if it is that already, and otherwise a copy."""
    data = tensor.detach().cpu()
    return data.float() if data.is_floating_point() else data


def private_copy(network: Any) -> tuple[Any, list[tuple[weakref.ref[Tensor], Tensor]]]:
    """New modules and config around the same weights, so the original is left as it was.

    Also returns each of the original's parameters, paired with the copy's.
    """
    shared: dict[int, Any] = {}
    pairs: list[tuple[weakref.ref[Tensor], Tensor]] = []
    for tensor in itertools.chain(network.parameters(), network.buffers()):
        data = cpu_float32(tensor)
        if isinstance(tensor, nn.Parameter):
            data = nn.Parameter(data, requires_grad=False)
            pairs.append((weakref.ref(tensor), data))
        elif data.ndim == 1:
            data = data.clone()  # some rotary models rewrite their frequencies in place
        shared[id(tensor)] = data
    copied = copy.deepcopy(network, shared).eval()
    for module in list(copied.modules()):
        vars(module).pop("forward", None)  # a compiled or offloading one calls the original
        for name, child in module.named_children():
            setattr(module, name, getattr(child, "_orig_mod", child))
    return copied, pairs


def configs(network: nn.Module) -> list[Any]:
    """Every config in a model. T5's stacks each hold one of their own."""
    found = (getattr(module, "config", None) for module in network.modules())
    return list({id(c): c for c in found if hasattr(c, "_attn_implementation")}.values())


def use_attention(network: nn.Module, implementation: str) -> None:
    for config in configs(network):
        config._attn_implementation = implementation
        config.return_dict = True
        config.output_attentions = config.output_hidden_states = False
