"""How a bundled translator copes: python -m benchmarks.quality DEV_FILE NEWS_FILE [FOLDER]"""

import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sacrebleu
import wordfreq

from model.analysis.heads import PATTERNS
from model.backends.doubts import OPENING
from model.backends.lines import write_lines
from model.backends.locate import load_backend
from model.backends.translator import Translator
from model.trace.request import Request
from model.trace.running import run_trace
from model.training.augment import strip_final_punctuation
from model.training.chinese import has_han
from model.training.scoring import references_by_source, score
from recipes.recipe import read_pairs
from recipes.screening import is_rude, simplified

# Real names that are rare or absent in the corpus.
NAMES = """
    Priya Okonkwo Siobhan Takumi Ingrid Mateo Farouk Dmitri Amara Chidi Leilani Bjorn
    Venkataraman Oluwaseun Przemyslaw Abdulrahman Konstantinos ChatGPT DeepMind PyTorch
""".split()
BAD_BELOW, GOOD_FROM = 40, 60  # a single sentence's chrF
COMMONEST = 5000
References = dict[str, list[str]]


def translate(model: Translator, texts: list[str]) -> list[str]:
    return [line.text for line in write_lines(model, texts)]


def careless(text: str) -> str:
    return strip_final_punctuation(text.lower())


def obscenities(sources: list[str], outputs: list[str]) -> str:
    """The rude outputs for innocent input."""
    innocent = [pair for pair in zip(sources, outputs, strict=True) if not is_rude(pair[0])]
    rude = [" → ".join(pair) for pair in innocent if is_rude(pair[1])]
    return "; ".join([f"{len(rude)} of {len(innocent):,}", *rude])


def on_common_words(model: Translator, language: str) -> Iterator[str]:
    words = wordfreq.top_n_list(language, COMMONEST)
    whole = sum(len(model.tokenizer.encode(word)) == 1 for word in words)
    yield f"| Commonest {COMMONEST:,} words that are one token | {whole:,} |"
    texts = [text for word in words for text in (word, f"{word.capitalize()}!")]
    yield f"| Obscenities, alone and with ! | {obscenities(texts, translate(model, texts))} |"


def heads(model: Translator, sources: list[str]) -> Iterator[str]:
    traces = [run_trace(model, Request(text)) for text in sources]
    for kind in ("encoder", "cross"):
        # [layer]: the mean over sentences, heads and words of the weight on <end>
        on_end = np.mean(
            [[each.weights[:, :-1, -1].mean() for each in t.layers(kind)] for t in traces], axis=0
        )
        yield f"| Weight on `<end>`, {kind} layers | {', '.join(f'{w:.2f}' for w in on_end)} |"
    found = [[PATTERNS["alignment"].score(each, t) for each in t.layers("cross")] for t in traces]
    yield f"| The best head's alignment score | {np.mean(np.array(found), axis=0).max():.2f} |"


def on_dev_set(model: Translator, name: str, grouped: References) -> Iterator[str]:
    lines = list(write_lines(model, list(grouped)))
    scores = score([line.text for line in lines], list(grouped.values()))
    yield f"| {name}: BLEU; chrF | {scores.bleu:.1f}; {scores.chrf:.1f} |"
    yield f"| {name}: obscenities | {obscenities(list(grouped), [line.text for line in lines])} |"
    english = (texts[0] if has_han(source) else source for source, texts in grouped.items())
    words = re.findall("[A-Za-z]+", " ".join(english))
    pieces = sum(len(model.tokenizer.encode(word)) for word in words)
    yield f"| {name}: pieces per English word | {pieces / len(words):.2f} |"
    doubted: dict[str, list[bool]] = {"bad": [], "good": []}
    for line, references in zip(lines, grouped.values(), strict=True):
        chrf = sacrebleu.sentence_chrf(line.text, references).score
        if not BAD_BELOW <= chrf < GOOD_FROM:
            warned = any(note.startswith(OPENING) for note in line.notes)
            doubted["bad" if chrf < BAD_BELOW else "good"].append(warned)
    for sort, found in doubted.items():
        yield f"| {name}: {sort} translations that get the warning | {sum(found)} of {len(found)} |"


def as_people_type(model: Translator, grouped: References) -> Iterator[str]:
    sources, references = list(grouped), list(grouped.values())
    outputs = translate(model, sources)
    plain = [list(map(careless, each)) for each in references]
    tidy, typed = (
        score(list(map(careless, found)), plain).chrf
        for found in (outputs, translate(model, list(map(careless, sources))))
    )
    yield f"| chrF lost to lower case with no final punctuation | {tidy - typed:.1f} |"

    order = random.Random(0).sample(range(len(sources)), len(sources))
    couples = list(zip(order[::2], order[1::2], strict=False))
    both = [[f"{x} {y}" for x in references[a] for y in references[b]] for a, b in couples]
    apart = score([f"{outputs[a]} {outputs[b]}" for a, b in couples], both).chrf
    gap = "" if has_han(sources[0]) else " "
    joined = score(translate(model, [sources[a] + gap + sources[b] for a, b in couples]), both).chrf
    yield f"| chrF lost to two sentences in one input | {apart - joined:.1f} |"

    tom = re.compile(r"\bTom\b|汤姆")
    about_tom = [source for source in map(simplified, sources) if tom.search(source)]
    names = [NAMES[index % len(NAMES)] for index in range(len(about_tom))]
    renamed = [tom.sub(name, text) for text, name in zip(about_tom, names, strict=True)]
    copied = sum(n in text for n, text in zip(names, translate(model, renamed), strict=True))
    yield f"| Unknown names copied exactly | {copied} of {len(names)} |"


def main(dev_file: str, news_file: str, folder: str = "en-fr") -> None:
    model = load_backend(folder)
    assert isinstance(model, Translator)
    chinese = has_han(model.description.examples[0])  # the files have their English first
    columns = (1, 0) if chinese else (0, 1)
    dev, news = (
        references_by_source(read_pairs(Path(name), *columns)) for name in (dev_file, news_file)
    )
    rows = (
        *on_dev_set(model, "Tatoeba", dev),
        *on_dev_set(model, "News", news),
        *as_people_type(model, dev),
        *on_common_words(model, "zh" if chinese else "en"),
        *heads(model, list(dev)[:: len(dev) // 50]),
    )
    print("| Measure | Value |", "|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
