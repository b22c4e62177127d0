"""One vocabulary in which the common words of both languages are whole, and its first vectors.

Byte-pair merges cannot find Chinese words: with no spaces to stop them, they join the end of one
to the start of the next. So the words come from a dictionary, and SentencePiece's unigram model
cuts a sentence into the likeliest row of them.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import torch
import wordfreq
from sentencepiece import sentencepiece_model_pb2 as proto
from torch import Tensor
from torch.nn.functional import normalize

from model.backends.checkpoint import Checkpoint
from model.tokenizer import Tokenizer
from model.training.chinese import has_han, simplifications
from model.training.corpus.pairs import Pair
from recipes.start import grown_embeddings
from recipes.zh_en.dictionary import Entry, segment

PIECES = 23_500  # as many as fit in 20 MB beside the layers
ENGLISH_PIECES = 10_000
CHARACTERS = 3_800
PER_PIECE = 3.0  # taken off each log-probability, so that a whole word beats its parts
OWN_SHARE = 0.6  # of a Chinese word's first vector, beside its translation's


def _chinese_counts(
    sentences: Sequence[str], dictionary: Mapping[str, Entry], size: int
) -> dict[str, float]:
    """The commonest characters and words. The corpus and Chinese at large count equally."""
    counts: defaultdict[str, float] = defaultdict(float)
    for sentence in sentences:
        for word in segment(sentence):
            counts[word] += 1
    total = sum(counts.values())
    for word, share in wordfreq.get_frequency_dict("zh").items():
        counts[word] += share * total
    words = (word for word in counts if len(word) > 1 and word in dictionary)
    kept = {w: counts[w] for w in sorted(words, key=lambda w: -counts[w])[: size - CHARACTERS]}
    alone: defaultdict[str, float] = defaultdict(float)
    for word, count in counts.items():
        for character in filter(has_han, word):
            alone[character] += count * (0.01 if word in kept else 1)
    folded = simplifications()
    characters = sorted(alone.keys() - folded.keys(), key=lambda c: (-alone[c], c))[:CHARACTERS]
    return kept | {character: alone[character] for character in characters}


def _english_counts(sentences: Sequence[str]) -> dict[str, float]:
    """The pieces that byte-pair encoding uses most. Its stepping stones are left out."""
    common = wordfreq.top_n_list("en", 5000)
    sentences = [*sentences, *(w for w in common for _ in range(10) if not w[0].isdigit())]
    merges = Tokenizer.learn(sentences, 2 * ENGLISH_PIECES)
    used = Counter(token for sentence in sentences for token in merges.encode(sentence))
    counts = {
        merges.spelling(t): float(n) for t, n in used.most_common() if not merges.pieces.is_byte(t)
    }
    single = [*map(chr, range(0x21, 0x7F)), *"▁éèüö£€¥°—…·。、《》「」"]
    always = dict.fromkeys(
        [*single, *(f"▁{c}" for c in single if c.isalnum() and c.isascii())], 5.0
    )
    longer = [piece for piece in counts if piece not in always and not has_han(piece)]
    # A space joins a number's first digit, as it joins a word's first letter.
    always |= {f"▁{digit}": counts[digit] for digit in "0123456789" if digit in counts}
    kept = [*always, *longer[: ENGLISH_PIECES - len(always)]]
    return {piece: counts.get(piece, 0) + always.get(piece, 0) for piece in kept}


def unigram_tokenizer(counts: Mapping[str, float]) -> Tokenizer:
    """These pieces, with our special tokens and bytes. It reads traditional as simplified."""
    template = Tokenizer.learn(["a"], 300, folding=simplifications())
    model = proto.ModelProto.FromString(template.serialized)
    kinds = proto.ModelProto.SentencePiece
    reserved = [piece for piece in model.pieces if piece.type != kinds.NORMAL]
    del model.pieces[len(reserved) :]
    total = sum(counts.values())
    for piece, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        model.pieces.add(piece=piece, score=math.log(count / total) - PER_PIECE)
    model.trainer_spec.model_type = proto.TrainerSpec.UNIGRAM
    model.trainer_spec.vocab_size = len(model.pieces)
    model.normalizer_spec.add_dummy_prefix = False  # Tokenizer.encode places the spaces
    model.normalizer_spec.remove_extra_whitespaces = False
    return Tokenizer(model.SerializeToString())


def learn_words(pairs: Sequence[Pair], dictionary: Mapping[str, Entry]) -> Tokenizer:
    chinese, english = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    counts = _english_counts(english)
    reserved = 4 + 256  # special tokens and bytes
    return unigram_tokenizer(
        counts | _chinese_counts(chinese, dictionary, PIECES - reserved - len(counts))
    )


def _towards_french(parent: Checkpoint) -> Tensor:
    """[d_model]: from the mean of the parent's English words to the mean of its French ones."""
    spellings = [parent.tokenizer.spelling(token) for token in range(len(parent.tokenizer))]
    words = [text[1:] if re.fullmatch(r"▁\w{3,}", text) else "" for text in spellings]
    lead = torch.tensor(
        [wordfreq.zipf_frequency(w, "fr") - wordfreq.zipf_frequency(w, "en") for w in words]
    )
    table = parent.network.embedding
    return table[lead > 1].mean(0) - table[lead < -1].mean(0)


@torch.no_grad()
def first_vectors(
    parent: Checkpoint, tokenizer: Tokenizer, dictionary: Mapping[str, Entry]
) -> Tensor:
    """[vocab, d_model], for layers that have learned to turn English into French.

    A Chinese word starts near its English translation, and the English word moves to where the
    parent keeps its output language. So even a word that is seldom seen has a way across.
    """
    grown = grown_embeddings(parent, tokenizer, by_meaning=True)
    spellings = [tokenizer.spelling(token) for token in range(len(tokenizer))]
    english = torch.tensor([bool(re.fullmatch("▁[A-Za-z]{2,}", text)) for text in spellings])
    centre = grown[english].mean(0)
    length = (grown[english] - centre).norm(dim=1).mean()
    table = grown + english[:, None] * _towards_french(parent)
    for token, spelling in enumerate(spellings):
        if has_han(spelling):
            direction = OWN_SHARE * normalize(grown[token] - centre, dim=0)
            glosses = dictionary[spelling].glosses if spelling in dictionary else ()
            for gloss, weight in zip(glosses, (1.0, 0.3, 0.2), strict=False):
                direction += weight * normalize(
                    (grown[tokenizer.encode(gloss)] - centre).sum(0), dim=0
                )
            table[token] = centre + length * normalize(direction, dim=0)
    return table
