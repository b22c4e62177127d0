"""Opening a transformers model from a folder or the hub: no pickle, no remote code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers

from model.backends.base import Backend
from model.backends.hub import folder as layout
from model.backends.hub.adapters import adapted, base_folder
from model.backends.hub.backend import make_backend
from model.backends.hub.download import OnProgress, cached_folder, download
from model.backends.hub.pretrained import SAFE, pretrained, without_random_weights
from model.backends.hub.suggested import full_name
from model.backends.vocabulary import lay_out_for_decoding
from model.support.errors import HeedmapError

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
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **SAFE)
    if network.can_generate() and (output_layer := network.get_output_embeddings()) is not None:
        lay_out_for_decoding(output_layer.weight)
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
