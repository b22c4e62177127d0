"""Recording how a model is told about positions, and checking what the views say of it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from model.backends.hub.capture import current_probe
from model.backends.hub.network import Ids, Network
from model.backends.hub.parity import Mismatch, compare
from model.trace.probes import Recorder
from model.trace.records import Scheme, Stack

_TABLES = ("position_embeddings", "embed_positions", "wpe")


def _record(stack: Stack, name: str, _module: nn.Module, _inputs: object, output: Any) -> None:
    values = {name: output}
    if isinstance(output, tuple):  # rotary: (cos, sin), with each angle given twice
        cos, sin = (part.chunk(2, dim=-1)[0] for part in output)
        values = {name: torch.atan2(sin, cos), "stretch": torch.hypot(sin, cos)}
    batched = {name: part if part.ndim == 3 else part[None] for name, part in values.items()}
    current_probe().record((f"{stack}.input", 0), **batched)


class Positions:
    """Hooks on the position modules of our private copy. They stay if the check passes."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.scheme: Scheme = "none"
        self._hooks = []
        for stack in network.stacks:
            for path, module in network.stack(stack).named_modules():
                if name := self._recognise(path.rpartition(".")[2], module):
                    self._hooks.append(module.register_forward_hook(partial(_record, stack, name)))

    def _recognise(self, name: str, module: nn.Module) -> str | None:
        """What the module's output is to be recorded as. Notes the scheme on the way."""
        if name == "rotary_emb":
            self.scheme = "rotary"
        elif name in _TABLES:
            self.scheme = "sinusoidal" if "Sinusoidal" in type(module).__name__ else "learned"
        else:
            if name == "relative_attention_bias" and self.scheme == "none":
                self.scheme = "relative"
            return "segments" if name == "token_type_embeddings" else None
        return "positions"

    def stop_recording(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def check(self, ids: Ids, recorder: Recorder, inputs: Iterable[Tensor]) -> None:
        """`inputs` are what the model's modules were given during the recorded pass."""
        if self.scheme == "none":
            raise Mismatch("its way of marking positions is not one that Heedmap knows")
        if self.scheme in ("rotary", "relative") and not self.network.routed:
            raise Mismatch("positions act inside its attention, where Heedmap cannot see")
        inputs = list(inputs)
        for stack in ids:
            self._check_sum(recorder, stack, inputs)
        if self.scheme == "rotary":
            self._check_rotation(ids, recorder)

    def _check_sum(self, recorder: Recorder, stack: Stack, inputs: list[Tensor]) -> None:
        site = (f"{stack}.input", 0)
        (total,) = recorder.parts(site, "embeddings")
        added = recorder.parts(site, "segments")
        if self.scheme in ("learned", "sinusoidal"):
            added += recorder.parts(site, "positions") or [torch.empty(0)]
        if all(part.shape == total.shape for part in added):
            total = sum(added, total)
            if any(x.shape == total.shape and x.allclose(total, atol=1e-5) for x in inputs):
                return
        raise Mismatch("its first layer is not given the plain sum of embeddings and positions")

    def _check_rotation(self, ids: Ids, recorder: Recorder) -> None:
        """Shift all positions. With the rotations undone, Q and K must be the same as before."""
        network, (stack, *others) = self.network, ids
        site = (f"{stack}.input", 0)
        if others:
            raise Mismatch(
                "Heedmap cannot check the rotations of an encoder and a decoder together"
            )
        if len(recorder.parts(site, "positions")) != 1:
            raise Mismatch("its layers do not all rotate by the same angles")
        if network.changes_with_length:
            raise Mismatch("its angles change with the length of the text")
        stretch = recorder.parts(site, "stretch")
        if not stretch or not stretch[0].allclose(torch.ones(()), atol=1e-4):
            raise Mismatch("it does more to queries and keys than rotate them")
        length = ids[stack].shape[1]
        first = min(64, network.positions - length)  # far enough for the slow pairs to turn
        moved = Recorder()
        position_ids = torch.arange(first, first + length)[None]
        network.run(ids, moved, network.module.base_model, position_ids=position_ids)
        for attention in network.sites.kv_heads:
            for name in ("q", "k"):
                here, there = (
                    _before_rotation(run.parts(attention, name)[0], run.parts(site, "positions")[0])
                    for run in (recorder, moved)
                )
                try:
                    compare(name, here / there.abs().max(), there / there.abs().max())
                except Mismatch:
                    raise Mismatch(
                        f"layer {attention[1]} does not turn each dimension i with i + half by "
                        "the angles that Heedmap would draw"
                    ) from None


def _before_rotation(turned: Tensor, angles: Tensor) -> Tensor:
    """What the Q K V view computes: [1, head, token, d_k] turned back by [1, token, half]."""
    half = angles.shape[-1]
    x, y, rest = turned[..., :half], turned[..., half : 2 * half], turned[..., 2 * half :]
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([x * cos + y * sin, y * cos - x * sin, rest], dim=-1)
