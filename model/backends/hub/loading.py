"""Opening a transformers model from a folder or the hub: no pickle, no remote code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers

from model.backends.base import Backend
from model.backends.hub import folder as layout
from model.backends.hub.adapters import adapted, base_folder
from model.backends.hub.backend import make_backend
from model.backends.hub.cache import cached_folder
from model.backends.hub.download import OnProgress, download
from model.backends.hub.pretrained import SAFE, pretrained, without_random_weights
from model.backends.hub.refusals import no_tokenizer
from model.backends.hub.suggested import full_name, split_revision
from model.backends.vocabulary import store_column_major
from model.support.errors import HeedmapError
from model.support.wording import reason_of

_LOADING = threading.Lock()  # from_pretrained changes process-wide settings while it runs


def load_hub_model(source: str | Path, on_progress: OnProgress | None = None) -> Backend:
    if isinstance(source, Path):
        name, folder = source.resolve().name, layout.model_folder(source)
    else:
        name = full_name(source)
        folder = cached_folder(name) or download(name, on_progress)
    with _opening(name):
        if layout.is_adapter(folder):
            base = base_folder(name, folder)
            network = adapted(name, folder, base)
            folder = folder if layout.has_vocabulary(folder) else base
        else:
            network, missing = pretrained(name, folder)
            network = without_random_weights(name, network, missing)
        if isinstance(source, str):  # transformers corrects some models' tokenizers by their names
            network.config.name_or_path = split_revision(name)[0]
        tokenizer = _tokenizer(name, folder, network.config)
    if network.can_generate() and (output_layer := network.get_output_embeddings()) is not None:
        store_column_major(output_layer.weight)
    return make_backend(name, network, tokenizer)


def _tokenizer(name: str, folder: Path, config: Any) -> Any:
    try:
        return transformers.AutoTokenizer.from_pretrained(folder, config=config, **SAFE)
    except Exception:
        if layout.has_vocabulary(folder):
            raise
        raise no_tokenizer(name) from None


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
            reason = reason_of(error)
            raise HeedmapError(f"{name} could not be opened ({reason}). Check its files.") from None
        finally:
            transformers.logging.set_verbosity(verbosity)
            if had_bars:
                transformers.logging.enable_progress_bar()
