"""Stock Hugging Face models behind the same interface as our own. Needs the `hub` extra."""

from importlib.util import find_spec

from model.support.errors import HeedmapError


def has_extra() -> bool:
    return find_spec("transformers") is not None


def require_extra(wanted: str) -> None:
    if not has_extra():
        raise HeedmapError(
            f"Opening {wanted} needs the hub extra, as it is not a bundled model (en-fr, zh-en). "
            'In Heedmap\'s folder, run: pip install ".[hub]"'
        )
