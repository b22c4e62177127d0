"""Whole networks of the kinds that courses build."""

import torch
from torch import nn
from torch.nn import functional as F

from tests.recording.styles import D_K, HEADS, SCALE, WIDTH, Styled, join, plain, split

VOCABULARY = 11


class Stack(nn.Module):
    """Embeddings, residual layers and logits, under a name that does not say what it is for."""

    def __init__(self, layers):
        super().__init__()
        self.embed, self.place = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(32, WIDTH)
        self.layers, self.out = nn.ModuleList(layers), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids, start=0):
        x = self.embed(ids) + self.place(torch.arange(start, start + ids.shape[-1]))
        for layer in self.layers:
            x = x + layer(F.layer_norm(x, [WIDTH]))
        return self.out(x)

    def generate(self, ids, steps, cached=False):
        start = 0
        for _ in range(steps):
            chosen = self(ids[:, start:], start)[:, -1].softmax(-1).argmax(-1, keepdim=True)
            start, ids = ids.shape[1] * cached, torch.cat([ids, chosen], dim=1)
        return ids


class TinyGPT(Stack):
    pass


class Self(Styled):
    def __init__(self, attend=plain, mask=torch.tril):
        super().__init__(attend)
        self.mask = mask

    def forward(self, x):
        return super().forward(x, x, self.mask(torch.ones(x.shape[1], x.shape[1], dtype=bool)))


def unmasked(ones):
    return ones


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(WIDTH, D_K) for _ in range(3))
        self.register_buffer("tril", torch.ones(32, 32).tril())
        self.softmax, self.scale, self.masks = nn.Softmax(dim=-1), SCALE, 1

    def forward(self, x):
        n = x.shape[-2]
        scores = self.query(x) @ self.key(x).transpose(-2, -1) * self.scale
        if self.masks:
            scores = scores.masked_fill(self.tril[:n, :n] == 0, -torch.inf)
        return self.softmax(scores) @ self.value(x)


class ModulePerHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList(Head() for _ in range(HEADS))

    def forward(self, x):
        return torch.cat([head(x) for head in self.heads], dim=-1)


def rotate_halves(x, angles):
    first, second = x.chunk(2, dim=-1)
    angles = torch.cat([angles, angles], dim=-1)
    return x * angles.cos() + torch.cat([-second, first], dim=-1) * angles.sin()


def rotate_pairs(x, angles):
    angles = torch.tensor(angles.tolist())  # a table of its own for q, and another for k
    even, odd, cos, sin = x[..., ::2], x[..., 1::2], angles.cos(), angles.sin()
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)


def rotate_complex(x, angles):
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(-2)


