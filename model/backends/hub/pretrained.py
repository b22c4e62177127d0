"""Reading a model's weights from its folder, with the head that it was saved with."""

import math
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers

from model.backends.hub import folder as layout
from model.backends.hub.memory import check_memory
from model.backends.hub.refusals import pickle_only
from model.support.errors import HeedmapError

SAFE = {"local_files_only": True, "trust_remote_code": False}
# How a model's class name ends, or an adapter's task, for each head that we can read.
_HEADS = {
    "AutoModelForSeq2SeqLM": (
        "ForConditionalGeneration",
        "MTModel",
        "EncoderDecoderModel",
        "T5WithLMHeadModel",
        "SEQ_2_SEQ_LM",
    ),
    "AutoModelForMaskedLM": ("ForMaskedLM", "BertForPreTraining", "AlbertForPreTraining"),
    "AutoModelForCausalLM": ("ForCausalLM", "LMHeadModel", "CAUSAL_LM"),
    "AutoModelForSequenceClassification": ("ForSequenceClassification", "SEQ_CLS"),
    "AutoModelForTokenClassification": ("ForTokenClassification", "TOKEN_CLS"),
    "AutoModelForQuestionAnswering": ("ForQuestionAnswering", "QUESTION_ANS"),
    "AutoModelForTextEncoding": ("EncoderModel",),
}


def saved_shapes(name: str, folder: Path) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = {}
    for path in layout.weight_files(folder):
        if not path.is_file():
            if any(folder.glob("*model*.bin")):
                raise pickle_only(name)
            raise HeedmapError(f"{path} is missing. Copy or download the model again.")
        try:
            with safetensors.safe_open(path, "np") as file:
                shapes |= {key: file.get_slice(key).get_shape() for key in list(file.keys())}
        except safetensors.SafetensorError:
            raise HeedmapError(f"{path} is damaged. Delete it and get it again.") from None
    return shapes


def pretrained(name: str, folder: Path, head: str = "", **options: Any) -> tuple[Any, set[str]]:
    """The model, with its own head unless another is named, and the weights its files lack."""
    config = layout.checked_config(name, folder / layout.CONFIG)
    float32 = 4 * sum(map(math.prod, saved_shapes(name, folder).values()))
    check_memory(name, float32 + sum(path.stat().st_size for path in layout.weight_files(folder)))
    head = head or str((config.get("architectures") or [""])[0])
    auto = next((auto for auto, ends in _HEADS.items() if head.endswith(ends)), "AutoModel")
    network, report = getattr(transformers, auto).from_pretrained(
        folder,
        use_safetensors=True,
        disable_mmap=True,  # mapped weights would change with their file, or crash if it shrank
        dtype=torch.float32,
        output_loading_info=True,
        **SAFE,
        **options,
    )
    return network, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def without_random_weights(name: str, network: Any, missing: set[str]) -> Any:
    """Refuse missing weights, but drop a missing head: sentence embedders are saved without."""
    body = "" if network.base_model is network else f"{network.base_model_prefix}."
    if lacking := sorted(key for key in missing if key.startswith(body) and "pooler" not in key):
        raise HeedmapError(
            f"{name} lacks weights such as {lacking[0]}, and random ones would draw a false "
            "picture. Get a complete copy of the model."
        )
    return network.base_model if missing else network
