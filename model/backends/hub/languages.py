"""The languages of mBART, NLLB and M2M100, which special tokens select."""

import re
from collections.abc import Sequence
from typing import Any

_NLLB_CODE = re.compile("[a-z]{3}_[A-Z][a-z]{3}")
_ENGLISH, _FRENCH = ("en", "en_XX", "eng_Latn"), ("fr", "fr_XX", "fra_Latn")


def language_tokens(tokenizer: Any) -> dict[str, int]:
    """Each language's code and token. Empty for any other tokenizer."""
    if not hasattr(tokenizer, "src_lang"):
        return {}
    if hasattr(tokenizer, "get_lang_id"):
        return {code: tokenizer.get_lang_id(code) for code in sorted(tokenizer.lang_code_to_id)}
    codes = getattr(tokenizer, "lang_code_to_id", None) or filter(
        _NLLB_CODE.fullmatch, tokenizer.all_special_tokens
    )
    return {code: tokenizer.convert_tokens_to_ids(code) for code in sorted(codes)}


def usual_languages(
    tokenizer: Any, tokens: dict[str, int], opening: Sequence[int]
) -> tuple[str, str]:
    """What the model was saved with, or else English to French. `opening` starts its outputs."""

    def first_of(*codes: str | None) -> str:
        return next((code for code in codes if code in tokens), None) or next(iter(tokens))

    saved = [code for code, token in tokens.items() if token in opening]
    source = first_of(tokenizer.src_lang, *_ENGLISH)
    other = _ENGLISH if source not in _ENGLISH else _FRENCH
    return source, first_of(*saved, tokenizer.tgt_lang, *other)


def starts_with_language(tokenizer: Any) -> bool:
    """The first mBART starts its decoder with the language. The others write it first."""
    return type(tokenizer).__name__ == "MBartTokenizer"
