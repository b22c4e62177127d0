"""A progress bar for huggingface_hub that counts bytes and prints nothing."""

import io
from typing import Any

from tqdm.asyncio import tqdm_asyncio


class SilentBar(tqdm_asyncio):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(file=io.StringIO(), disable=False)
        super().__init__(*args, **options)
