"""What a model's folder holds, read from its small files alone."""

import json
from pathlib import Path
from typing import Any

from model.backends.hub.refusals import check_stacks, not_text
from model.support.errors import HeedmapError

CONFIG, WEIGHTS, WEIGHTS_INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
NESTED = "0_*/"  # where sentence-transformers used to put the model, as in 0_Transformer/
MODULES = "modules.json"  # which names that folder
TOKENIZER, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
SMALL_FILES = (
    "generation_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    TOKENIZER,
)
VOCABULARIES = (TOKENIZER, "*vocab*", "merges.txt", "*.model", "*.spm", "*.codes", "*.tokenizer")
_NEED_NO_VOCABULARY = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
_IMAGE_OR_AUDIO_KEYS = {"image_size", "vision_config", "num_mel_bins", "conv_dim", "audio_config"}


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        settings = None
    if not isinstance(settings, dict):
        raise HeedmapError(f"{path} is missing or damaged. Copy or download the model again.")
    return settings


def model_folder(folder: Path) -> Path:
    return next((config.parent for config in folder.glob(NESTED + CONFIG)), folder)


def is_adapter(folder: Path) -> bool:
    has_own_weights = (folder / WEIGHTS).is_file() or (folder / WEIGHTS_INDEX).is_file()
    return (folder / ADAPTER_CONFIG).is_file() and not has_own_weights


def holds_hub_model(folder: Path) -> bool:
    try:
        return is_adapter(folder) or "model_type" in read_settings(model_folder(folder) / CONFIG)
    except HeedmapError:
        return False  # loading it as our own checkpoint will name the file at fault


def has_vocabulary(folder: Path) -> bool:
    """Whether the folder has vocabulary files, or a byte-level tokenizer that needs none."""
    settings = (folder / file for file in (TOKENIZER_CONFIG, CONFIG))
    classes = (read_settings(path).get("tokenizer_class") for path in settings if path.is_file())
    listed = any(any(folder.glob(pattern)) for pattern in VOCABULARIES)
    return listed or any(each in _NEED_NO_VOCABULARY for each in classes)


def base_of(name: str, adapter_config: Path) -> str:
    """The base model's name or path, with the revision that the adapter was trained on."""
    config = read_settings(adapter_config)
    base = config.get("base_model_name_or_path")
    if not base or not isinstance(base, str):
        raise HeedmapError(
            f"{name} is an adapter that does not name its base model. Set base_model_name_or_path "
            f"in {ADAPTER_CONFIG}."
        )
    return f"{base}@{revision}" if (revision := config.get("revision")) else base


def shards(index: Path) -> list[str]:
    files = read_settings(index).get("weight_map")
    if not files or not isinstance(files, dict):
        raise HeedmapError(f"{index} lists no weights. Copy or download the model again.")
    return sorted({Path(str(file)).name for file in files.values()})


def weight_files(folder: Path) -> list[Path]:
    """As transformers does, prefer one whole file: an index beside it is left over."""
    if is_adapter(folder):
        return [folder / ADAPTER_WEIGHTS]
    if (folder / WEIGHTS).is_file() or not (folder / WEIGHTS_INDEX).is_file():
        return [folder / WEIGHTS]
    return [folder / shard for shard in shards(folder / WEIGHTS_INDEX)]


def checked_config(name: str, path: Path) -> dict[str, Any]:
    """The config of a text model that transformers has the code for."""
    from transformers import CONFIG_MAPPING  # slow, and our own models do without it

    config = read_settings(path)
    model_type = config.get("model_type")
    if not isinstance(model_type, str):
        raise HeedmapError(f"{path} names no model type. Replace it.")
    if model_type not in CONFIG_MAPPING:
        if "auto_map" in config:
            raise HeedmapError(
                f"{name} needs its authors' own code, and Heedmap never runs remote code. "
                "Choose a model that transformers supports natively."
            )
        raise HeedmapError(f"transformers does not know {name}'s type {model_type!r}. Upgrade it.")
    parts = [config, *(config.get(stack) for stack in ("encoder", "decoder"))]
    keys = {key for part in parts if isinstance(part, dict) for key in part}
    if not any(key.endswith("vocab_size") for key in keys) or _IMAGE_OR_AUDIO_KEYS & keys:
        raise not_text(name)
    check_stacks(name, config)
    return config
