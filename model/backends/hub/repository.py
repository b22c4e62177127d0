"""Which files a hub model needs, and their sizes. What would not open is refused here.

As transformers does, this asks for each file by name: the client retries those requests, and
every mirror answers them.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import huggingface_hub as hub

from model.backends.hub import folder as layout
from model.backends.hub.cache import cached_folder
from model.backends.hub.download_errors import explained, is_absent, no_config
from model.backends.hub.memory import check_memory
from model.backends.hub.refusals import pickle_only
from model.backends.hub.silent_bar import SilentBar
from model.backends.hub.suggested import full_name, split_revision
from model.support.errors import HeedmapError

Files = dict[str, hub.DryRunFileInfo]  # by path in the repository


@dataclass(frozen=True)
class Plan:
    """One commit of one repository."""

    name: str
    snapshot: Path  # its folder in the cache, which is named by the commit
    prefix: str  # the model's folder within that, if it is nested
    files: Files
    base: str | None  # if it is an adapter

    @property
    def missing(self) -> dict[str, int]:
        """The size of each file that is not in the cache."""
        return {
            path: 0 if file.is_cached else file.file_size or 0
            for path, file in self.files.items()
            if not (self.snapshot / path).is_file()
        }


def plans(name: str) -> list[Plan]:
    """For the model, after its base if it is an adapter and that is not here."""
    own = _plan(name)
    if own.base is None or cached_folder(own.base):
        return [own]
    return [_plan(full_name(own.base)), own]


def download_size(name: str) -> int:
    return sum(sum(plan.missing.values()) for plan in plans(name))


def _ask(repository: str, revision: str | None, file: str, **options: Any) -> Any:
    """What hf_hub_download returns, or None if there is no such file."""
    try:
        return hub.hf_hub_download(
            repository, file, revision=revision, tqdm_class=SilentBar, **options
        )
    except Exception as error:
        if is_absent(error):
            return None
        raise


def _plan(name: str) -> Plan:
    repository, revision = split_revision(name)
    with explained(name), ThreadPoolExecutor(8) as pool:
        first = (layout.CONFIG, layout.ADAPTER_CONFIG, layout.MODULES)
        found = next(filter(None, (_ask(repository, revision, file) for file in first)), None)
        if found is None:
            raise HeedmapError(no_config(name))
        snapshot = Path(found).parent
        ask = partial(_ask, repository, snapshot.name)  # one commit, even if the branch moves

        def existing(*files: str) -> Files:
            paths = [prefix + file for file in files]
            answers = pool.map(partial(ask, dry_run=True), paths)
            return {path: file for path, file in zip(paths, answers, strict=True) if file}

        prefix = "" if layout.holds_hub_model(snapshot) else _nested(ask(layout.MODULES))
        config_path = ask(prefix + layout.CONFIG)
        base, config = None, {}
        weights = existing(layout.WEIGHTS)
        if not weights and (index := ask(prefix + layout.WEIGHTS_INDEX)):
            weights = existing(*(shards := layout.shards(Path(index))))
            if lost := [shard for shard in shards if prefix + shard not in weights]:
                raise HeedmapError(f"{name} lacks its file {lost[0]}. Tell its owner.")
        if not weights and (adapter := ask(layout.ADAPTER_CONFIG)):
            base, weights = layout.base_of(name, Path(adapter)), existing(layout.ADAPTER_WEIGHTS)
        if base is None:
            if config_path is None:
                raise HeedmapError(no_config(name))
            config = layout.checked_config(name, Path(config_path))
        if not weights:
            raise pickle_only(name)
        stored = sum(file.file_size or 0 for file in weights.values())
        halved = "16" in str(config.get("dtype") or config.get("torch_dtype"))
        check_memory(name, stored + stored * (2 if halved else 1))

        # In the cache this file marks a model as whole, so it goes there last of all.
        with TemporaryDirectory() as aside:
            settings = ask(prefix + layout.TOKENIZER_CONFIG, cache_dir=aside)
            tokenizer = layout.read_settings(Path(settings)) if settings else {}
        files = existing(*layout.SMALL_FILES, *_vocabularies(config, tokenizer)) | weights
        files |= existing(layout.TOKENIZER_CONFIG) if settings else {}
    return Plan(name, snapshot, prefix, files, base)


def _nested(modules: str | None) -> str:
    """The folder of the first module that sentence-transformers lists, as "0_Transformer/"."""
    try:
        path = json.loads(Path(modules or "").read_bytes())[0]["path"]
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return f"{path}/" if path else ""


def _vocabularies(config: dict[str, Any], tokenizer: dict[str, Any]) -> list[str]:
    """The files of each tokenizer class that transformers might choose for this model."""
    from transformers.models.auto import tokenization_auto as auto

    model_type = (config.get("encoder") or config).get("model_type", "")
    named = [each.get("tokenizer_class") for each in (tokenizer, config)]
    names = filter(None, [*named, auto.TOKENIZER_MAPPING_NAMES.get(model_type)])
    classes = filter(None, map(auto.tokenizer_class_from_name, names))
    # A class whose package is not installed raises when it is asked for any attribute.
    usable = (each for each in classes if "is_dummy" not in dir(each))
    files = {file for each in usable for file in each.vocab_files_names.values()}
    return sorted({*files, "tokenizer.model"} - {layout.TOKENIZER_CONFIG, *layout.SMALL_FILES})
