"""Writing a file so that a crash or a full disk never leaves half of it."""

import contextlib
import errno
import os
import secrets
import shutil
import time
from pathlib import Path

from model.support.errors import HeedmapError

PARTIAL = ".heedmap-{}.partial"
_PAUSES = (0.05, 0.1, 0.25, 0.5, 1, 2, 4)  # seconds
_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Make room on the disk",
    errno.ENOENT: "Create its folder",
    errno.EACCES: "Check its permissions, and close any program that has it open",
}


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise HeedmapError(f"This {type(path).__name__} is not a path. Give the name of a file.")
    return Path(os.path.expanduser(path))


def _replace(partial: Path, path: Path) -> None:
    """Windows cannot replace a file that is open, and a virus scanner opens each new one."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            os.replace(partial, path)
            return
        time.sleep(pause)
    os.replace(partial, path)


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards `path` holds all of `content`, or what it held. Its mode and symlinks are kept."""
    real = Path(os.path.realpath(path))
    partial = real.parent / PARTIAL.format(secrets.token_hex(8))
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(content)
            return
        if path.exists() and not os.access(real, os.W_OK):  # a rename would ignore "read-only"
            raise PermissionError(errno.EACCES, "it is read-only")
        with partial.open("xb") as file:
            with contextlib.suppress(FileNotFoundError, PermissionError):  # new, or on FAT
                shutil.copymode(real, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, real)
    except OSError as error:
        raise HeedmapError(
            f"{path} could not be written ({error.strerror}), and what was saved before is "
            f"unchanged. {_REMEDIES.get(error.errno, 'Choose another place')}, then try again."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
