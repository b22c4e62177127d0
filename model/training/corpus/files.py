"""From a user's file to its bytes: standard input, gzip and zip, within a limit."""

import gzip
import io
import os
import sys
import zipfile
import zlib
from pathlib import PurePosixPath

from model.support.errors import HeedmapError

MAX_FILE_BYTES = 256 * 2**20  # after unpacking
ZIP_MARK = b"PK\x03\x04"
_NOT_DATA = ("_", ".", "readme", "license", "licence")  # manythings.org adds _about.txt


def _too_large(name: str) -> HeedmapError:
    return HeedmapError(
        f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB, unpacked. Use a part of it."
    )


def _unzipped(name: str, data: bytes) -> bytes:
    """The one file of data in an archive. A workbook is an archive too, and is left whole."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise _too_large(name)
        if "xl/workbook.xml" in archive.namelist():
            return data
        members = [
            member
            for member in archive.namelist()
            if not member.endswith("/")
            and not PurePosixPath(member).name.lower().startswith(_NOT_DATA)
        ]
        if len(members) != 1:
            raise HeedmapError(
                f"{name} holds {len(members)} files of data. Unzip it and give the one you want, "
                "or save it as CSV or xlsx."
            )
        inner = archive.read(members[0])
    if inner.startswith(ZIP_MARK):
        raise HeedmapError(f"{name} holds a workbook or another archive. Unzip it first.")
    return inner


def read_bytes(name: str) -> bytes:
    """ "-" is standard input. The result starts with ZIP_MARK only if it is a workbook."""
    try:
        if name == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(os.path.expanduser(name), "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        if data.startswith(b"\x1f\x8b") and len(data) <= MAX_FILE_BYTES:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise _too_large(name)
        return _unzipped(name, data) if data.startswith(ZIP_MARK) else data
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error):
        raise HeedmapError(f"{name} is a damaged gzip or zip file. Get a complete copy.") from None
    except RuntimeError:  # a password, or a compression that Python lacks
        raise HeedmapError(f"{name} cannot be unzipped here. Unzip it first.") from None
    except OSError as error:
        raise HeedmapError(f"{name} cannot be read ({error.strerror}). Check the path.") from None
