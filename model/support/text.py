"""Unicode normalization, for the input and the training data of our own models."""

import re
import unicodedata
from functools import lru_cache

from model.support.errors import HeedmapError

FINAL_PUNCTUATION = " .!?。"  # what people leave off the end of a sentence
MOST_MARKS = 100  # combining marks on a letter. No script needs over 30, and NFC is quadratic
_PLAIN_QUOTES = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "„": '"', "▁": " "})
# Controls that are not white space, zero-width marks, direction marks and lone surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ufeff\ud800-\udfff]"
)


@lru_cache(2**14)
def _decomposed(character: str) -> str:
    """As in NFKD, except where that changes the meaning: 2³ is not 23, nor 1½ 11⁄2, nor 1② 12."""
    parts = unicodedata.decomposition(character).split()
    if not parts or parts[0] in ("<super>", "<sub>") or unicodedata.category(character) == "No":
        return character
    return "".join(_decomposed(chr(int(part, 16))) for part in parts if not part.startswith("<"))


def normalize(text: str) -> str:
    """Apply NFKC, straighten quotes, drop invisible marks and collapse white space.

    Superscripts, subscripts, fractions and circled numbers stay as they are. "▁" becomes a space
    because SentencePiece could not tell it from its own word mark.
    """
    text = _INVISIBLE.sub("", text)
    if not unicodedata.is_normalized("NFKC", text):
        text = "".join(map(_decomposed, text))
        runs = bytes(map(unicodedata.combining, text)).split(b"\0")
        if (marks := max(map(len, runs))) > MOST_MARKS:
            raise HeedmapError(
                f"The text has {marks:,} combining marks on one letter, and the limit is "
                f"{MOST_MARKS}. Remove them."
            )
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.translate(_PLAIN_QUOTES).split())
