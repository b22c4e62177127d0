"""What en-fr learns from, and where it starts."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from torch import Tensor

from model.backends.checkpoint import CONFIG, Checkpoint
from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair
from model.training.pipeline import Job, run_job
from recipes.classroom import classroom_rows
from recipes.en_fr.corpus import everyday_french, taught_pairs
from recipes.en_fr.distil import distil
from recipes.recipe import Data, Recipe, Settings, read_pairs
from recipes.screening import screened
from recipes.start import grown_embeddings

PIECES = 16_000
CREDIT = """Some are repeats, which make a source count more. They come from these places.

- Pairs written by the contributors of tatoeba.org and selected by manythings.org/anki
  (CC BY 2.0 FR).
- Model-translated pairs, whose French is by google-t5/t5-small (Raffel et al., 2020;
  Apache 2.0). Their English is from Princeton WordNet 3.0 (WordNet licence), Tatoeba, Mozilla
  Common Voice (CC0), CLINC (Larson et al., 2019; CC BY 3.0) and OpenAI's GSM8K (MIT). It was chosen
  by the word counts of wordfreq (Robyn Speer; CC BY-SA 4.0), and common words that it lacked were
  put into its lines.
- Greetings, everyday sentences and a course's vocabulary, model-written and model-translated
  for Heedmap (`recipes/written`).

The layers started from a first model with 4,000 pieces, trained on the Tatoeba pairs alone. The new
pieces started from their parts in that model, and from their vectors in
sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 (Apache 2.0)."""
EXAMPLES = (
    "I bought a red car yesterday.",
    "I am a student.",
    "The animal didn't cross the street because it was too tired.",
    "She sat on the bank of the river.",
    "I went to the bank to deposit money.",
    "I miss you.",
    "Where did you put my keys?",
    "Priya met Okonkwo in Zagreb.",
    "It is cold. Close the window.",
)


def _tatoeba(settings: Settings) -> Data:
    names = ("train.tsv.gz", "dev.tsv", "news.tsv")
    return Data(*(read_pairs(settings.corpora / f"en-fr.{name}") for name in names))


def data(settings: Settings) -> Data:
    tatoeba = _tatoeba(settings)
    work, rng = settings.work / f"teacher-{settings.lines}", random.Random(settings.seed)
    distil(settings.corpora / "english.tsv.gz", tatoeba.train, work, settings.lines, settings.cores)
    everyday = list(everyday_french(tatoeba.train))
    # Never more than the teacher's: a short run would forget the words that Tatoeba lacks.
    everyday = rng.sample(everyday, min(len(everyday), settings.lines))
    classroom = [(english, french) for english, french, _ in classroom_rows(rng, 4)]
    return Data([*everyday, *taught_pairs(work), *classroom], tatoeba.dev, tatoeba.news)


def parent(settings: Settings) -> Path:
    """A first model with few pieces, which learns from Tatoeba alone."""
    first, tatoeba = settings.work / "first", _tatoeba(settings)
    if not (first / CONFIG).exists():
        train = screened(tatoeba.train, [*tatoeba.dev, *tatoeba.news], EXAMPLES)
        if not run_job(Job(train, tatoeba.dev, first, minutes=90), partial(print, flush=True)):
            raise SystemExit(130)
    return first


def vocabulary(train: Sequence[Pair], parent: Checkpoint, _: Settings) -> tuple[Tokenizer, Tensor]:
    """English counts twice, as its pieces label more of the pictures."""
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*train, strict=True))
    tokenizer = Tokenizer.learn([*sources, *sources, *targets], PIECES)
    return tokenizer, grown_embeddings(parent, tokenizer, by_meaning=True)


RECIPE = Recipe("English → French", CREDIT, EXAMPLES, 240_000, data, parent, vocabulary)
