"""One token's way through the blocks of a Llama-like model: norm first, and a gated feed-forward.

Each block's own modules are run on what the model gave it. The result must be what the model
passed on to the next block, or the model is not built this way and nothing is returned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from model.backends.base import Backend
from model.backends.hub.network import row_of
from model.backends.hub.writer import HubWriter
from model.support.errors import HeedmapError
from model.trace.probes import Recorder

TOLERANCE = 1e-3  # of a vector's length


@dataclass(frozen=True)
class GatedBlock:
    """Each is [d_model], but for gate, up and gated, which are [d_ff]."""

    input: Tensor  # the residual stream, as it enters
    normed: Tensor  # RMSNorm(input), which attention reads
    gain: Tensor  # that norm's
    attended: Tensor  # attention's update
    middle: Tensor  # input + attended
    normed_middle: Tensor
    gate: Tensor  # after its activation
    up: Tensor
    gated: Tensor  # gate * up
    fed: Tensor  # the feed-forward's update
    output: Tensor  # middle + fed


def _agree(ours: Tensor, theirs: Tensor) -> bool:
    return bool((ours - theirs).norm() <= TOLERANCE * theirs.norm())


def _through(block: Any, x: Tensor, z: Tensor) -> GatedBlock:
    """`z` is [head, d_k]: what the block's heads found."""
    attended = block.self_attn.o_proj(z.flatten())
    middle = x + attended
    read = block.post_attention_layernorm(middle)
    gate, up = block.mlp.act_fn(block.mlp.gate_proj(read)), block.mlp.up_proj(read)
    fed = block.mlp.down_proj(gate * up)
    norm = block.input_layernorm
    return GatedBlock(
        x, norm(x), norm.weight, attended, middle, read, gate, up, gate * up, fed, middle + fed
    )


@torch.inference_mode()
def gated_blocks(backend: Backend, ids: Sequence[int]) -> list[GatedBlock]:
    """For the last of `ids`, from the bottom block to the top."""
    refusal = HeedmapError(f"{backend.description.name}'s blocks are not built like Llama's.")
    if not isinstance(backend, HubWriter) or backend.runner.stacks != ("decoder",):
        raise refusal
    network, recorder = backend.runner, Recorder()
    stack = network.stack("decoder")
    output = network.run({"decoder": row_of(list(ids))}, recorder, stack, output_hidden_states=True)
    states = [state[0, -1] for state in output.hidden_states]
    try:
        blocks = [
            _through(block, states[layer], recorder.parts(("decoder", layer), "z")[0][0, :, -1])
            for layer, block in enumerate(network.blocks("decoder"))
        ]
        passed_on = [*(each.output for each in blocks[:-1]), stack.norm(blocks[-1].output)]
    except (AttributeError, IndexError):
        raise refusal from None
    if not all(map(_agree, passed_on, states[1:])):
        raise refusal
    return blocks
