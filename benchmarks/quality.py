"""How en-fr copes with the ways people type: python -m benchmarks.quality DEV_FILE"""

import random
import re
import sys

from model.backends.checkpoint import load_checkpoint
from model.backends.locate import BUNDLED_FOLDER
from model.training.augment import strip_final_punctuation
from model.training.corpus.pairs import Hints, read_corpus
from model.training.scoring import references_by_source, score, translate_all

# Real names that are rare or absent in the corpus.
NAMES = "Priya Okonkwo Siobhan Takumi Ingrid Mateo Farouk Dmitri Amara Chidi Leilani Bjorn".split()


def careless(text: str) -> str:
    return strip_final_punctuation(text.lower())


def main(dev_file: str) -> None:
    checkpoint = load_checkpoint(BUNDLED_FOLDER / "en-fr")
    grouped = references_by_source(read_corpus([dev_file], Hints()).pairs)
    sources, references = list(grouped), list(grouped.values())

    def translate(texts: list[str]) -> list[str]:
        return translate_all(checkpoint.network, checkpoint.tokenizer, texts)

    outputs = translate(sources)
    print(score(outputs, references))

    plain = [list(map(careless, each)) for each in references]
    tidy, typed = (
        score(list(map(careless, found)), plain).chrf
        for found in (outputs, translate(list(map(careless, sources))))
    )
    print(f"Lower case, no final punctuation: chrF {tidy:.1f} -> {typed:.1f} (may lose 3)")

    order = random.Random(0).sample(range(len(sources)), len(sources))
    couples = list(zip(order[::2], order[1::2], strict=False))
    both = [[f"{x} {y}" for x in references[a] for y in references[b]] for a, b in couples]
    apart = score([f"{outputs[a]} {outputs[b]}" for a, b in couples], both).chrf
    joined = score(translate([f"{sources[a]} {sources[b]}" for a, b in couples]), both).chrf
    print(f"Two sentences in one input: chrF {apart:.1f} -> {joined:.1f} (may lose 5)")

    about_tom = [source for source in sources if re.search(r"\bTom\b", source)]
    names = [NAMES[index % len(NAMES)] for index in range(len(about_tom))]
    renamed = translate(
        [text.replace("Tom", name) for text, name in zip(about_tom, names, strict=True)]
    )
    copied = sum(name in text for name, text in zip(names, renamed, strict=True))
    print(f"Unknown names copied: {copied} of {len(names)}")


if __name__ == "__main__":
    main(sys.argv[1])
