"""Whole models as students hand them in. Each is right unless it is given the name of a bug."""

import torch
from torch import nn
from torch.nn import functional as F

from tests.recording.networks import VOCABULARY
from tests.recording.styles import D_K, HEADS, SCALE, WIDTH, join, split

PAD = 0
PADDED = torch.tensor([[3, 1, 4, 2, 5, 9, 2], [9, 2, 6, 5, PAD, PAD, PAD]])
TARGET = torch.tensor([[1, 7, 8, 2, 8, 4, 6], [1, 6, 3, 7, 7, PAD, PAD]])


class Heads(nn.Module):
    def __init__(self, bug, causal):
        super().__init__()
        self.bug, self.causal, self.dropout = bug, causal, nn.Dropout(0.2)
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, x, real):
        bug, (batch, n, _) = self.bug, x.shape
        q, k, v = split(self.q(x)), split(self.k(x)), split(self.v(x))
        if bug == "K from Q's projection":
            k = split(self.q(x))
        elif bug == "K as V":
            v = k
        elif bug == "V split with no transpose":
            v = self.v(x).view(batch, HEADS, n, D_K)
        scores = q @ (k.reshape(batch, HEADS, D_K, n) if bug == "K reshaped" else k.mT) * SCALE
        if self.causal:
            scores = scores.masked_fill(torch.ones(n, n).tril() == 0, -1e9)
        if bug == "padding inverted":
            scores = scores.masked_fill(real[:, None, None], -1e9)
        elif bug == "padding as floats":
            scores = scores + real[:, None, None].float()
        elif bug == "padding along the queries":
            scores = scores - 1e4 * ~real[:, None, :, None]
        elif bug != "padding ignored":
            scores = scores.masked_fill(~real[:, None, None], -1e9)
        weights = self.dropout(scores.softmax(-1))
        if bug == "softmax twice":
            weights = weights.softmax(-1)
        elif bug == "weights transposed":
            weights = weights.mT
        elif bug == "scores for weights":
            weights = scores.clamp(min=-9)
        elif bug == "dropout always":
            weights = F.dropout(weights, 0.1)
        z = torch.einsum("bhqk,bhvd->bhqd", weights, v) if bug == "einsum" else weights @ v
        if bug == "heads merged across the batch":
            z = z.transpose(0, 1).reshape(z.shape)
        return self.out(z.reshape(x.shape) if bug == "heads merged by reshape" else join(z))


class Norm(nn.Module):
    def __init__(self, axis):
        super().__init__()
        self.axis = axis

    def forward(self, x):
        return (x - x.mean(self.axis, keepdim=True)) / x.std(self.axis, keepdim=True)


class Mixer(nn.Conv1d):
    def forward(self, x):
        return super().forward(x.mT)[..., : x.shape[1]].mT


class Layer(nn.Module):
    def __init__(self, bug, causal):
        super().__init__()
        self.norm = Norm({"norm over time": 1, "norm over the batch": 0}.get(bug, -1))
        self.attention, self.batch_norm = Heads(bug, causal), nn.BatchNorm1d(WIDTH)
        self.mixer = Mixer(WIDTH, WIDTH, 3, padding=1) if bug == "centred" else nn.Identity()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 16), nn.GELU(), nn.Linear(16, WIDTH))

    def forward(self, x, real):
        x = x + self.attention(self.norm(x), real)
        return x + self.mlp(self.batch_norm(self.mixer(x).mT).mT)


class Network(nn.Module):
    """The bug is in the second of three layers. With no mask, it finds the padding itself."""

    def __init__(self, bug="", causal=True, returns="logits"):
        super().__init__()
        self.bug, self.returns = bug, returns
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.places = nn.Parameter(torch.zeros(32, WIDTH))  # as in minGPT
        self.layers = nn.ModuleList(Layer(each, causal) for each in ("", bug, ""))
        self.out = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids, mask=None, targets=None):
        real = ids != PAD if mask is None else mask.bool()
        x = self.embed(ids.roll(-1, 1) if self.bug == "ids shifted" else ids)
        x = x if self.bug == "no positions" else x + self.places[: ids.shape[1]]
        for layer in self.layers:
            x = layer(x, real)
        if self.returns == "mean":
            weights = real[..., None] | (self.bug == "mean over padding")
            return self.out((x * weights).sum(1) / weights.sum(1))
        if self.returns == "last":  # as in nanoGPT
            return self.out(x[:, -1:]), None
        logits = self.out(x)
        if self.returns == "loss":
            return F.cross_entropy(logits.mT, targets)
        forms = {"logits": logits, "flat": logits.flatten(0, 1), "transposed": logits.mT}
        return forms.get(self.returns, {"logits": logits})


class Positions(nn.Module):
    def __init__(self, batch_first):
        super().__init__()
        self.batch_first, self.embed = batch_first, nn.Embedding(VOCABULARY, WIDTH)
        self.register_buffer("table", torch.randn(32, WIDTH))

    def forward(self, ids):
        table = self.table[: ids.shape[1]] if self.batch_first else self.table[: len(ids), None]
        return self.embed(ids) + table


class TorchEncoder(nn.Module):
    def __init__(self, batch_first=True, positions_batch_first=True):
        super().__init__()
        self.embed = Positions(positions_batch_first)
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 16, batch_first=batch_first)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=batch_first)

    def forward(self, ids, padding=None):
        return self.encoder(self.embed(ids), src_key_padding_mask=padding)


class TorchTranslator(nn.Module):
    def __init__(self, bug="", batch_first=True):
        super().__init__()
        self.bug, self.embed = bug, Positions(batch_first)
        self.core = nn.Transformer(WIDTH, 2, 2, 2, 16, batch_first=batch_first)

    def forward(self, source, target):
        padding = source == PAD if self.core.batch_first else (source == PAD).T
        n = target.shape[self.core.batch_first]
        return self.core(
            self.embed(source),
            self.embed(target),
            tgt_mask=None if self.bug == "no target mask" else torch.ones(n, n).triu(1) > 0,
            src_key_padding_mask=padding,
            memory_key_padding_mask=None if self.bug == "no memory mask" else padding,
        )


class Vision(nn.Module):
    """Patches are cut by reshaping, and with `windows` each quarter attends by itself."""

    def __init__(self, class_token=False, windows=False):
        super().__init__()
        self.class_token, self.windows = class_token, windows
        self.norm, self.embed = nn.BatchNorm2d(3), nn.Linear(12, WIDTH)
        self.attention = Heads("", causal=False)

    def forward(self, images):  # [batch, 3, 8, 8]
        patches = self.norm(images).view(-1, 3, 4, 2, 4, 2).permute(0, 2, 4, 1, 3, 5)
        x = self.embed(patches.reshape(-1, 16, 12))
        x = F.pad(x, (0, 0, 1, 0), value=1) if self.class_token else x
        x = x.view(-1, 4, WIDTH) if self.windows else x
        x = self.attention(x, torch.ones(x.shape[:2], dtype=bool))
        return x.view(len(images), -1, WIDTH).mean(1)
