"""Patching all 144 heads of GPT-2, beside a loop of hooked forward passes. One thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
import transformers as hf
from torch import Tensor

import heedmap
from benchmarks.measure import Row, alternate, milliseconds

NAME = "openai-community/gpt2"
TEXT = "When Mary and John went to the store, John gave a drink to"
OTHER = "When Mary and John went to the store, Mary gave a drink to"
ANSWER, RIVAL = " Mary", " John"


@torch.inference_mode()
def hooked_loop(network: Any, tokenizer: Any) -> dict[tuple[int, int], float]:
    """The usual way, at its best: no cache, no gradients, and logits for the last token only."""
    ids, other = (torch.tensor([tokenizer.encode(text)]) for text in (TEXT, OTHER))
    (answer,), (rival,) = tokenizer.encode(ANSWER), tokenizer.encode(RIVAL)
    projections = [block.attn.c_proj for block in network.transformer.h]
    width = network.config.n_embd // network.config.n_head

    def measure(tokens: Tensor) -> float:
        logits = network(tokens, use_cache=False, logits_to_keep=1).logits[0, -1]
        return float(logits[answer] - logits[rival])

    donors: list[Tensor] = []
    hooks = [p.register_forward_pre_hook(lambda _, z: donors.append(z[0])) for p in projections]
    measure(other)
    for hook in hooks:
        hook.remove()

    def patch(layer: int, head: int, _: object, inputs: tuple[Tensor]) -> None:
        columns = slice(head * width, (head + 1) * width)
        inputs[0][..., columns] = donors[layer][..., columns]

    intact, drops = measure(ids), {}
    for layer, projection in enumerate(projections):
        for head in range(network.config.n_head):
            with projection.register_forward_pre_hook(partial(patch, layer, head)):
                drops[layer, head] = intact - measure(ids)
    return drops


def patching(rounds: int = 3) -> Iterator[Row]:
    torch.set_num_threads(1)
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    model = heedmap.load(NAME)
    network = hf.AutoModelForCausalLM.from_pretrained(NAME)
    tokenizer = hf.AutoTokenizer.from_pretrained(NAME)
    ours: dict[tuple[int, int], float] = {}
    theirs: dict[tuple[int, int], float] = {}

    def batched() -> None:
        heads = model.head_effects(TEXT, method="patch", answer=ANSWER, against=RIVAL, other=OTHER)
        ours.update({(each.layer, each.head): each.score for each in heads})

    times = alternate(
        lambda: milliseconds(batched),
        lambda: milliseconds(lambda: theirs.update(hooked_loop(network, tokenizer))),
        rounds,
    )
    assert max(abs(ours[head] - drop) for head, drop in theirs.items()) < 1e-3
    yield Row(f"Patching {len(ours)} heads of gpt2, beside hooked passes", *times, "ms", 1 / 2)
