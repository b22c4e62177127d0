"""Opening a transformers model from a folder or the hub: no pickle, no remote code."""

import json
import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers
from transformers.models.auto import modeling_auto

from model.backends.hub.backend import HubModel, not_text
from model.backends.hub.download import (
    cached_folder,
    check_memory,
    download,
    pickle_only,
    weight_files,
)
from model.backends.hub.suggested import full_name
from model.support.errors import HeedmapError

_LOADING = threading.Lock()  # from_pretrained changes process-wide settings while it runs
_SAFE = {"local_files_only": True, "trust_remote_code": False}
_HEADS = {
    transformers.AutoModelForSeq2SeqLM: (
        "ForConditionalGeneration",
        "MTModel",
        "T5WithLMHeadModel",
    ),
    transformers.AutoModelForMaskedLM: ("ForMaskedLM", "ForPreTraining"),
    transformers.AutoModelForCausalLM: ("ForCausalLM", "LMHeadModel"),
    transformers.AutoModelForTextEncoding: ("EncoderModel",),
}


def _choose_class(name: str, folder: Path) -> Any:
    """The class with the checkpoint's own token-predicting head, or else with no head."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        model_type = str(config["model_type"])
    except (ValueError, KeyError, TypeError):
        raise HeedmapError(f"{folder / 'config.json'} names no model type. Replace it.") from None
    if model_type not in modeling_auto.MODEL_MAPPING_NAMES:
        if "auto_map" in config:
            raise HeedmapError(
                f"{name} needs its authors' own code, and Heedmap never runs remote code. "
                "Choose a model that transformers supports natively."
            )
        raise HeedmapError(f"transformers does not know {name}'s type {model_type!r}. Upgrade it.")
    seen_or_heard = {"image_size", "vision_config", "num_mel_bins", "conv_dim", "audio_config"}
    if "vocab_size" not in config or seen_or_heard & config.keys():
        raise not_text(name)
    saved_as = str((config.get("architectures") or [""])[0])
    return next(
        (auto for auto, ends in _HEADS.items() if saved_as.endswith(ends)), transformers.AutoModel
    )


def _check_weights(name: str, folder: Path) -> None:
    parameters = 0
    for path in weight_files(folder):
        if not path.is_file():
            if any(folder.glob("*.bin")):
                raise pickle_only(name)
            raise HeedmapError(f"{path} is missing. Copy or download the model again.")
        try:
            with safetensors.safe_open(path, "np") as file:
                shapes = [file.get_slice(key).get_shape() for key in list(file.keys())]
        except safetensors.SafetensorError:
            raise HeedmapError(f"{path} is damaged. Delete it and get it again.") from None
        parameters += sum(map(math.prod, shapes))
    check_memory(name, 4 * parameters)  # in float32


def _lay_out_for_decoding(network: Any) -> None:
    """Store the vocabulary matrix column by column. The values and shape stay the same.

    Every step multiplies one vector by it, which torch does up to twice as fast in this order.
    """
    if (layer := network.get_output_embeddings()) is not None:
        layer.weight.data = layer.weight.data.T.contiguous().T


def load_hub_model(
    source: str | Path, on_progress: Callable[[float], object] | None = None
) -> HubModel:
    if isinstance(source, Path):
        name, folder = source.resolve().name, source
    else:
        name = full_name(source)
        folder = cached_folder(name) or download(
            name, lambda f: _choose_class(name, f), on_progress
        )
    auto = _choose_class(name, folder)
    with _LOADING:
        verbosity = transformers.logging.get_verbosity()
        had_bars = transformers.logging.is_progress_bar_enabled()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            _check_weights(name, folder)
            network, report = auto.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFE
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFE)
        except HeedmapError:
            raise
        except Exception as error:  # transformers raises many kinds for a broken folder
            reason = str(error).strip().partition("\n")[0]
            raise HeedmapError(f"{name} could not be opened ({reason}). Check its files.") from None
        finally:
            transformers.logging.set_verbosity(verbosity)
            if had_bars:
                transformers.logging.enable_progress_bar()
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise HeedmapError(
            f"{name} lacks weights such as {missing[0]}, and random ones would draw a false "
            "picture. Get a complete copy of the model."
        )
    if network.can_generate():
        _lay_out_for_decoding(network)
    return HubModel(name, network, tokenizer)
