"""How the student is presented: its credit, its examples, both dev sets and its learning curve."""

from collections.abc import Sequence
from pathlib import Path

from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair
from model.training.scoring import score_pairs
from model.transformer import Transformer

CREDIT = """They come from two places.

- Pairs written by the contributors of tatoeba.org and selected by manythings.org/anki
  (CC BY 2.0 FR).
- Model-translated pairs, whose French is by google-t5/t5-small (Raffel et al., 2020; Apache 2.0).
  Their English is from Princeton WordNet 3.0 (WordNet licence), Tatoeba, Mozilla Common Voice
  (CC0), CLINC (Larson et al., 2019; CC BY 3.0) and OpenAI's GSM8K (MIT). It was chosen by the word
  counts of wordfreq (Robyn Speer; CC BY-SA 4.0), and common words that it lacked were put into
  its lines.

The layers started from a first model with 4,000 pieces, trained on the Tatoeba pairs alone. The new
pieces started from their parts in that model, and from their vectors in
sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 (Apache 2.0)."""
EXAMPLES = (
    "I bought a red car yesterday.",
    "I am a student.",
    "The animal didn't cross the street because it was too tired.",
    "She sat on the bank of the river.",
    "I went to the bank to deposit money.",
    "I miss you.",
    "Where did you put my keys?",
    "Priya met Okonkwo in Zagreb.",
    "It is cold. Close the window.",
)
TEACHER_SCORES = "42.1 | 62.4 | 51.1"  # t5-small, by the same method
_COLUMNS = "Tatoeba BLEU | Tatoeba chrF | News chrF |\n|---|---|---|---|"


def both_scores(
    network: Transformer, tokenizer: Tokenizer, dev: Sequence[Pair], news: Sequence[Pair]
) -> str:
    everyday, other = (score_pairs(network, tokenizer, pairs) for pairs in (dev, news))
    return f"{everyday.bleu:.1f} | {everyday.chrf:.1f} | {other.chrf:.1f}"


def extend_card(folder: Path, scores: str) -> None:
    path = folder / "README.md"
    card = path.read_text(encoding="utf-8")
    if TEACHER_SCORES in card:
        return
    added = f"""### Beside its teacher

| Model | {_COLUMNS}
| This one | {scores} |
| t5-small | {TEACHER_SCORES} |

The news is 384 sentences of at most 16 words from NTREX-128 (Federmann et al., 2022; CC BY-SA 4.0).

### Learning curve

| Step | {_COLUMNS}
{(folder / "curve.md").read_text(encoding="utf-8")}
## Recipe"""
    card = card.replace("`heedmap train`", "`python -m recipes.en_fr`").replace("## Recipe", added)
    path.write_text(card, encoding="utf-8")
