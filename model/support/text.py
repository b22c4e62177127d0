"""One spelling for text that can be typed in several ways."""

import re
import unicodedata

FINAL_PUNCTUATION = " .!?。"  # what people leave off the end of a sentence
_PLAIN_QUOTES = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "„": '"', "▁": " "})
# Controls that are not white space, zero-width marks, direction marks and lone surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069"
    "\ufeff\ud800-\udfff]"
)


def normalize(text: str) -> str:
    """Apply NFKC, straighten quotes, drop invisible marks and collapse white space.

    "▁" becomes a space because SentencePiece could not tell it from its own word mark.
    """
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return " ".join(text.translate(_PLAIN_QUOTES).split())
