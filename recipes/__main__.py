"""Make a bundled translator, or train one further. The same command resumes.

docs/training.md describes the files in CORPORA. WORK keeps what is slow to make, between runs.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from model.backends.checkpoint import load_checkpoint
from model.support.errors import HeedmapError
from model.tokenizer import Tokenizer
from model.training.folder import RunFolder
from model.training.pipeline import Job, run_job
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.card import add_to_curve, extend_card
from recipes.data_parallel import DataParallelTrainer
from recipes.eight_bits import speed_up
from recipes.en_fr.recipe import RECIPE as EN_FR
from recipes.recipe import Data, Settings, kept
from recipes.screening import screened
from recipes.training import first_network, fresh_first_attention, write_first_step
from recipes.zh_en.recipe import RECIPE as ZH_EN

RECIPES = {"en-fr": EN_FR, "zh-en": ZH_EN}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m recipes", description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--out", type=Path, required=True, help="where the model goes")
    parser.add_argument("--start", type=Path, help="train this model further, with its vocabulary")
    parser.add_argument("--steps", type=int, default=6000, help="of about 4,000 target tokens")
    parser.add_argument("--minutes", type=float, help="finish by this time, with fewer steps")
    parser.add_argument("--rate", type=float, default=1.0, help="scales the learning rates")
    parser.add_argument("--fresh-heads", action="store_true", help="restart the encoder's first")
    parser.add_argument("--lines", type=int, help="for the teacher, or with swapped words")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", type=int, default=2)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    recipe, folder = RECIPES[args.model], RunFolder(args.out)
    settings = Settings(args.corpora, args.work, args.cores, args.lines or recipe.lines, args.seed)
    folder.prepare()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # worker processes use the other cores
    torch.manual_seed(args.seed)

    def gather() -> Data:
        data = recipe.data(settings)
        return replace(data, train=screened(data.train, [*data.dev, *data.news], recipe.examples))

    data = kept(args.work / f"{args.model}-{settings.lines}-{args.seed}.json", Data, gather)
    if not folder.plan_file.exists():
        network, tokenizer = first_network(recipe, data, settings, args.start)
        if args.fresh_heads:
            network.load_state_dict(fresh_first_attention(network.size), strict=False)
        write_first_step(folder, network, tokenizer, data, args.steps, args.seed)

    def milestone(trainer: Trainer, tokenizer: Tokenizer) -> None:
        add_to_curve(folder, trainer, tokenizer, data)

    def trainer(network: Transformer) -> Trainer:
        speed_up(network)
        return DataParallelTrainer(network, args.cores, args.rate)

    job = Job(data.train, data.dev, args.out, args.minutes, "cpu", recipe.title, recipe.credit)
    job = replace(job, examples=recipe.examples, on_milestone=milestone, trainer=trainer)
    if args.start:
        job = replace(job, known_words=load_checkpoint(args.start).common_words or frozenset())
    if not run_job(job, partial(print, flush=True)):
        return 130
    extend_card(folder, load_checkpoint(args.out), data, args.rate)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (HeedmapError, OSError) as error:
        sys.exit(str(error))
