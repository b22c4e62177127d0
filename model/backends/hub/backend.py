"""From a transformers model in memory to a Backend that has passed the checks at load."""

from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from model.backends.base import Backend, Task
from model.backends.hub.inspection import Findings, inspect
from model.backends.hub.memory import check_memory
from model.backends.hub.network import Network, row_of
from model.backends.hub.reader import HubReader
from model.backends.hub.refusals import (
    check_adapter,
    check_stacks,
    no_tokenizer,
    not_text,
    refuse_if_quantized,
)
from model.backends.hub.tokenizer import HubTokenizer
from model.backends.hub.writer import HubWriter
from model.support.errors import HeedmapError
from model.support.wording import reason_of

FINE_TUNED: dict[str, Task] = {
    "ForSequenceClassification": "classify",
    "ForTokenClassification": "tag",
    "ForQuestionAnswering": "answer",
}
_PROBE_TEXT = "The cat sat on the mat."
_PROBE_TOKENS = 8


def wrap_model(given: object, tokenizer: object = None) -> Backend:
    """`given` may hold the model: a pipeline, a PeftModel, a compiled model and their like."""
    network = _unwrapped(given)
    name = (network.name_or_path or "").rstrip("/").rpartition("/")[2] or type(network).__name__
    if network.main_input_name != "input_ids":
        raise not_text(name)
    check_stacks(name, network.config.to_dict())
    tokenizer = getattr(given, "tokenizer", None) if tokenizer is None else tokenizer
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise HeedmapError(f"wrap() needs the model's tokenizer, not {type(tokenizer).__name__}.")
    copied = (p for p in network.parameters() if p.dtype != torch.float32 or not p.is_cpu)
    check_memory(name, 4 * sum(parameter.numel() for parameter in copied))
    return make_backend(name, network, tokenizer)


def _unwrapped(given: object) -> Any:
    holder = given if isinstance(given, nn.Module) else getattr(given, "model", None)
    if not isinstance(holder, nn.Module):
        raise HeedmapError(f"wrap() needs a transformers model, not {type(given).__name__}.")
    for module in holder.modules():  # outermost first
        if isinstance(module, PreTrainedModel):
            return module
        check_adapter(getattr(module, "active_peft_config", None))
    raise HeedmapError(
        f"This {type(given).__name__} holds no transformers model. To run your own module, give "
        "wrap() encode=, decode= and context=. To watch one call of it, use heedmap.record()."
    )


def make_backend(name: str, original: Any, inner_tokenizer: Any) -> Backend:
    task = next((t for end, t in FINE_TUNED.items() if _is_a(original, end)), None)
    predicts = task is None and original.get_output_embeddings() is not None
    if task is None and not predicts:
        original = original.base_model  # drop a head whose output we cannot interpret
    tokenizer = HubTokenizer(inner_tokenizer)
    _check_tokenizer(name, tokenizer, len(original.get_input_embeddings().weight))
    found = _inspected(name, original, tokenizer, predicts)
    if predicts and "decoder" in found.network.stacks:
        return HubWriter(name, found, tokenizer)
    fills = predicts and tokenizer.mask_id is not None
    return HubReader(name, task or ("fill" if fills else "read"), found, tokenizer)


def _is_a(network: Any, ending: str) -> bool:
    return any(kind.__name__.endswith(ending) for kind in type(network).__mro__)


def _check_tokenizer(name: str, tokenizer: HubTokenizer, embeddings: int) -> None:
    size = len(tokenizer.inner)
    if size - len(tokenizer.special_ids) < 2:
        raise no_tokenizer(name)
    # Some tokenizers end with added tokens that the model is never given.
    if any(token not in tokenizer.added for token in range(embeddings, size)):
        raise HeedmapError(
            f"{name}'s tokenizer has {size} tokens and the model {embeddings}. Use the tokenizer "
            "that the model was trained with."
        )


def _inspected(name: str, original: Any, tokenizer: HubTokenizer, writes: bool) -> Findings:
    """Through our `attend` if that gives the model's own results, and else with weights alone."""
    ids = [piece.id for piece in tokenizer.encode(_PROBE_TEXT).pieces]
    ids = ids[:-1][: _PROBE_TOKENS - 1] + ids[-1:]  # a classifier may look for the closing token
    for routed in (True, False):
        try:
            with torch.no_grad():
                network = Network(original, routed, row_of(ids))
            return inspect(network, row_of(ids), writes)
        except Exception as error:  # an unknown architecture can fail in any way
            reason = reason_of(error)
    refuse_if_quantized(name, original.config)
    raise HeedmapError(
        f"Heedmap cannot draw {name} ({original.config.model_type}) truthfully, so it will not: "
        f"{reason}. The families that work are listed in docs/models.md."
    )