class Modern(nn.Module):
    """One fused projection, rotary positions, keys shared by all heads, and a cache."""

    def __init__(self, rotate=rotate_halves, share="repeat", cache=None):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, WIDTH + 2 * D_K)
        self.rotate, self.share, self.cache, self.past, self.seen = rotate, share, cache, [], 0
        self.register_buffer("room", torch.zeros(2, 2, 1, 16, D_K))

    def remember(self, k, v):
        start, end = self.seen, self.seen + k.shape[2]
        self.seen = end if self.cache else 0
        if self.cache == "growing":
            self.past = [torch.cat(p, 2) for p in zip(self.past, (k, v), strict=False)] or [k, v]
            return self.past
        if self.cache == "fixed":
            self.room[0, :, :, start:end], self.room[1, :, :, start:end] = k, v
            return self.room
        return k, v

    def forward(self, x):
        q, k, v = self.qkv(x).split([WIDTH, D_K, D_K], dim=-1)
        positions = torch.arange(self.seen, self.seen + x.shape[1])
        angles = positions[:, None] * 100 ** -torch.linspace(0, 1, D_K // 2)
        q = self.rotate(split(q), angles)
        k, v = self.remember(self.rotate(k[:, None], angles), v[:, None])
        allowed = torch.arange(k.shape[2]) <= positions[:, None]
        self.last = (q, k, v, allowed)
        if self.share == "kernel":
            return join(F.scaled_dot_product_attention(q, k, v, allowed, enable_gqa=True))
        if self.share == "einsum":
            scores = torch.einsum("bgrqd,bgkd->bgrqk", q[:, None], k) * SCALE
            weights = scores.masked_fill(~allowed, -torch.inf).softmax(-1)
            return join(torch.einsum("bgrqk,bgkd->bgrqd", weights, v)[:, 0])
        if self.share == "repeat":
            k, v = k.repeat(1, HEADS, 1, 1), v.repeat_interleave(HEADS, dim=1)
        return join((q @ k.mT * SCALE).masked_fill(~allowed, -torch.inf).softmax(-1) @ v)


class Experts(nn.Module):
    def __init__(self, routing):
        super().__init__()
        self.routing, self.router = routing, nn.Linear(WIDTH, 5)
        self.experts = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(5))

    def forward(self, x):
        outputs = torch.stack([expert(x) for expert in self.experts], dim=-2)
        logits = self.router(x)
        if self.routing == "top two":
            top, chosen = logits.topk(2)
            picked = outputs.gather(2, chosen[..., None].expand(-1, -1, -1, WIDTH))
            return (top.softmax(-1)[..., None] * picked).sum(dim=-2)
        if self.routing == "cosine":
            logits = F.normalize(x, dim=-1) @ F.normalize(self.router.weight, dim=-1).T
        gates = logits.softmax(-1)
        if self.routing == "loop":
            return sum(gates[..., i, None] * outputs[:, :, i] for i in range(5))
        if self.routing == "broadcast":
            return (gates[..., None] * outputs).sum(dim=-2)
        return torch.einsum("bte,bted->btd", gates, outputs)


class Translator(nn.Module):
    """An encoder and a decoder by hand. With `tied`, one module does all the attention."""

    def __init__(self, tied=False, mask=torch.tril):
        super().__init__()
        self.embed, self.mask = nn.Embedding(VOCABULARY, WIDTH), mask
        self.reads = Styled(plain)
        self.writes, self.consults = (self.reads if tied else Styled(plain) for _ in range(2))

    def encode(self, source):
        x = self.embed(source)
        return x + self.reads(x, x, torch.tensor([[True]]))

    def decode(self, target, memory):
        x = self.embed(target)
        x = x + self.writes(x, x, self.mask(torch.ones(x.shape[1], x.shape[1], dtype=bool)))
        return x + self.consults(x, memory, torch.tensor([[True]]))

    def forward(self, source, target):
        return self.decode(target, self.encode(source))


class Recurrent(nn.Module):
    """A GRU translator that attends once for each token it writes. It returns its weights."""

    def __init__(self, scoring):
        super().__init__()
        self.scoring, self.embed = scoring, nn.Embedding(VOCABULARY, WIDTH)
        self.encoder, self.cell = nn.GRU(WIDTH, WIDTH, batch_first=True), nn.GRUCell(WIDTH, WIDTH)
        self.w, self.u, self.v = (nn.Linear(WIDTH, width) for width in (WIDTH, WIDTH, 1))

    def forward(self, source, target):
        memory, (state,) = self.encoder(self.embed(source))
        rows = []
        for word in self.embed(target).unbind(1):
            energy = torch.tanh(self.w(state)[:, None] + self.u(memory))
            if self.scoring == "dot":
                scores = torch.bmm(memory, state[:, :, None])[..., 0] * WIDTH**-0.5
            elif self.scoring == "summed":
                scores = (self.v.weight[0] * energy).sum(dim=2)
            elif self.scoring == "batched":
                scores = torch.bmm(self.v.weight.repeat(len(source), 1, 1), energy.mT)[:, 0]
            else:
                scores = self.v(energy)[..., 0]
            rows.append(scores.softmax(dim=1))
            if self.scoring == "summed":
                context = (rows[-1][:, :, None] * memory).sum(dim=1)
            else:
                context = torch.bmm(rows[-1][:, None], memory)[:, 0]
            state = self.cell(word if self.scoring == "dot" else word + context, state)
        return torch.stack(rows, dim=1)
