"""What a recipe adds to the model card: both dev sets, and the learning curve."""

from model.backends.checkpoint import Checkpoint
from model.tokenizer import Tokenizer
from model.training.folder import RunFolder
from model.training.scoring import score_pairs
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.recipe import Data

_NEWS = "The news is 384 sentences from NTREX-128 (Federmann et al., 2022; CC BY-SA 4.0)."


def _scores(network: Transformer, tokenizer: Tokenizer, data: Data) -> str:
    everyday, news = (score_pairs(network, tokenizer, pairs) for pairs in (data.dev, data.news))
    return f"{everyday.bleu:.1f} | {everyday.chrf:.1f} | {news.chrf:.1f}"


def add_to_curve(folder: RunFolder, trainer: Trainer, tokenizer: Tokenizer, data: Data) -> None:
    row = f"| {trainer.progress.step:,} | {_scores(trainer.network, tokenizer, data)} |"
    with (folder.work / "curve.md").open("a", encoding="utf-8") as curve:
        print(row, file=curve)


def extend_card(folder: RunFolder, checkpoint: Checkpoint, data: Data, rate: float) -> None:
    path = folder.out / "README.md"
    card = path.read_text(encoding="utf-8")
    if _NEWS in card:
        return
    curve = (folder.work / "curve.md").read_text(encoding="utf-8")
    added = f"""| Step | Tatoeba BLEU | Tatoeba chrF | News chrF |
|---|---|---|---|
{curve}| As saved | {_scores(checkpoint.network, checkpoint.tokenizer, data)} |

{_NEWS}

## Recipe"""
    card = card.replace("`heedmap train`", "`python -m recipes`").replace("## Recipe", added)
    card = card.replace("SentencePiece BPE", "SentencePiece")  # zh-en's is a unigram model
    if rate != 1:
        card = card.replace(" on the rest;", f" on the rest, both times {rate};")
    card = card.replace(
        "Nobody has screened the data for a classroom.",
        "Pairs with a word from a list of obscenities were dropped, and nothing else was screened.",
    ).replace("its biases and its rude words", "the data's biases")
    path.write_text(card, encoding="utf-8")
