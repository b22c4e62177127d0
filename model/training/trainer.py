"""One optimizer step, and the saved state that lets a run resume."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from model.support.errors import HeedmapError
from model.support.files import write_atomically
from model.tokenizer import PAD, pad
from model.training.batches import Chunks, Example, target_tokens
from model.training.muon import Muon
from model.training.shortlist import sampled_logits
from model.transformer import Transformer

MUON_RATE = 2e-3
ADAM_RATE = 3e-3
WEIGHT_DECAY = 0.1
LABEL_SMOOTHING = 0.1
WARM_UP_STEPS = 60
DECAY_SHARE = 0.7  # the rates fall to zero over this last part of the run


@dataclass
class Progress:
    step: int = 0
    epoch: int = 0
    chunk: int = 0  # the next one to use in this epoch
    seconds: float = 0.0


def rate_factor(step: int, share_done: float) -> float:
    """Warm up, hold, then decay linearly to zero."""
    return min(1.0, (step + 1) / WARM_UP_STEPS) * min(1.0, max(0.0, 1 - share_done) / DECAY_SHARE)


def _digest(progress: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(progress.encode())
    for _, tensor in sorted(tensors.items()):
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


class Trainer:
    """A network with its optimizers: Muon for the layers' matrices, AdamW for the rest."""

    def __init__(self, network: Transformer, rate: float = 1.0) -> None:
        self.network = network
        self.rate = rate  # a share of the usual learning rates
        self.progress = Progress()
        matrices = [p for p in network.parameters() if p.ndim == 2 and p is not network.embedding]
        others = [p for p in network.parameters() if p.ndim != 2 or p is network.embedding]
        self.muon = Muon(matrices, WEIGHT_DECAY)
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01)

    def step(self, chunks: Chunks, share_done: float, chances: Tensor | None = None) -> float:
        """Learn from the chunks together, and return the mean loss per target token.

        With `chances`, only a sample of the vocabulary is scored: see shortlist.py.
        """
        total = self.find_gradients(chunks, chances)
        length = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        if not math.isfinite(total + length.item()):
            raise HeedmapError(
                f"The loss stopped being a finite number at step {self.progress.step}. The last "
                "save is untouched: run the same command to resume from it, or start a new --out."
            )
        factor = self.rate * rate_factor(self.progress.step, share_done)
        self.adam.param_groups[0]["lr"] = ADAM_RATE * factor
        self.adam.step()
        self.muon.step(MUON_RATE * factor)
        self.progress.step += 1
        return total

    def find_gradients(self, chunks: Chunks, chances: Tensor | None) -> float:
        self.network.zero_grad()
        return sum(self.add_gradients(chunk, target_tokens(chunks), chances) for chunk in chunks)

    def add_gradients(self, chunk: Sequence[Example], tokens: int, chances: Tensor | None) -> float:
        loss = self.summed_loss(chunk, chances) / tokens
        torch.autograd.backward(loss)
        return loss.item()

    def summed_loss(self, chunk: Sequence[Example], chances: Tensor | None = None) -> Tensor:
        """Teacher forcing: read the reference without its last token, predict it shifted."""
        device = self.network.embedding.device
        source, target = (pad(side).to(device) for side in zip(*chunk, strict=True))
        if chances is None:
            logits = self.network(source, target[:, :-1])
        else:
            logits, target = sampled_logits(self.network, chances, source, target)
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1),
            target[:, 1:].flatten(),
            ignore_index=PAD,
            label_smoothing=LABEL_SMOOTHING,
            reduction="sum",
        )

    def save(self, path: Path) -> None:
        tensors = {f"network/{name}": t for name, t in self.network.state_dict().items()}
        tensors |= {f"muon/{shape}": t for shape, t in self.muon.velocity.items()}
        for index, moments in self.adam.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": t for name, t in moments.items()}
        progress = json.dumps(asdict(self.progress))
        metadata = {"progress": progress, "sha256": _digest(progress, tensors)}
        write_atomically(path, safetensors.torch.save(tensors, metadata))

    def restore(self, path: Path) -> None:
        """Raises ValueError, or whatever safetensors does, if the file is damaged."""
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
            tensors = {key: file.get_tensor(key).clone() for key in list(file.keys())}
        digest = _digest(metadata["progress"], tensors)
        finite = all(tensor.isfinite().all() for tensor in tensors.values())
        if not finite or metadata.get("sha256", digest) != digest:  # the checksum is optional
            raise ValueError("the state has changed since it was saved")
        self.progress = Progress(**json.loads(metadata["progress"]))
        weights: dict[str, Tensor] = {}
        adam = self.adam.state_dict()
        for key, tensor in tensors.items():
            match key.split("/"):
                case ["network", name]:
                    weights[name] = tensor
                case ["muon", shape]:
                    self.muon.velocity[shape].copy_(tensor)
                case ["adam", index, name]:
                    adam["state"].setdefault(int(index), {})[name] = tensor
        self.network.load_state_dict(weights)
        self.adam.load_state_dict(adam)
