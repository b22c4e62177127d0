"""The file that a student hands in. It holds their answers, and neither the tasks nor a mark."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from model.support.errors import HeedmapError
from viz.homework.tasks import LONGEST_NAME

FORMAT = "heedmap-homework"
VERSION = 1
LONGEST_ANSWER = 40
MOST_BYTES = 2**16
Short = Annotated[str, Meta(max_length=LONGEST_ANSWER)]
ASK_AGAIN = "Ask for the file that Hand in saves."


class HandedIn(Struct, frozen=True):
    name: Annotated[str, Meta(max_length=LONGEST_NAME)]
    saved: Short  # by the student's own clock
    weights: Short  # digests of the model that set the tasks, and of the tasks
    tasks: Short
    answers: Annotated[dict[Short, Short], Meta(max_length=100)]  # as typed, by the task's name


def homework_bytes(work: HandedIn) -> bytes:
    fields = {"format": FORMAT, "version": VERSION, **msgspec.structs.asdict(work)}
    return msgspec.json.format(msgspec.json.encode(fields)) + b"\n"


def read_homework(path: Path) -> HandedIn:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES)
    except OSError as error:
        raise HeedmapError(f"It cannot be read ({error.strerror}). Check the path.") from None
    if path.suffix.lower() == ".zip":
        raise HeedmapError("It is an archive. Unpack it, and give the folder.")
    try:
        fields = json.loads(content)
        if isinstance(fields, dict) and fields.get("format") == FORMAT:
            if fields["version"] != VERSION:
                raise HeedmapError(
                    f"It has format version {fields['version']!r}, and this Heedmap reads "
                    f"version {VERSION}. Upgrade Heedmap."
                )
            return msgspec.convert(fields, HandedIn)
    except (ValueError, KeyError, RecursionError, msgspec.ValidationError):
        if FORMAT.encode() in content:
            raise HeedmapError(f"It is damaged, or was edited. {ASK_AGAIN}") from None
    raise HeedmapError(
        f"It is {'not a Heedmap homework file' if content else 'empty'}. {ASK_AGAIN}"
    )
