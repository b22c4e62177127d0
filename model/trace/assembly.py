"""Joining a Recorder's tensors, which arrive a pass at a time, into the parts of a Trace."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from model.probe import Site
from model.trace.naming import Names
from model.trace.probes import Recorder
from model.trace.records import (
    Array,
    Attention,
    Candidate,
    FeedForwardActivations,
    Input,
    Residual,
    Scheme,
    Stack,
)
from model.trace.request import Kind
from model.trace.tokens import Token

TOP_CANDIDATES = 8


def frozen(values: Tensor | Array) -> Array:
    array = values.detach().numpy() if isinstance(values, Tensor) else values
    array.flags.writeable = False
    return array


def _rows(recorder: Recorder, site: Site, name: str) -> Array:
    """Join along the token axis, which is always the last but one."""
    parts = recorder.parts(site, name)
    return frozen((torch.cat(parts, dim=-2) if parts[1:] else parts[0])[0])


def _optional_rows(recorder: Recorder, site: Site, name: str) -> Array | None:
    return _rows(recorder, site, name) if recorder.parts(site, name) else None


def _grid(parts: Sequence[Tensor]) -> Array:
    """Join [1, head, query, key] parts. Keys that did not exist yet get zeros."""
    if len(parts) == 1:
        return frozen(parts[0][0])
    queries = sum(part.shape[2] for part in parts)
    grid = np.zeros((parts[0].shape[1], queries, parts[-1].shape[3]), np.float32)
    row = 0
    for part in parts:
        _, _, rows, keys = part.shape
        grid[:, row : row + rows, :keys] = part.numpy()[0]
        row += rows
    return frozen(grid)


def _mask(recorder: Recorder, site: Site, shape: tuple[int, ...]) -> Array:
    mask, row = np.zeros(shape, bool), 0
    for tensors in recorder.passes[site]:
        if (weights := tensors.get("weights")) is not None:
            _, _, rows, keys = weights.shape
            part = tensors["mask"]
            mask[row : row + rows, :keys] = True if part is None else part[0, 0].numpy()
            row += rows
    return frozen(mask)


def _add_and_norm(recorder: Recorder, site: Site) -> Residual:
    names = ("input", "update", "added", "output")
    return Residual(*(_rows(recorder, site, name) for name in names))


def assemble_attention(
    recorder: Recorder,
    kind: Kind,
    layer: int,
    queries: tuple[Token, ...],
    keys: tuple[Token, ...],
    kv_heads: int,
    output_gram: Array | None,
) -> Attention:
    site = (kind, layer)
    weights = _grid(recorder.parts(site, "weights"))
    known = Attention(
        kind=kind,
        layer=layer,
        q=None,
        k=None,
        v=None,
        scale=None,
        mask=_mask(recorder, site, weights.shape[1:]),
        weights=weights,
        z=None,
        queries=queries,
        keys=keys,
    )
    last = next(values for values in reversed(recorder.passes[site]) if "weights" in values)
    if "q" not in last:
        return known
    bias, sinks = recorder.parts(site, "bias"), last.get("sinks")
    return replace(
        known,
        q=_rows(recorder, site, "q"),
        k=frozen(last["k"][0]),  # the last pass saw the whole cache
        v=frozen(last["v"][0]),
        scale=last["scale"],
        z=_rows(recorder, site, "z"),
        bias=_grid(bias) if bias else None,
        soft_cap=last.get("soft_cap"),
        sinks=None if sinks is None else frozen(sinks.clone()),
        kv_heads=kv_heads,
        output_gram=output_gram,
        add_and_norm=_add_and_norm(recorder, site) if recorder.parts(site, "added") else None,
    )


def assemble_feed_forwards(recorder: Recorder, stack: Stack) -> list[FeedForwardActivations]:
    sites = sorted(site for site in recorder.passes if site[0] == f"{stack}.feed_forward")
    return [
        FeedForwardActivations(
            stack, site[1], _rows(recorder, site, "hidden"), _add_and_norm(recorder, site)
        )
        for site in sites
    ]


def assemble_input(
    recorder: Recorder, stack: Stack, tokens: tuple[Token, ...], scheme: Scheme
) -> Input:
    site = (f"{stack}.input", 0)
    if (embeddings := _optional_rows(recorder, site, "embeddings")) is None:
        return Input(tokens, None, scheme, None, None, None)
    positions = _optional_rows(recorder, site, "positions")
    segments = _optional_rows(recorder, site, "segments")
    added = [segments] if scheme == "rotary" else [segments, positions]
    total = sum((part for part in added if part is not None), embeddings)
    return Input(tokens, embeddings, scheme, positions, segments, frozen(total))


def top_candidates(
    probabilities: Tensor, names: Names, positions: Sequence[int], count: int = TOP_CANDIDATES
) -> list[tuple[Candidate, ...]]:
    """The likeliest tokens for each row of [row, vocab], which predicts that one of `positions`."""
    top = probabilities.topk(min(count, probabilities.shape[-1]))
    return [
        tuple(Candidate(i, names.at(at, i), p) for i, p in zip(ids, values, strict=True))
        for at, ids, values in zip(
            positions, top.indices.tolist(), top.values.tolist(), strict=True
        )
    ]


def output_gram(w_o: Tensor, heads: int) -> Array:
    """W_O as [d_model, head * d_k] -> [head, d_k, d_k], all that value lengths depend on."""
    slices = w_o.detach().unflatten(1, (heads, -1)).transpose(0, 1)  # [head, d_model, d_k]
    return frozen(slices.mT @ slices)
