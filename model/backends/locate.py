"""From a name or a path to a loaded model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from model.backends.hub import has_extra, require_extra
from model.backends.hub.folder import ADAPTER_CONFIG, CONFIG, WEIGHTS, holds_hub_model
from model.backends.hub.suggested import HUB_ADDRESS, split_revision
from model.support.errors import HeedmapError

if TYPE_CHECKING:
    from model.backends.base import Backend

BUNDLED_FOLDER = Path(__file__).resolve().parents[2] / "checkpoints"
DEFAULT_MODEL = "en-fr"
BUNDLED_MODELS = (DEFAULT_MODEL, "zh-en")


def find_folder(source: str | os.PathLike[str]) -> Path | None:
    """The folder that `source` names, or None if it can only be a hub name."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source).strip():
        raise HeedmapError(f"{source!r} is not a model. Give a name, such as 'en-fr', or a folder.")
    if source in BUNDLED_MODELS:
        return BUNDLED_FOLDER / source
    spelled = os.fspath(source)
    path = Path(os.path.expanduser(spelled))
    if os.path.isdir(path):
        return path
    if os.path.isfile(path):
        raise HeedmapError(f"{path} is a file. Give the folder that holds the model's config.json.")
    if address := HUB_ADDRESS.match(spelled):
        inside = (address["path"] or "").strip("/")
        if subfolder := inside if address["page"] == "tree" else inside.rpartition("/")[0]:
            raise HeedmapError(
                f"That address is of {subfolder}, a folder inside {address['repository']}. Give "
                "the model's own page, or download that folder and give its path."
            )
        return None
    slashes = split_revision(spelled)[0].count("/")
    like_a_path = spelled.startswith((".", "~", "/")) or "\\" in spelled or slashes > 1
    if like_a_path or not isinstance(source, str):
        raise HeedmapError(f"There is no folder {path}. Check the path.")
    return None


def is_downloaded(name: str) -> bool:
    if not has_extra():
        return False
    from model.backends.hub.cache import cached_folder

    return cached_folder(name) is not None


def _check_for_a_model(folder: Path) -> None:
    """Say what a folder holds when no model was ever saved in it."""
    if (folder / CONFIG).exists() or (folder / WEIGHTS).exists():
        return
    below = (f"{depth}{file}" for depth in ("*/", "*/*/") for file in (CONFIG, ADAPTER_CONFIG))
    if inner := next((found for each in below for found in sorted(folder.glob(each))), None):
        raise HeedmapError(f"{folder} is not a model, but holds one. Give {inner.parent}.")
    if pickle := next((f for end in ("pt", "pth", "ckpt") for f in folder.glob(f"*.{end}")), None):
        raise HeedmapError(
            f"{folder} holds {pickle.name}, which only its own code can open. Load that model in "
            "Python, and pass it to heedmap.wrap()."
        )


def load_backend(
    source: str | os.PathLike[str], on_progress: Callable[[float], object] | None = None
) -> "Backend":
    """Load a bundled model, a folder, or a hub model. Imports wait until they are needed."""
    folder = find_folder(source)
    if folder is None or holds_hub_model(folder):
        require_extra(os.fspath(source))
        from model.backends.hub.loading import load_hub_model

        return load_hub_model(folder or os.fspath(source), on_progress)
    _check_for_a_model(folder)

    from model.backends.checkpoint import load_checkpoint
    from model.backends.translator import Translator

    return Translator(folder.resolve().name, load_checkpoint(folder))
