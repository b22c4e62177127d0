"""Starting embeddings for a larger vocabulary, which a first model's layers can already read."""

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize

from model.backends.checkpoint import Checkpoint
from model.tokenizer import Tokenizer

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RIDGE = 0.3
OWN_SHARE = 0.6  # of random start, so that "chat", "Chat" and "cat" can be told apart


@torch.no_grad()
def meanings(spellings: list[str]) -> Tensor:
    """[piece, width], by a multilingual encoder: a word lies near its translation."""
    splitter = transformers.AutoTokenizer.from_pretrained(NAME)
    encoder = transformers.AutoModel.from_pretrained(NAME)
    texts = [spelling.replace("▁", "") for spelling in spellings]
    found = torch.empty(len(texts), encoder.config.hidden_size)
    lengths = torch.tensor([len(ids) for ids in splitter(texts)["input_ids"]])
    for length in lengths.unique():  # equal lengths need no padding
        for rows in (lengths == length).nonzero()[:, 0].split(256):
            batch = splitter([texts[row] for row in rows], return_tensors="pt")
            found[rows] = encoder(**batch).last_hidden_state.mean(dim=1)
    return normalize(found - found.mean(0))


def longest_first(spelling: str, known: dict[str, int]) -> list[int]:
    """The known pieces that spell this one. A character that none has is skipped."""
    ids = []
    while spelling:
        size = next((n for n in range(len(spelling), 0, -1) if spelling[:n] in known), 0)
        ids += [known[spelling[:size]]] if size else []
        spelling = spelling[max(size, 1) :]
    return ids


@torch.no_grad()
def grown_embeddings(first: Checkpoint, tokenizer: Tokenizer, by_meaning: bool) -> Tensor:
    """[vocab, d_model]. A known piece keeps its vector, and a new one starts from its parts."""
    old = first.network.embedding
    known = {first.tokenizer.spelling(token): token for token in range(len(old))}
    spellings = [tokenizer.spelling(token) for token in range(len(tokenizer))]
    kept = torch.tensor([spelling in known for spelling in spellings])
    parts = [longest_first(spelling, known) for spelling in spellings]
    centre = old[len(old) // 2 :].mean(0)  # of the rarer pieces, as the new ones are rare
    spelled = torch.stack([(old[ids] - centre).sum(0) for ids in parts])
    direction = normalize(spelled) + OWN_SHARE * normalize(torch.randn_like(spelled))
    if by_meaning:  # a ridge regression from meanings to vectors, fitted on the known pieces
        meant = meanings(spellings)
        gram = meant[kept].T @ meant[kept] + RIDGE * torch.eye(meant.shape[1])
        direction += normalize(meant @ torch.linalg.solve(gram, meant[kept].T @ spelled[kept]))
    new = normalize(direction) * spelled[kept].norm(dim=1).mean()
    return centre + torch.where(kept[:, None], spelled, new)
