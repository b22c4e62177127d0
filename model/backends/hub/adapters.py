"""Opening a LoRA adapter's folder on top of its base model."""

from pathlib import Path
from typing import Any

from model.backends.hub import folder as layout
from model.backends.hub.cache import cached_folder
from model.backends.hub.pretrained import pretrained, saved_shapes, without_random_weights
from model.backends.hub.refusals import check_adapter
from model.support.errors import HeedmapError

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


def base_folder(name: str, adapter: Path) -> Path:
    base = layout.base_of(name, adapter / layout.ADAPTER_CONFIG)
    spellings = (base, base.rpartition("@")[0] or base)  # a folder has no revisions
    paths = (root / each for each in spellings for root in (adapter, adapter.parent, Path()))
    local = (path for path in paths if path.is_dir())
    local = (path for path in local if not layout.is_adapter(path))  # it may share the base's name
    if found := next(local, None) or cached_folder(base):
        return layout.model_folder(found)
    raise HeedmapError(
        f"{name} is an adapter for {base}, which is not on this machine. Open that model once to "
        f"download it, or put its folder in {layout.ADAPTER_CONFIG} as base_model_name_or_path."
    )


def adapted(name: str, adapter: Path, base: Path) -> Any:
    """The base model with the adapter in it."""
    try:
        import peft
    except ImportError:
        raise HeedmapError(
            f"{name} is an adapter, which needs peft. Run: pip install peft"
        ) from None

    saved = saved_shapes(name, adapter)
    config = peft.PeftConfig.from_pretrained(str(adapter))
    check_adapter(config)
    head = getattr(config.task_type, "value", config.task_type) or ""
    head = head or (config.auto_mapping or {}).get("base_model_class", "")
    network, missing = pretrained(name, base, head, **_labels(adapter, base, saved))
    tables = [shape[0] for key, shape in saved.items() if key.endswith(_EMBEDDINGS)]
    if tables and tables[0] != len(network.get_input_embeddings().weight):  # it added tokens
        network.resize_token_embeddings(tables[0], mean_resizing=False)
    tuned = peft.PeftModel.from_pretrained(network, adapter, config=config)
    # Merging is faster to run, but where the embeddings are tied it would change both ends.
    at_an_end = any("lora_embedding" in key or "lm_head" in key for key in saved)
    network = tuned.get_base_model() if at_an_end else tuned.merge_and_unload()
    supplied = {key.removeprefix("base_model.model.") for key in saved}
    return without_random_weights(name, network, missing - supplied)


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
