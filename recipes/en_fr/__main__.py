"""python -m recipes.en_fr CORPORA WORK: distil, train and write the card. The same command resumes.

CORPORA holds the four files that docs/training.md describes. The model ends in WORK/student.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import torch

from model.backends.checkpoint import CONFIG, load_checkpoint
from model.support.errors import HeedmapError
from model.tokenizer import Tokenizer
from model.training.corpus.split import without_dev
from model.training.pipeline import Job, run_job
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.en_fr.card import CREDIT, EXAMPLES, both_scores, extend_card
from recipes.en_fr.corpus import everyday_french, taught_pairs
from recipes.en_fr.crew import Crew
from recipes.en_fr.distil import distil, read_rows
from recipes.en_fr.eight_bits import speed_up
from recipes.en_fr.student import Student, prepare

# The trials are for choosing how the student starts.
STUDENTS = {
    "student": Student(steps=6000, chunks_per_step=8),
    "trial-spelling": Student(100, 3, "spelling"),
    "trial-meaning": Student(100, 3, "meaning"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--student", choices=STUDENTS, default="student")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--lines", type=int, default=240_000, help="for the teacher to translate")
    parser.add_argument("--minutes", type=float, help="finish by this time, with fewer steps")
    parser.add_argument("--rate", type=float, default=1.0, help="scales the learning rates")
    args = parser.parse_args()
    tatoeba, dev, news = (
        read_rows(args.corpora / f"en-fr.{name}")
        for name in ("train.tsv.gz", "dev.tsv", "news.tsv")
    )
    say, first = partial(print, flush=True), args.work / "first"
    if not (first / CONFIG).exists() and not run_job(Job(tatoeba, dev, first, minutes=90), say):
        return 130
    distil(args.corpora / "english.tsv.gz", tatoeba, args.work, args.lines, args.cores)
    torch.set_num_threads(1)  # the crew uses the other cores
    train = without_dev([*everyday_french(tatoeba), *taught_pairs(args.work)], [*dev, *news])
    out = args.work / args.student
    prepare(STUDENTS[args.student], train, dev, first, out)

    def add_to_curve(trainer: Trainer, tokenizer: Tokenizer) -> None:
        if args.student == "student" or trainer.progress.step == STUDENTS[args.student].steps:
            figures = both_scores(trainer.network, tokenizer, dev, news)
            with (out / "curve.md").open("a", encoding="utf-8") as curve:
                print(f"| {trainer.progress.step:,} | {figures} |", file=curve)

    def crew(network: Transformer) -> Trainer:
        speed_up(network)
        return Crew(network, args.cores, args.rate)

    title = "English → French"
    job = Job(train, dev, out, args.minutes, "cpu", title, CREDIT, EXAMPLES, add_to_curve, crew)
    if not run_job(job, say):
        return 130
    student = load_checkpoint(out)
    extend_card(out, both_scores(student.network, student.tokenizer, dev, news))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (HeedmapError, OSError) as error:
        sys.exit(str(error))
