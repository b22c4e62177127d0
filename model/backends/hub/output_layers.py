"""Each layer's W_O. A wrapped model shares its weights with its owner, who may go on training."""

import threading

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from model.probe import Site
from model.trace.assembly import output_gram
from model.trace.records import Array


class OutputLayers:
    def __init__(self) -> None:
        self.matrices: dict[Site, Tensor] = {}  # [d_model, head * d_k]
        self.grams: dict[Site, Array] = {}
        self._layers: dict[Site, tuple[nn.Module, int, Tensor]] = {}  # with its heads, and an input
        self._outputs: dict[Site, Tensor] = {}  # for that input, when the matrix was read
        self._lock = threading.Lock()

    def add(self, site: Site, layer: nn.Module, heads: int, z: Tensor) -> None:
        """`z` is [1, token, head * d_k], as the layer is given it."""
        self._layers[site] = layer, heads, z[:, -1:].clone()
        self._read(site)

    def refresh(self) -> None:
        with self._lock:
            for site in self._layers:
                self._read(site)

    @torch.inference_mode()
    def _read(self, site: Site) -> None:
        layer, heads, z = self._layers[site]
        output = layer(z)
        if site in self._outputs and output.allclose(self._outputs[site], atol=1e-5):
            return
        matrix: Tensor
        if type(layer) is nn.Linear:
            matrix = layer.weight
        elif type(layer) is Conv1D:
            matrix = layer.weight.T
        else:  # such as a layer with a LoRA adapter, whose weight is not the whole of it
            matrix = (layer(torch.eye(z.shape[-1])[None]) - layer(torch.zeros_like(z)))[0].T
        self.matrices[site], self.grams[site] = matrix, output_gram(matrix, heads)
        self._outputs[site] = output
