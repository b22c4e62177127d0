"""Stock Hugging Face models behind the same interface as our own. Needs the `hub` extra."""

import re
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec

from model.support.errors import HeedmapError

OLDEST_TRANSFORMERS = (5, 21)  # as in pyproject.toml. A notebook may bring an older one.


@cache
def _is_recent() -> bool:
    return tuple(map(int, re.findall(r"\d+", version("transformers"))[:2])) >= OLDEST_TRANSFORMERS


def has_extra() -> bool:
    return find_spec("transformers") is not None and _is_recent()


def require_extra(wanted: str) -> None:
    if find_spec("transformers") is None:
        raise HeedmapError(
            f"Opening {wanted} needs the hub extra, as it is not a bundled model (en-fr, zh-en). "
            'In Heedmap\'s folder, run: pip install ".[hub]"'
        )
    if not _is_recent():
        oldest = ".".join(map(str, OLDEST_TRANSFORMERS))
        raise HeedmapError(
            f"Opening {wanted} needs transformers {oldest} or later, and this is "
            f'{version("transformers")}. Run: pip install "transformers>={oldest},<6"'
        )
