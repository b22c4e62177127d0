"""How an English to French model copes: python -m benchmarks.quality DEV_FILE NEWS_FILE [FOLDER]"""

import random
import re
import sys
from collections.abc import Iterator

import sacrebleu

from model.backends.doubts import OPENING
from model.backends.lines import write_lines
from model.backends.locate import load_backend
from model.backends.translator import Translator
from model.training.augment import strip_final_punctuation
from model.training.corpus.pairs import Hints, read_corpus
from model.training.scoring import references_by_source, score

# Real names that are rare or absent in the corpus.
NAMES = """
    Priya Okonkwo Siobhan Takumi Ingrid Mateo Farouk Dmitri Amara Chidi Leilani Bjorn
    Venkataraman Oluwaseun Przemyslaw Abdulrahman Konstantinos ChatGPT DeepMind PyTorch
""".split()
BAD_BELOW, GOOD_FROM = 40, 60  # a single sentence's chrF
References = dict[str, list[str]]


def translate(model: Translator, texts: list[str]) -> list[str]:
    return [line.text for line in write_lines(model, texts)]


def careless(text: str) -> str:
    return strip_final_punctuation(text.lower())


def on_dev_set(model: Translator, name: str, grouped: References) -> Iterator[str]:
    lines = list(write_lines(model, list(grouped)))
    scores = score([line.text for line in lines], list(grouped.values()))
    yield f"| {name}: BLEU; chrF | {scores.bleu:.1f}; {scores.chrf:.1f} |"
    words = re.findall("[A-Za-z]+", " ".join(grouped))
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
    joined = score(translate(model, [f"{sources[a]} {sources[b]}" for a, b in couples]), both).chrf
    yield f"| chrF lost to two sentences in one input | {apart - joined:.1f} |"

    about_tom = [source for source in sources if re.search(r"\bTom\b", source)]
    names = [NAMES[index % len(NAMES)] for index in range(len(about_tom))]
    renamed = [text.replace("Tom", name) for text, name in zip(about_tom, names, strict=True)]
    copied = sum(n in text for n, text in zip(names, translate(model, renamed), strict=True))
    yield f"| Unknown names copied exactly | {copied} of {len(names)} |"


def main(dev_file: str, news_file: str, folder: str = "en-fr") -> None:
    model = load_backend(folder)
    assert isinstance(model, Translator)
    dev, news = (
        references_by_source(read_corpus([f], Hints()).pairs) for f in (dev_file, news_file)
    )
    rows = (
        *on_dev_set(model, "Tatoeba", dev),
        *on_dev_set(model, "News", news),
        *as_people_type(model, dev),
    )
    print("| Measure | Value |", "|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
