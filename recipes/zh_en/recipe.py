"""What zh-en learns from, and where it starts."""

import random
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import wordfreq
from torch import Tensor

from model.backends.checkpoint import Checkpoint
from model.backends.locate import BUNDLED_FOLDER
from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair
from recipes.classroom import classroom_rows
from recipes.en_fr.english import tidy
from recipes.recipe import Data, Recipe, Settings, kept, read_pairs, read_rows
from recipes.screening import screened, simplified
from recipes.zh_en.dictionary import Entry, read_dictionary
from recipes.zh_en.swaps import swapped_pairs
from recipes.zh_en.vocabulary import first_vectors, learn_words

DICTIONARY_WORDS = 35_000
CREDIT = """Some are repeats, which make a source count more. They come from these places.

- Pairs by the contributors of tatoeba.org, some selected by manythings.org/anki (CC BY 2.0 FR).
- HanziGraph's examples (mreichhoff/HanziGraph; MIT), model-written on both sides by GPT-3.5.
- Amazon's MASSIVE, from SLURP (CC BY 4.0).
- MultiWOZ and CrossWOZ, in ConvLab-3 (Apache 2.0): machine-translated, then corrected by people.
- no7z/hsk-sentences-audio (CC BY-SA 4.0), whose authors are not stated.
- *Dive into Deep Learning* (Zhang, Lipton, Li, Smola and its translators; CC BY-SA 4.0).
- XQuAD (Google DeepMind; CC BY-SA 4.0) and MGSM (Google Research; CC BY 4.0).
- Greetings, everyday sentences and a course's vocabulary, model-written and model-translated
  for Heedmap (`recipes/written`).
- Words from CC-CEDICT (MDBG and its contributors; CC BY-SA 4.0), alone and swapped by a program
  into the pairs above. They were chosen with wordfreq (Robyn Speer; CC BY-SA 4.0), found with
  jieba (MIT), and inflected with LemmInflect (MIT).

The layers started from Heedmap's en-fr, whose card credits its own sources. The pieces started from
their translations in that model, and from their vectors in
sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 (Apache 2.0)."""
EXAMPLES = (
    "桌子上有一个苹果。",
    "他每天在图书馆学习英语。",
    "我是学生。",
    "你明天想去哪里？",
    "她昨天在公园里见到了她的朋友。",
    "這本書很有趣。",
    "请把窗户关上。",
)


def punctuated(chinese: str, english: str) -> Pair:
    """Restore the final mark that some sources lack. Training drops it again, now and then."""
    english = tidy("", english)
    if chinese[-1].isalnum():
        chinese += {".": "。", "?": "?", "!": "!"}.get(english[-1], "")
    return simplified(chinese), english


def is_sound(chinese: str, english: str) -> bool:
    """The sides must be of like length, and the English must have the Chinese's numbers."""
    numbers = set(re.findall(r"\d{2,}", chinese)) - set(re.findall(r"\d+", english))
    return 1.2 <= (len(english) + 10) / (len(chinese) + 3) <= 6.5 and not numbers


def _dictionary(pairs: Sequence[Pair], settings: Settings) -> dict[str, Entry]:
    return kept(settings.work / "dictionary.json", dict[str, Entry], lambda: read_dictionary(pairs))


def data(settings: Settings) -> Data:
    tatoeba, dev, news = (
        read_pairs(settings.corpora / f"en-zh.{name}", 1, 0)
        for name in ("train.tsv.gz", "dev.tsv", "news.tsv")
    )
    more = read_rows(settings.corpora / "en-zh.more.tsv.gz")
    tatoeba += [(chinese, english) for origin, english, chinese in more if origin == "tatoeba"]
    others = [(zh, en) for origin, en, zh in more if origin != "tatoeba" and is_sound(zh, en)]
    tatoeba, others = ([punctuated(*pair) for pair in each] for each in (tatoeba, others))
    # Dev sentences make no frames and cast no votes.
    public = screened([*tatoeba, *others], [*dev, *news], EXAMPLES)
    rng = random.Random(settings.seed)
    dictionary, frequency = _dictionary(public, settings), wordfreq.get_frequency_dict("zh")
    common = [word for word in frequency if word in dictionary][:DICTIONARY_WORDS]
    words = [(word, dictionary[word].glosses[0]) for word in common]
    swapped = islice(swapped_pairs(public, dictionary, frequency, rng), settings.lines)
    classroom = [(chinese, english) for english, _, chinese in classroom_rows(rng, 3)]
    return Data([*public, *tatoeba, *words, *swapped, *classroom], dev, news)


def vocabulary(
    train: Sequence[Pair], parent: Checkpoint, settings: Settings
) -> tuple[Tokenizer, Tensor]:
    dictionary = _dictionary(train, settings)
    tokenizer = learn_words(train, dictionary)
    return tokenizer, first_vectors(parent, tokenizer, dictionary)


def parent(_: Settings) -> Path:
    return BUNDLED_FOLDER / "en-fr"


RECIPE = Recipe("Chinese → English", CREDIT, EXAMPLES, 150_000, data, parent, vocabulary)
