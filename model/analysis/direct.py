"""What each head adds to an answer's logit itself, and not by way of later layers.

That has a meaning where heads add their output to a residual stream, which meets one norm and
then the output layer. With the norm's scale held at this run's, the logits are a sum over heads.
"""

from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor, nn

from model.analysis.measure import Measure
from model.analysis.replay import Tape
from model.backends.base import Backend, Writer
from model.probe import Probe, Site
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.request import Request

if TYPE_CHECKING:
    from model.backends.hub.lens import Lens
    from model.backends.hub.writer import HubWriter

_NOISE_SCALE = 1e9


def direct_refusal(backend: Backend) -> str:
    """Why this model has no direct contributions, or nothing if it has."""
    if not isinstance(backend, Writer):
        return "this model's answer comes through layers that mix what its heads put out"
    if "lens" in backend.hidden:
        return "Heedmap cannot follow the path from this model's last layer to its logits"
    lens: Lens | None = getattr(backend, "lens", None)
    if lens and lens.soft_cap:
        return "this model caps its logits, so they are no sum of parts"
    if not (lens and lens.norm) or lens.narrowing or not _heads_add_up(cast("HubWriter", backend)):
        return "this model normalises or rescales a head's output before its last layer ends"
    return ""


class _HugeNoise(Probe):
    """Replaces every decoder head's z with noise so large that the rest is negligible."""

    def __init__(self) -> None:
        self.z: dict[Site, Tensor] = {}
        self.generator = torch.Generator().manual_seed(0)

    def edit(self, site: Site, name: str, value: Any) -> Any:
        if name != "z" or site[0] == "encoder":
            return value
        self.z[site] = _NOISE_SCALE * torch.randn(value.shape, generator=self.generator)[0]
        return self.z[site][None]


@torch.inference_mode()
def _heads_add_up(backend: "HubWriter") -> bool:
    """The last residual stream is the sum of the noise only if nothing rescales a head's output."""
    reading = read_request(backend, Request(backend.description.examples[0]))
    noise, tape = _HugeNoise(), Tape()
    with tape.recording(backend.network):
        backend.start(reading, noise).feed(torch.tensor([[reading.opening[0].id]]), 1)
    if not noise.z or not noise.z.keys() <= backend.output_matrices.keys():
        return False
    total = torch.cat([_written(backend, site, z) for site, z in noise.z.items()]).sum(dim=0)
    stream = tape.last_stream
    return total.shape == stream.shape and bool((total - stream).norm() <= 1e-3 * stream.norm())


def _written(backend: "HubWriter", site: Site, z: Tensor) -> Tensor:
    """z [head, token, d_k] through each head's slice of W_O: [head, token, d_model]."""
    w_o = backend.output_matrices[site].unflatten(1, (len(z), -1))  # [d_model, head, d_k]
    return torch.einsum("htk,dhk->htd", z, w_o)


def _through_norm(norm: nn.Module, part: Tensor, whole: Tensor) -> Tensor:
    """The part's share of norm(whole): the norm applied to it with the whole's scale held fixed."""
    offset = norm(torch.zeros_like(whole))
    centres = torch.allclose(norm(torch.ones_like(whole)), offset, atol=1e-3)  # unlike RMSNorm

    def size(x: Tensor) -> Tensor:
        centred = x - x.mean(dim=-1, keepdim=True) if centres else x
        length: Tensor = centred.norm(dim=-1, keepdim=True)
        return length.clamp(min=1e-20)

    ratio = size(part) / size(whole)
    share: Tensor = (norm(part / ratio) - offset) * ratio
    return share


def direct_contributions(
    backend: Backend, measure: Measure, outputs: dict[Site, Tensor], tape: Tape
) -> dict[Site, list[float]]:
    """For each of the decoder's layers, what each head adds to the answer's logit over its rival's.

    A log-probability is no sum over heads, so with no rival the average token stands in for one.
    """
    if refusal := direct_refusal(backend):
        raise HeedmapError(f"There is no direct method here: {refusal}. Zero or patch the heads.")
    writer = cast("HubWriter", backend)
    lens, predictions = writer.lens, len(measure.rows)
    assert lens and lens.norm
    vectors = lens.output_layer.weight  # [vocabulary, d_model]
    rival = vectors.mean(dim=0) if measure.rival is None else vectors[measure.rival]
    directions = lens.scale * (vectors[list(measure.answer)] - rival)  # [prediction, d_model]
    contributions = {}
    for site, z in outputs.items():
        if site[0] != "encoder":  # its heads reach the output only through cross-attention
            written = _written(writer, site, z[:, -predictions:])
            normed = _through_norm(lens.norm, written, tape.last_stream[-predictions:])
            contributions[site] = (normed * directions).sum(dim=(1, 2)).tolist()
    return contributions
