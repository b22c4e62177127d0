"""`heedmap translate`."""

import argparse
import sys
from contextlib import closing

from tqdm import tqdm

from heedmap.console import warn
from model.backends.base import Writer
from model.backends.lines import stream_lines, write_lines
from model.backends.locate import load_backend
from model.support.errors import HeedmapError
from model.support.threads import use_cores
from model.training.corpus.files import read_bytes
from model.training.corpus.text import decode, split_lines


def translate_command(args: argparse.Namespace) -> int:
    """A line that is refused comes out empty, so that the lines stay aligned."""
    typed = args.file == "-" and sys.stdin.isatty()
    lines = (
        [] if typed else split_lines(decode(args.file, read_bytes(args.file), args.encoding, warn))
    )
    backend = load_backend(args.model)
    if not isinstance(backend, Writer):
        raise HeedmapError(f"{args.model} only reads text. Choose a model that writes some.")
    use_cores(1 if backend.description.small else None)
    answers = (
        (answer for line in sys.stdin for answer in write_lines(backend, [line]))
        if typed
        else stream_lines(backend, lines)
    )
    # Translations that scroll past on the terminal show the progress themselves.
    quiet = typed or sys.stdout.isatty() or not sys.stderr.isatty()
    refused = False
    with closing(answers), tqdm(answers, total=len(lines), unit="line", disable=quiet) as progress:
        for number, answer in enumerate(progress, 1):
            refused |= answer.refused
            print(" ".join(answer.text.splitlines()), flush=True)
            for note in answer.notes:
                warn(f"line {number}: {note}")
    return int(refused)
