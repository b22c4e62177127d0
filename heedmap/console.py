"""What the commands say beside their results."""

import os
import sys

from tqdm import tqdm


def warn(line: str) -> None:
    tqdm.write(f"heedmap: {line}", file=sys.stderr)  # above a progress bar, if there is one


def discard_output() -> None:
    """Python flushes standard output as it exits, and would fail aloud a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
