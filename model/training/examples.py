"""What a trained model opens on. A corpus may be private, so none of its sentences is taken."""

from collections.abc import Sequence

from model.backends.doubts import rare_words
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.tokenizer import Tokenizer

BUILT_IN = (
    "I do not know where the house is.",
    "Je ne sais pas où est la maison.",
    "Ich weiß nicht, wo das Haus ist.",
    "No sé dónde está la casa.",
    "Non so dove sia la casa.",
    "Eu não sei onde fica a casa.",
    "Ik weet niet waar het huis is.",
    "Jag vet inte var huset är.",
    "Nie wiem, gdzie jest ten dom.",
    "Evin nerede olduğunu bilmiyorum.",
    "Tôi không biết ngôi nhà ở đâu.",
    "Я не знаю, где этот дом.",
    "Я не знаю, де цей будинок.",
    "لا أعرف أين البيت.",
    "मुझे नहीं पता कि घर कहाँ है।",
    "我不知道他的家在哪里。",
    "家がどこにあるか知りません。",
    "그 집이 어디에 있는지 몰라요.",
)


def built_in_example(common_words: frozenset[str]) -> str:
    """The one whose words the model knows best, and so most likely in its source language."""

    def share_unknown(text: str) -> float:
        return len(rare_words(text, "", common_words)) / len(rare_words(text, "", frozenset()))

    return min(BUILT_IN, key=share_unknown)


def check_examples(examples: Sequence[str], tokenizer: Tokenizer, limit: int) -> None:
    for example in examples:
        if not 0 < (tokens := len(tokenizer.encode(normalize(example)))) <= limit:
            raise HeedmapError(
                f"The example {example[:40]!r} has {tokens} tokens, and the model will take 1 to "
                f"{limit}. Give another --example."
            )
