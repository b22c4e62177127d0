"""A recipe's run: its step 0 is written here, and the ordinary training resumes from that."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from model.architecture import Architecture
from model.backends.checkpoint import load_checkpoint
from model.tokenizer import Tokenizer
from model.training.folder import RunFolder
from model.training.loop import Schedule
from model.training.plan import Plan, fingerprint
from model.training.trainer import Trainer
from model.transformer import MultiHeadAttention, Transformer
from recipes.recipe import Data, Recipe, Settings
from recipes.screening import is_rude

A_WEEK = 7 * 24 * 3600


def fresh_first_attention(size: Architecture) -> dict[str, Tensor]:
    """In a long run the encoder's first heads can settle on <end>.

    A saturated softmax passes little gradient, so they would stay there. W_O starts at zero, to
    leave the layers above undisturbed.
    """
    attention = MultiHeadAttention(size, ("encoder", 0))
    torch.nn.init.zeros_(attention.w_o.weight)
    return attention.state_dict(prefix="encoder.0.self_attention.")


def forget_rude_pieces(embedding: Tensor, tokenizer: Tokenizer) -> None:
    """What a model learned from unscreened pairs fades slowly, so those pieces start again."""
    spellings = (tokenizer.spelling(token) for token in range(len(tokenizer)))
    rude = torch.tensor(
        [text[0] == "▁" and text[4:] != "" and is_rude(text[1:]) for text in spellings]
    )
    embedding[rude] = embedding[len(embedding) // 2 :].mean(0)  # the mean of the rarer pieces


def first_network(
    recipe: Recipe, data: Data, settings: Settings, start: Path | None
) -> tuple[Transformer, Tokenizer]:
    """The model in `start` with its vocabulary, or else the parent's layers with a new one."""
    checkpoint = load_checkpoint(start or recipe.parent(settings))
    tokenizer, weights = checkpoint.tokenizer, checkpoint.network.state_dict()
    if start:
        forget_rude_pieces(weights["embedding"], tokenizer)
    else:
        tokenizer, weights["embedding"] = recipe.vocabulary(data.train, checkpoint, settings)
    network = Transformer(replace(checkpoint.config.architecture, vocab_size=len(tokenizer)))
    network.load_state_dict(weights)
    return network, tokenizer


def write_first_step(
    folder: RunFolder, network: Transformer, tokenizer: Tokenizer, data: Data, steps: int, seed: int
) -> None:
    # Counted in steps, so that a slower or busier machine trains the same model.
    schedule = Schedule(A_WEEK, most_steps=steps, seed=seed)
    Trainer(network).save(folder.state_file)
    folder.save(Plan(fingerprint(data.train, data.dev), network.size, 0.0, schedule), tokenizer)
