"""Warnings, shell quoting and closed pipes, for the commands."""

import errno
import os
import shlex
import sys

from tqdm import tqdm


def warn(line: str) -> None:
    tqdm.write(f"heedmap: {line}", file=sys.stderr)  # above a progress bar, if there is one


def quoted(word: str) -> str:
    """For the user's shell. Single quotes mean nothing to cmd.exe."""
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(word)


def is_broken_pipe(error: OSError) -> bool:
    """Whether a reader such as `head` has closed the pipe. Windows reports that as EINVAL."""
    return error.errno in (errno.EPIPE, errno.EINVAL) and error.filename is None


def discard_output() -> None:
    """Python flushes standard output as it exits, which would print the error again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
