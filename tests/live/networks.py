"""Whole models with the interfaces that courses give them, and what their authors would compute."""

import copy
import string

import torch
from torch import nn
from torch.nn import functional as F

import heedmap
from tests.recording.networks import ModulePerHead, Self
from tests.recording.styles import D_K, HEADS, WIDTH

LETTERS = "\n " + string.ascii_letters + ",."
CONTEXT = 32


def encode(text):
    return [LETTERS.index(letter) for letter in text]


def decode(ids):
    return "".join(LETTERS[i] for i in ids)


class Fused(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(2, (3, HEADS, D_K)).permute(2, 0, 3, 1, 4)
        z = F.scaled_dot_product_attention(q, k, v, dropout_p=0.5 * self.training, is_causal=True)
        return self.out(z.transpose(1, 2).flatten(2))


class Separate(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads, self.out = ModulePerHead(), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        return self.out(self.heads(x))


class Builtin(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(WIDTH, HEADS + 1, 16, batch_first=True)

    def forward(self, x):
        return self.layer(x, nn.Transformer.generate_square_subsequent_mask(x.shape[1]))


class GPT(nn.Module):
    """`returns` makes its result from the logits of all positions."""

    def __init__(self, layer=Self, returns=lambda logits: logits, vocabulary=None):
        super().__init__()
        vocabulary = vocabulary or len(LETTERS)
        self.embed, self.place = nn.Embedding(vocabulary, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.layers, self.drop = nn.ModuleList([layer(), layer()]), nn.Dropout(0.5)
        self.unembed, self.returns = nn.Linear(WIDTH, vocabulary), returns

    def logits(self, ids):
        x = self.drop(self.embed(ids) + self.place(torch.arange(ids.shape[1])))
        for layer in self.layers:
            x = x + 3 * layer(F.layer_norm(x, [WIDTH]))
        return self.unembed(x)

    def forward(self, ids):
        return self.returns(self.logits(ids))


def last_only(logits):
    return logits[:, [-1]], None


class Seq2Seq(nn.Module):
    """It reads letters, and writes from a larger vocabulary of its own."""

    WORDS = ("<pad>", "<s>", "</s>", *(f"w{i}" for i in range(80)))

    def __init__(self):
        super().__init__()
        self.source, self.target = nn.Embedding(len(LETTERS), WIDTH), nn.Embedding(83, WIDTH)
        self.place, self.unembed = nn.Embedding(CONTEXT, WIDTH), nn.Linear(WIDTH, 83)
        self.inner = nn.Transformer(WIDTH, 4, 2, 2, 16, batch_first=True)

    def forward(self, source, target):
        x, y = self.source(source), self.target(target)
        x, y = (each + self.place(torch.arange(each.shape[1])) for each in (x, y))
        mask = self.inner.generate_square_subsequent_mask(y.shape[1])
        return self.unembed(self.inner(x, y, tgt_mask=mask, src_key_padding_mask=source == 0))


def wrapped(module, **options):
    if isinstance(module, Seq2Seq):
        options |= {
            "encode": (encode, lambda text: [module.WORDS.index(w) for w in text.split(" ")]),
            "decode": (decode, lambda ids: " ".join(module.WORDS[i] for i in ids)),
            "start": 1,
            "end": 2,
        }
    return heedmap.wrap(
        module, **{"encode": encode, "decode": decode, "context": CONTEXT} | options
    )


def output_layer(module, kind, layer):
    """The Linear that holds W_O."""
    if isinstance(module, Seq2Seq):
        found = (module.inner.encoder if kind == "encoder" else module.inner.decoder).layers[layer]
        return (found.multihead_attn if kind == "cross" else found.self_attn).out_proj
    named = dict(module.layers[layer].named_modules())
    return next(each for name, each in named.items() if name.endswith(("out", "out_proj")))


@torch.no_grad()
def without(module, heads):
    """A copy in which these heads' slices of W_O are zero."""
    other = copy.deepcopy(module).eval()
    width = WIDTH // 4 if isinstance(module, Seq2Seq) or hasattr(module.layers[0], "layer") else D_K
    for kind, layer, head in heads:
        output_layer(other, kind, layer).weight[:, head * width : (head + 1) * width] = 0
    return other


@torch.no_grad()
def next_logits(module, text, written):
    if isinstance(module, Seq2Seq):
        return module(torch.tensor([encode(text)]), torch.tensor([[1, *written]]))[0, -1]
    return module.logits(torch.tensor([[*encode(text), *written]]))[0, -1]


def generate(module, text, steps):
    """The greedy loop that a course would write: the ids, and each step's logits."""
    written, logits = [], []
    while len(written) < steps and not (isinstance(module, Seq2Seq) and written[-1:] == [2]):
        logits.append(next_logits(module, text, written))
        written.append(int(logits[-1].argmax()))
    return written, torch.stack(logits)


def log_probability(module, text, ids):
    steps = (next_logits(module, text, ids[:i]).log_softmax(-1)[t] for i, t in enumerate(ids))
    return float(sum(steps))
