"""Writing a file so that a crash or a full disk never leaves half of it."""

import contextlib
import os
from pathlib import Path

from model.support.errors import HeedmapError


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards `path` holds either all of `content` or what it held before."""
    partial = path.parent / f"{path.name}.partial"
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise HeedmapError(
            f"{path} could not be written ({error.strerror}), and what was saved before is "
            "unchanged. Check that its folder exists and that the disk has room, then try again."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
