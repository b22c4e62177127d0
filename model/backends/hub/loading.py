"""Opening a transformers model from a folder or the hub: no pickle, no remote code."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers

from model.backends.base import Backend
from model.backends.hub import folder as layout
from model.backends.hub.backend import check_adapter, make_backend
from model.backends.hub.download import OnProgress, cached_folder, download
from model.backends.hub.refusals import check_memory, pickle_only
from model.backends.hub.suggested import full_name
from model.support.errors import HeedmapError

_LOADING = threading.Lock()  # from_pretrained changes process-wide settings while it runs
_SAFE = {"local_files_only": True, "trust_remote_code": False}
# How a model's class name ends, or an adapter's task, for each head that we can read.
_HEADS = {
    "AutoModelForSeq2SeqLM": (
        "ForConditionalGeneration",
        "MTModel",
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


def load_hub_model(source: str | Path, on_progress: OnProgress | None = None) -> Backend:
    if isinstance(source, Path):
        name, folder = source.resolve().name, layout.model_folder(source)
    else:
        name = full_name(source)
        folder = cached_folder(name) or download(name, on_progress)
    with _opening(name):
        if layout.is_adapter(folder):
            base = _base_folder(name, folder)
            network = _adapted(name, folder, base)
            folder = folder if layout.has_vocabulary(folder) else base
        else:
            network, missing = _pretrained(name, folder)
            network = _without_random_weights(name, network, missing)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFE)
    if network.can_generate():
        _lay_out_for_decoding(network)
    return make_backend(name, network, tokenizer)


@contextmanager
def _opening(name: str) -> Iterator[None]:
    """Keep transformers quiet, and turn what it raises into a message."""
    with _LOADING:
        verbosity = transformers.logging.get_verbosity()
        had_bars = transformers.logging.is_progress_bar_enabled()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            yield
        except HeedmapError:
            raise
        except Exception as error:  # transformers raises many kinds for a broken folder
            reason = str(error).strip().partition("\n")[0]
            raise HeedmapError(f"{name} could not be opened ({reason}). Check its files.") from None
        finally:
            transformers.logging.set_verbosity(verbosity)
            if had_bars:
                transformers.logging.enable_progress_bar()


def _shapes(name: str, folder: Path) -> dict[str, list[int]]:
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


def _pretrained(name: str, folder: Path, head: str = "", **options: Any) -> tuple[Any, set[str]]:
    """The model, with its own head unless another is named, and the weights its files lack."""
    config = layout.checked_config(name, folder / layout.CONFIG)
    check_memory(name, 4 * sum(map(math.prod, _shapes(name, folder).values())))
    head = head or str((config.get("architectures") or [""])[0])
    auto = next((auto for auto, ends in _HEADS.items() if head.endswith(ends)), "AutoModel")
    network, report = getattr(transformers, auto).from_pretrained(
        folder,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **_SAFE,
        **options,
    )
    return network, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def _without_random_weights(name: str, network: Any, missing: set[str]) -> Any:
    """Sentence embedders are saved without the head that their config names. Leave it off."""
    body = "" if network.base_model is network else f"{network.base_model_prefix}."
    if lacking := sorted(key for key in missing if key.startswith(body) and "pooler" not in key):
        raise HeedmapError(
            f"{name} lacks weights such as {lacking[0]}, and random ones would draw a false "
            "picture. Get a complete copy of the model."
        )
    return network.base_model if missing else network


def _base_folder(name: str, adapter: Path) -> Path:
    base = layout.base_of(name, adapter / layout.ADAPTER_CONFIG)
    local = (path for path in (adapter / base, adapter.parent / base, Path(base)) if path.is_dir())
    if found := next(local, None) or cached_folder(base) or cached_folder(full_name(base)):
        return layout.model_folder(found)
    raise HeedmapError(
        f"{name} is an adapter for {base}, which is not on this machine. Open that model once to "
        f"download it, or put its folder in {layout.ADAPTER_CONFIG} as base_model_name_or_path."
    )


def _adapted(name: str, adapter: Path, base: Path) -> Any:
    """The base model with the adapter merged into it."""
    try:
        import peft
    except ImportError:
        raise HeedmapError(
            f"{name} is an adapter, which needs peft. Run: pip install peft"
        ) from None

    saved = _shapes(name, adapter)
    config = peft.PeftConfig.from_pretrained(str(adapter))
    check_adapter(config)
    head = getattr(config.task_type, "value", config.task_type) or ""
    head = head or (config.auto_mapping or {}).get("base_model_class", "")
    network, missing = _pretrained(name, base, head, **_labels(adapter, base, saved))
    tables = [shape[0] for key, shape in saved.items() if key.endswith(_EMBEDDINGS)]
    if tables and tables[0] != len(network.get_input_embeddings().weight):  # it added tokens
        network.resize_token_embeddings(tables[0], mean_resizing=False)
    network = peft.PeftModel.from_pretrained(network, adapter, config=config).merge_and_unload()
    supplied = {key.removeprefix("base_model.model.") for key in saved}
    return _without_random_weights(name, network, missing - supplied)


_EMBEDDINGS = tuple(
    f".{table}{layer}.weight"
    for table in ("embed_tokens", "wte", "word_embeddings", "shared")
    for layer in ("", ".base_layer")
)
_CLASSIFIERS = (
    ".classifier.weight",
    ".score.weight",
    ".classifier.out_proj.weight",
    ".classification_head.out_proj.weight",
)


def _labels(adapter: Path, base: Path, saved: dict[str, list[int]]) -> dict[str, Any]:
    """An adapter brings its own classifier, and names the classes only if a config is beside it."""
    count = next((shape[0] for key, shape in saved.items() if key.endswith(_CLASSIFIERS)), None)
    if count is None:
        return {}
    configs = (folder / layout.CONFIG for folder in (adapter, base))
    named = (layout.read_settings(path).get("id2label") or {} for path in configs if path.is_file())
    names = next((each for each in named if len(each) == count), {})
    labels = {index: names.get(str(index), f"LABEL_{index}") for index in range(count)}
    return {"id2label": labels, "ignore_mismatched_sizes": True}


def _lay_out_for_decoding(network: Any) -> None:
    """Store the vocabulary matrix column by column. The values and shape stay the same.

    Every step multiplies one vector by it, which torch does up to twice as fast in this order.
    """
    if (layer := network.get_output_embeddings()) is not None:
        layer.weight.data = layer.weight.data.T.contiguous().T
