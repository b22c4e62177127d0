"""`heedmap show`: open a saved trace."""

import argparse

from model.trace.file import load_trace


def show_command(args: argparse.Namespace) -> int:
    load_trace(args.file).show()
    return 0
