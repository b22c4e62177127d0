"""python -m recipes.en_fr CORPORA WORK: distil, train and write the card. The same command resumes.

CORPORA holds the four files that docs/training.md describes. The model ends in WORK/student.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import torch

from model.backends.checkpoint import CONFIG
from model.support.errors import HeedmapError
from model.tokenizer import Tokenizer
from model.training.corpus.split import without_dev
from model.training.pipeline import Job, run_job
from model.training.scoring import score_pairs
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.en_fr.corpus import everyday_french, taught_pairs
from recipes.en_fr.crew import Crew
from recipes.en_fr.distil import distil, read_rows
from recipes.en_fr.eight_bits import speed_up
from recipes.en_fr.student import Student, prepare

# The trials are for choosing how the student starts.
STUDENTS = {
    "student": Student(steps=6000, chunks_per_step=8),
    "trial-random": Student(100, 3, "random"),
    "trial-spelling": Student(100, 3, "spelling"),
    "trial-meaning": Student(100, 3, "meaning"),
}
CREDIT = """They come from two places.

- Pairs written by the contributors of tatoeba.org and selected by manythings.org/anki
  (CC BY 2.0 FR).
- Model-translated pairs, whose French is by google-t5/t5-small (Raffel et al., 2020; Apache 2.0).
  Their English is from Princeton WordNet 3.0 (WordNet licence), Tatoeba, Mozilla Common Voice
  (CC0), CLINC (Larson et al., 2019; CC BY 3.0) and OpenAI's GSM8K (MIT). It was chosen by the word
  counts of wordfreq (Robyn Speer; CC BY-SA 4.0), and common words that it lacked were put into
  its lines.

The embeddings started from sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
(Apache 2.0)."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--student", choices=STUDENTS, default="student")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--minutes", type=float, help="finish by this time, with fewer steps")
    args = parser.parse_args()
    tatoeba, dev, news = (
        read_rows(args.corpora / f"en-fr.{name}")
        for name in ("train.tsv.gz", "dev.tsv", "news.tsv")
    )
    say, first = partial(print, flush=True), args.work / "first"
    if not (first / CONFIG).exists() and not run_job(Job(tatoeba, dev, first, minutes=90), say):
        return 130
    distil(args.corpora / "english.tsv.gz", tatoeba, args.work, args.cores)
    torch.set_num_threads(1)  # the crew uses the other cores
    train = without_dev([*everyday_french(tatoeba), *taught_pairs(args.work)], [*dev, *news])
    out = args.work / args.student
    prepare(STUDENTS[args.student], train, dev, first, out)

    def add_to_curve(trainer: Trainer, tokenizer: Tokenizer) -> None:
        if args.student == "student" or trainer.progress.step == STUDENTS[args.student].steps:
            everyday, other = (score_pairs(trainer.network, tokenizer, p) for p in (dev, news))
            with (out / "curve.md").open("a", encoding="utf-8") as curve:
                figures = f"{everyday.bleu:.1f} | {everyday.chrf:.1f} | {other.chrf:.1f}"
                print(f"| {trainer.progress.step:,} | {figures} |", file=curve)

    def crew(network: Transformer) -> Trainer:
        speed_up(network)
        return Crew(network, args.cores)

    job = Job(
        train, dev, out, args.minutes, "cpu", "English → French", CREDIT, (), add_to_curve, crew
    )
    return 0 if run_job(job, say) else 130


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (HeedmapError, OSError) as error:
        sys.exit(str(error))
