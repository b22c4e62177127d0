"""t5-small under CTranslate2, which translates several times faster than transformers does."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import ctranslate2
import tokenizers

NAME = "google-t5/t5-small"
PREFIX = "translate English to French: "


class Teacher:
    def __init__(self, folder: Path, french: Iterable[str], threads: int) -> None:
        """`french` is text whose pieces, with the source's own, are all that it may write."""
        self.tokenizer = tokenizers.Tokenizer.from_pretrained(NAME)
        shortlist = folder / "vmap.txt"
        if not shortlist.exists():
            converter = ctranslate2.converters.TransformersConverter(NAME)
            converter.convert(str(folder), quantization="int8", force=True)
            always = {
                piece for e in self.tokenizer.encode_batch(list(french)) for piece in e.tokens
            }
            copies = [f"{piece}\t{piece}" for piece in self.tokenizer.get_vocab()]
            shortlist.write_text("\n".join(["\t" + " ".join(always), *copies]), encoding="utf-8")
        self.translator = ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
        )

    def usual_spelling(self, word: str) -> str:
        """As a name, an acronym or a plain word: whichever the teacher splits least."""
        spellings = (word, word.capitalize(), word.upper())
        return min(spellings, key=lambda spelling: len(self.tokenizer.encode(spelling)))

    def translate(self, lines: Sequence[str]) -> list[tuple[str, float]]:
        """Each line's greedy translation, and its mean log-probability per token."""
        sources = [e.tokens for e in self.tokenizer.encode_batch([PREFIX + s for s in lines])]
        results = self.translator.translate_batch(
            sources,
            beam_size=1,
            max_batch_size=64,
            max_decoding_length=64,
            use_vmap=True,
            return_scores=True,
        )
        return [("".join(r.hypotheses[0]).replace("▁", " ").strip(), r.scores[0]) for r in results]
