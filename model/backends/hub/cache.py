"""Finding a whole model in Hugging Face's cache, whoever put it there. Never uses the network.

A file that is not cached may have failed to download, or may not be in the repository at all. The
cached listing or a .no_exist marker tells which. A tokenizer opens without tokenizer_config.json,
with the wrong settings, so a model is whole only if that file is cached or known not to exist.
"""

from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from model.backends.hub import folder as layout
from model.backends.hub.suggested import SUGGESTED, full_name, split_revision
from model.support.errors import HeedmapError


def cached_folder(name: str, as_base: bool = False) -> Path | None:
    """The model's folder, if all of it is there, and all of its base if it is an adapter."""
    repository, revision = split_revision(full_name(name))
    # The cache is keyed by the name that was typed, which may be gpt2 for openai-community/gpt2.
    former = [repository.rpartition("/")[2]] if repository in SUGGESTED.values() else []
    for candidate in (repository, *former):
        try:
            if folder := _whole_folder(candidate, revision, as_base):
                return folder
        except (ValueError, OSError, HeedmapError):  # not a name, or a damaged file
            continue
    return None


def _whole_folder(repository: str, revision: str | None, as_base: bool) -> Path | None:
    found = (
        hub.try_to_load_from_cache(repository, file, revision=revision)
        for file in (layout.CONFIG, layout.ADAPTER_CONFIG, layout.MODULES)
    )
    snapshot = next((Path(path).parent for path in found if isinstance(path, str)), None)
    if snapshot is None:
        return None
    folder = layout.model_folder(snapshot)
    if not all(file.is_file() for file in layout.weight_files(folder)):
        return None
    if layout.is_adapter(folder):
        base = layout.base_of(repository, folder / layout.ADAPTER_CONFIG)
        if as_base or cached_folder(base, as_base=True) is None:
            return None
        if not layout.has_vocabulary(folder):
            return folder
    whole = layout.has_vocabulary(folder) and not _lacks_settings(repository, snapshot, folder)
    return folder if whole else None


def _lacks_settings(repository: str, snapshot: Path, folder: Path) -> bool:
    try:
        listed = hub.get_cached_repo_tree(repository, revision=snapshot.name)
    except errors.CachedRepoTreeNotFoundError:
        file = (folder / layout.TOKENIZER_CONFIG).relative_to(snapshot).as_posix()
        return hub.try_to_load_from_cache(repository, file, revision=snapshot.name) is None
    vocabularies = () if (folder / layout.TOKENIZER).is_file() else layout.VOCABULARIES
    needed = (layout.TOKENIZER_CONFIG, *layout.SMALL_FILES, *vocabularies)
    return any(
        path.parent == folder and any(fnmatch(path.name, each) for each in needed)
        for file in listed
        if not (path := snapshot / file.path).is_file()
    )


def note_absent(snapshot: Path, file: str) -> None:
    """Write the cache's .no_exist marker. huggingface_hub writes none for a mirror's plain 404."""
    note = snapshot.parents[1] / ".no_exist" / snapshot.name / file
    note.parent.mkdir(parents=True, exist_ok=True)
    note.touch()
