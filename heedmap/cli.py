"""The `heedmap` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from heedmap.console import discard_output, is_broken_pipe
from model.backends.locate import DEFAULT_MODEL
from model.support.errors import HeedmapError

_MODEL_HELP = "a bundled model (en-fr, zh-en), a folder, or a Hugging Face name"
_ENCODING_HELP = "the file's encoding, such as gbk or cp1252; default: detected"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"heedmap: {message}. See {self.prog} --help.\n")


def _serve(args: argparse.Namespace) -> int:
    from heedmap.serve import serve

    serve(args.host, args.port, args.model, not args.no_browser, args.classroom, args.base_path)
    return 0


def _translate(args: argparse.Namespace) -> int:
    from heedmap.translate import translate_command

    return translate_command(args)


def _export(args: argparse.Namespace) -> int:
    from heedmap.export import export_command

    return export_command(args)


def _show(args: argparse.Namespace) -> int:
    from heedmap.show import show_command

    return show_command(args)


def _site(args: argparse.Namespace) -> int:
    from heedmap.site import site_command

    return site_command(args)


def _mark(args: argparse.Namespace) -> int:
    from heedmap.mark import mark_command

    return mark_command(args)


def _train(args: argparse.Namespace) -> int:
    from heedmap.train import train_command

    return train_command(args)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="heedmap", description="See a real Transformer at work.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    serve = command("serve", "start the app (the default)")
    serve.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets a class join")
    serve.add_argument("--port", type=int, help="default: the first free one from 8501")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument("--model", action="append", default=[], help=f"{_MODEL_HELP}; repeatable")
    serve.add_argument("--classroom", action="store_true", help="classroom mode behind a proxy")
    serve.add_argument("--base-path", default="", metavar="PATH", help="serve under this sub-path")
    serve.set_defaults(run=_serve)

    translate = command("translate", "print one translation per input line")
    translate.add_argument("file", nargs="?", default="-", help="default: standard input")
    translate.add_argument("--model", default=DEFAULT_MODEL, help=_MODEL_HELP)
    translate.add_argument("--encoding", help=_ENCODING_HELP)
    translate.set_defaults(run=_translate)

    export = command("export", "write one HTML file that works with no server")
    export.add_argument(
        "text", nargs="*", help="a sentence or a saved trace; with --lesson, any sentences"
    )
    export.add_argument("-o", "--output", metavar="FILE")
    export.add_argument("--lesson", action="store_true", help="export the whole lesson")
    export.add_argument("--model", default=DEFAULT_MODEL, help=_MODEL_HELP)
    export.set_defaults(run=_export)

    show = command("show", "open a saved trace in the browser")
    show.add_argument("file", help="a file written by trace.save() or the Export dialog")
    show.set_defaults(run=_show)

    site = command("site", "write a static site, on which the model runs in each visitor's browser")
    site.add_argument("folder", metavar="DIR", help="the folder to write")
    site.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="FOLDER",
        help="add a model that Heedmap trained; repeatable; the site opens on the first",
    )
    site.set_defaults(run=_site)

    mark = command("mark", "mark the homework files that students handed in")
    mark.add_argument("files", nargs="+", metavar="FILE", help="files, or folders that hold them")
    mark.add_argument("-o", "--output", metavar="FILE", help=".csv or .xlsx; default: marks.csv")
    mark.add_argument(
        "--model", default=DEFAULT_MODEL, help="for files made with other weights: their folder"
    )
    mark.set_defaults(run=_mark)

    train = command("train", "learn a translator from sentence pairs")
    train.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="TSV, CSV, xlsx, JSON Lines, TMX, or two line-aligned files",
    )
    train.add_argument(
        "--out", metavar="DIR", help="the folder to write; the same command resumes it"
    )
    train.add_argument("--minutes", type=float, metavar="N", help="default: fitted to the corpus")
    train.add_argument(
        "--reverse", action="store_true", help="translate from the second column to the first"
    )
    train.add_argument(
        "--dev", nargs="+", metavar="FILE", help="pairs to score on; default: split off"
    )
    train.add_argument("--device", metavar="D", help="cpu, cuda or mps; default: the best present")
    train.add_argument("--dry-run", action="store_true", help="show what was read, and stop")
    train.add_argument(
        "--columns", metavar="A,B", help="source and target: numbers from 1, names or languages"
    )
    train.add_argument("--format", choices=("tsv", "csv", "jsonl", "tmx"), help="default: detected")
    train.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns",
    )
    train.add_argument(
        "--shortest",
        action="store_true",
        help="with two files of unequal length, stop at the shorter",
    )
    train.add_argument("--encoding", help=_ENCODING_HELP)
    train.add_argument("--title", help="the model's name in its card")
    train.add_argument("--credit", default="", help="who made the data, for the model card")
    train.add_argument(
        "--example",
        action="append",
        default=[],
        help="a sentence for the Examples menu; repeatable; default: a built-in one",
    )
    train.set_defaults(run=_train)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "serve")
    args = _parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a Windows pipe would refuse Chinese
    try:
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except HeedmapError as error:
        print(f"heedmap: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        print("heedmap: Memory ran out. Use a smaller input, or free some.", file=sys.stderr)
        return 1
    except OSError as error:
        discard_output()
        if is_broken_pipe(error):
            return 0
        where = error.filename or "The output"
        print(f"heedmap: {where} failed: {error.strerror}. Check the disk.", file=sys.stderr)
        return 1
