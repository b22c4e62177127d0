"""`heedmap export`."""

import argparse
import os
from pathlib import Path

from model.backends.locate import DEFAULT_MODEL, load_backend
from model.support.errors import HeedmapError
from model.support.files import checked_path, write_atomically
from model.trace.file import load_trace
from model.trace.request import Request
from viz.answers.question import Subject
from viz.export.page import DATA_ID, explore_html


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(".heedmap") or os.path.isfile(os.path.expanduser(text))


def _saved_page(name: str, args: argparse.Namespace, output: Path) -> str:
    if args.lesson or args.model != DEFAULT_MODEL:
        raise HeedmapError(
            f"{name} is a file, and a saved trace is exported as it is. Leave out --lesson and "
            "--model, or give a sentence."
        )
    trace = load_trace(name)
    if output.exists() and output.samefile(checked_path(name)):
        raise HeedmapError(f"That would overwrite {name}. Give -o another name.")
    return explore_html(trace)


def _new_page(args: argparse.Namespace) -> str:
    from viz.export.lesson import lesson_file

    backend = load_backend(args.model)
    subject = Subject(backend.description.name, backend)
    if args.lesson:
        return lesson_file(subject, args.text)
    return explore_html(subject.trace(Request(args.text[0])), backend=backend)


def _output(args: argparse.Namespace) -> Path:
    output = checked_path(args.output or ("lesson.html" if args.lesson else "heedmap.html"))
    if output.is_dir() or not output.parent.is_dir():
        raise HeedmapError(
            f"{output} could not be written. Give -o a file in a folder that exists."
        )
    if not args.output and output.is_file() and DATA_ID.encode() not in output.read_bytes():
        raise HeedmapError(f"{output} is here, and Heedmap did not write it. Give -o a name.")
    return output


def export_command(args: argparse.Namespace) -> int:
    if not args.lesson and len(args.text) != 1:
        raise HeedmapError(
            'Give one sentence in quotes, or one saved trace: heedmap export "TEXT" -o FILE.html'
        )
    output = _output(args)
    saved = next(filter(_names_a_file, args.text), None)
    page = (_saved_page(saved, args, output) if saved else _new_page(args)).encode()
    write_atomically(output, page)
    print(f"Wrote {output} ({len(page) / 1e6:.1f} MB)")
    return 0
