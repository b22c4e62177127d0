"""Starting embeddings in which a word already lies near its translation."""

import torch
import transformers
from torch import Tensor

from model.tokenizer import Tokenizer

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
OWN_SHARE = 0.5  # of random start, so that "chat", "Chat" and "cat" can be told apart


@torch.no_grad()
def pretrained_start(tokenizer: Tokenizer, random_start: Tensor) -> Tensor:
    """[vocab, d_model]: each piece's meaning by a multilingual encoder, reduced by PCA."""
    splitter = transformers.AutoTokenizer.from_pretrained(NAME)
    encoder = transformers.AutoModel.from_pretrained(NAME)
    texts = [tokenizer.spelling(token).replace("▁", "") for token in range(len(tokenizer))]
    meanings = torch.empty(len(texts), encoder.config.hidden_size)
    lengths = torch.tensor([len(ids) for ids in splitter(texts)["input_ids"]])
    for length in lengths.unique():  # equal lengths need no padding
        for rows in (lengths == length).nonzero()[:, 0].split(256):
            batch = splitter([texts[row] for row in rows], return_tensors="pt")
            meanings[rows] = encoder(**batch).last_hidden_state.mean(dim=1)
    directions, strengths, _ = torch.linalg.svd(meanings - meanings.mean(0), full_matrices=False)
    width = random_start.shape[1]
    reduced = directions[:, :width] * strengths[:width].sqrt()  # half whitened
    rotation, _ = torch.linalg.qr(torch.randn(width, width))  # spread over all dimensions
    learned = torch.nn.functional.normalize(reduced @ rotation) * random_start.norm(dim=1).mean()
    mixed: Tensor = (1 - OWN_SHARE**2) ** 0.5 * learned + OWN_SHARE * random_start
    return mixed
