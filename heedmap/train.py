"""`heedmap train`."""

import argparse
import os
import sys

from tqdm import tqdm

from heedmap.console import discard_output, is_broken_pipe, quoted
from model.support.errors import HeedmapError
from model.support.files import checked_path
from model.training.corpus.pairs import Corpus, Hints, Pair, read_corpus
from model.training.corpus.split import split_off_dev, without_dev

FEWEST_PAIRS = 10
MOST_MINUTES = 7 * 24 * 60


def _say(line: str) -> None:
    try:
        tqdm.write(line)
        sys.stdout.flush()
    except OSError as error:
        if not is_broken_pipe(error):
            raise
        discard_output()  # the model is still wanted


def _preview(corpus: Corpus) -> None:
    for source, target in corpus.preview():
        _say(f"  {source}  ->  {target}")


def _train_and_dev(
    pairs: list[Pair], dev_files: list[str] | None, hints: Hints
) -> tuple[list[Pair], list[Pair]]:
    if not dev_files:
        return split_off_dev(pairs)
    corpus = read_corpus(dev_files, hints)
    for line in corpus.report():
        _say(f"dev {line}")
    if corpus.guessed_sides:
        _preview(corpus)
    train = without_dev(pairs, corpus.pairs)
    if len(train) < len(pairs):
        _say(f"skipped: {len(pairs) - len(train)} (shares a sentence with the dev pairs)")
    return train, corpus.pairs


def train_command(args: argparse.Namespace) -> int:
    if not args.out and not args.dry_run:
        raise HeedmapError("Say where to write the model, with --out DIR.")
    if args.minutes is not None and not 0 < args.minutes <= MOST_MINUTES:
        raise HeedmapError(f"--minutes must be above 0 and at most {MOST_MINUTES}.")
    hints = Hints(
        args.encoding, args.format, args.columns, args.header, args.shortest, args.reverse
    )
    corpus = read_corpus(args.files, hints)
    for line in corpus.report():
        _say(line)
    _preview(corpus)
    if args.dry_run and not args.dev:
        return 0
    train, dev = _train_and_dev(corpus.pairs, args.dev, hints)
    if args.dry_run:
        return 0
    if len(train) < FEWEST_PAIRS or not dev:
        raise HeedmapError(
            f"That leaves {len(train)} pairs to train on and {len(dev)} to score on. Give at "
            f"least {FEWEST_PAIRS + 1} different pairs; a useful model takes tens of thousands."
        )

    from model.training.pipeline import Job, run_job

    out = checked_path(args.out)
    job = Job(
        train,
        dev,
        out,
        args.minutes,
        args.device,
        args.title or "",
        args.credit,
        tuple(args.example),
    )
    finished = run_job(job, _say)
    folder = os.path.join(os.curdir, out)  # a bare "en-fr" would mean the bundled model
    _say(
        f"Open it with: heedmap serve --model {quoted(folder)}"
        if finished
        else "Stopped and saved. The same command resumes."
    )
    return 0 if finished else 130
