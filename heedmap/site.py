"""`heedmap site`."""

import argparse

from heedmap.console import quoted
from model.support.files import checked_path
from viz.site.build import build_site


def site_command(args: argparse.Namespace) -> int:
    folder = checked_path(args.folder)
    size = build_site(folder, args.model, lambda line: print(line, flush=True))
    print(
        f"Wrote {folder} ({size / 1e6:.0f} MB). Put it on any static host, or try it with:\n"
        f"  python -m http.server --bind 127.0.0.1 --directory {quoted(str(folder))}"
    )
    return 0
