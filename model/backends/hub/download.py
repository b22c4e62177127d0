"""Finding a hub model's files, on this machine first, and fetching them when asked."""

import io
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from tqdm.asyncio import tqdm_asyncio

from model.backends.hub import folder as layout
from model.backends.hub.download_errors import disk_full, explained
from model.backends.hub.refusals import check_memory, pickle_only
from model.support.errors import HeedmapError

_SETTINGS = ("config.json", "generation_config.json", "tokenizer_config.json", "*_tokens*.json")
_SMALL_FILES = (*_SETTINGS, "chat_template.jinja", layout.ADAPTER_CONFIG, *layout.VOCABULARIES)
Files = dict[str, int]  # each file's size, by its path in the repository
OnProgress = Callable[[float], object]


def cached_folder(name: str, as_base: bool = False) -> Path | None:
    """The model's folder if all of it was downloaded before. Never touches the network."""
    try:
        found = (
            hub.try_to_load_from_cache(name, file)
            for file in (layout.CONFIG, layout.ADAPTER_CONFIG, "modules.json")
        )
        path = next((path for path in found if isinstance(path, str)), None)
        if path is None:
            return None
        folder = layout.model_folder(Path(path).parent)
        if layout.is_adapter(folder):
            base = layout.base_of(name, folder / layout.ADAPTER_CONFIG)
            whole = not as_base and cached_folder(base, as_base=True) is not None
        else:
            whole = layout.has_vocabulary(folder)
        return folder if whole and all(f.is_file() for f in layout.weight_files(folder)) else None
    except (errors.HFValidationError, HeedmapError):
        return None


def _small_file(name: str, file: str) -> Path:
    return Path(hub.hf_hub_download(name, file, tqdm_class=_Unseen))


def _repository_files(name: str) -> tuple[Files, str | None]:
    """What Heedmap needs of one repository, and the name of its base if it is an adapter."""
    with explained(name):
        info = hub.model_info(name, files_metadata=True, timeout=20)
        sizes = {file.rfilename: file.size for file in info.siblings or ()}
        nested = (path for path in sizes if fnmatch(path, layout.NESTED + layout.CONFIG))
        prefix = next(nested, layout.CONFIG).removesuffix(layout.CONFIG)
        here = {path.removeprefix(prefix) for path in sizes if path.startswith(prefix)}
        if not {layout.CONFIG, layout.ADAPTER_CONFIG} & here:
            raise HeedmapError(f"{name} has no config.json, so it is not a transformers model.")
        base, config = None, {}
        if layout.WEIGHTS in here:
            weights = [layout.WEIGHTS]
        elif layout.WEIGHTS_INDEX in here:
            index = _small_file(name, prefix + layout.WEIGHTS_INDEX)
            weights = [layout.WEIGHTS_INDEX, *layout.shards(index)]
        elif {layout.ADAPTER_WEIGHTS, layout.ADAPTER_CONFIG} <= here:
            weights = [layout.ADAPTER_WEIGHTS]
            base = layout.base_of(name, _small_file(name, layout.ADAPTER_CONFIG))
        else:
            raise pickle_only(name)
        if missing := sorted({*weights} - here):
            raise HeedmapError(f"{name} lacks its file {missing[0]}. Tell its owner.")
        if base is None:
            config = layout.checked_config(name, _small_file(name, prefix + layout.CONFIG))
        small = [f for f in here if "/" not in f and any(fnmatch(f, p) for p in _SMALL_FILES)]
        wanted = [prefix + file for file in (*sorted(small), *weights)]
        wanted += ["modules.json"] if prefix and "modules.json" in sizes else []
        files = {
            path: sizes[path] or hub.get_hf_file_metadata(hub.hf_hub_url(name, path)).size or 0
            for path in wanted
        }
    halved = "16" in str(config.get("dtype") or config.get("torch_dtype"))
    stored = sum(files[prefix + file] for file in weights)
    parameters = info.safetensors.total if info.safetensors else 0
    check_memory(name, 4 * parameters or stored * (2 if halved else 1))
    return files, base


def _repositories(name: str) -> dict[str, Files]:
    files, base = _repository_files(name)
    if base is None or cached_folder(base):
        return {name: files}
    return {base: _repository_files(base)[0], name: files}


def files_to_fetch(name: str) -> Files:
    """The size of each file that is needed. Reads the config, to refuse what would not open."""
    return {
        f"{repository}/{path}": size
        for repository, files in _repositories(name).items()
        for path, size in files.items()
    }


class _Unseen(tqdm_asyncio):  # type: ignore[type-arg]
    """A bar that counts, and draws nowhere."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)
        options.update(file=io.StringIO(), disable=False)
        super().__init__(*args, **options)


def _fetch(name: str, files: Files, on_bytes: OnProgress | None) -> Path:
    """The client counts on threads of its own. `on_bytes` is called on this one."""
    if on_bytes is None:
        with explained(name):
            return Path(hub.snapshot_download(name, allow_patterns=list(files)))
    bars: list[_Unseen] = []
    fetched: Future[str] = Future()

    class Counted(_Unseen):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            bars.append(self)

    def work() -> None:
        try:
            with explained(name):
                path = hub.snapshot_download(name, allow_patterns=list(files), tqdm_class=Counted)
            fetched.set_result(path)
        except HeedmapError as error:
            fetched.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([fetched], timeout=0.1).done:
        on_bytes(max((bar.n for bar in bars if bar.unit == "B"), default=0))
    return Path(fetched.result())


def download(name: str, on_progress: OnProgress | None = None) -> Path:
    """Fetch the model, and its base if it is an adapter. With no `on_progress`, draw a bar."""
    repositories = _repositories(name)
    finished, total = 0, sum(sum(files.values()) for files in repositories.values())
    cache = Path(hub.constants.HF_HUB_CACHE)  # it exists, since the config was saved there
    if total > shutil.disk_usage(cache).free:
        raise HeedmapError(disk_full(name))

    def report(received: float) -> None:
        if on_progress:
            on_progress(min(1.0, (finished + received) / max(1, total)))

    for repository, files in repositories.items():
        folder = _fetch(repository, files, report if on_progress else None)
        finished += sum(files.values())
        report(0)
    return layout.model_folder(folder)
