"""Finding a hub model's files, on this machine first, and fetching them when asked."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import psutil
from huggingface_hub import errors
from tqdm import tqdm

from model.support.errors import HeedmapError

WEIGHTS, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "*.model", "*.spm")
_SETTINGS = ("config.json", "generation_config.json", "tokenizer_config.json", "*_tokens*.json")
_WANTED = (*_SETTINGS, *_TOKENIZER_FILES, WEIGHTS_INDEX, WEIGHTS, "model-*-of-*.safetensors")


def pickle_only(name: object) -> HeedmapError:
    return HeedmapError(
        f"{name} has no safetensors weights. Heedmap does not open pickle files such as "
        "pytorch_model.bin, because they can run code. If you trust the model, load it with "
        "transformers yourself and pass it to heedmap.wrap()."
    )


def check_memory(name: object, needed: int) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise HeedmapError(
            f"{name} is too large: it needs about {needed / 1e9:.1f} GB of memory and "
            f"{available / 1e9:.1f} GB is free. Choose a smaller model."
        )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn the hub client's errors into ones that say what to do."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    unknown = HeedmapError(
        f"Hugging Face has no model named {name!r}, and there is no such folder. Check the "
        "spelling; names look like google-bert/bert-base-uncased."
    )
    try:
        yield
    except errors.GatedRepoError:
        raise HeedmapError(
            f"{name} is gated. Accept its terms on its Hugging Face page, run `hf auth login`, "
            "and try again."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise unknown from None
    except errors.HfHubHTTPError as error:
        if error.response.status_code in (401, 403, 404):
            raise unknown from None
        raise HeedmapError(
            f"Hugging Face answered {error.response.status_code} for {name}. Try again later."
        ) from None
    except HeedmapError:
        raise
    except Exception as error:  # the client's network errors share no base class
        if isinstance(error, OSError) and error.filename:
            raise HeedmapError(f"{name} could not be saved: {error}. Check the disk.") from None
        raise HeedmapError(
            f"{name} is not on this machine, and Hugging Face cannot be reached. Connect to the "
            "network once to download it, or give the path of a local copy."
        ) from None


def weight_files(folder: Path) -> list[Path]:
    index = folder / WEIGHTS_INDEX
    if not index.is_file():
        return [folder / WEIGHTS]
    shards = set(json.loads(index.read_bytes())["weight_map"].values())
    return [folder / Path(shard).name for shard in sorted(shards)]


def cached_folder(name: str) -> Path | None:
    """The model's folder if it was downloaded before. Never touches the network."""
    try:
        config = hub.try_to_load_from_cache(name, "config.json")
    except errors.HFValidationError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZER_FILES)
    return folder if has_tokenizer and all(f.is_file() for f in weight_files(folder)) else None


def files_to_fetch(name: str) -> dict[str, int]:
    """Ask the hub for the size of each file that Heedmap needs. Weights come last."""
    with _explained(name):
        info = hub.model_info(name, files_metadata=True, timeout=20)
        listed = {
            file.rfilename: file.size for file in info.siblings or () if "/" not in file.rfilename
        }
        files = {
            file: size or hub.get_hf_file_metadata(hub.hf_hub_url(name, file)).size or 0
            for pattern in _WANTED
            for file, size in listed.items()
            if fnmatch(file, pattern)
        }
    if "config.json" not in files:
        raise HeedmapError(f"{name} has no config.json, so it is not a transformers model.")
    if not any(file.endswith(".safetensors") for file in files):
        raise pickle_only(name)
    check_memory(name, sum(files.values()))
    return files


def download(
    name: str,
    check_config: Callable[[Path], object],
    on_progress: Callable[[float], object] | None = None,
) -> Path:
    """Fetch the model. Its config is checked before the weights are paid for."""
    files = files_to_fetch(name)
    finished, total = 0, max(1, sum(files.values()))

    class Reporter(tqdm):  # type: ignore[misc]
        received = 0.0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if on_progress:
                on_progress(min(1.0, (finished + self.received) / total))

    for file, size in files.items():
        with _explained(name):
            path = hub.hf_hub_download(name, file, tqdm_class=Reporter if on_progress else None)
        if file == "config.json":
            check_config(Path(path).parent)
        finished += size
    return Path(path).parent
