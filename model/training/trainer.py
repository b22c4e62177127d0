"""One optimizer step, and the saved state that lets a run resume."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from model.support.files import write_atomically
from model.tokenizer import PAD
from model.training.batches import Example, pad
from model.training.muon import Muon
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


class Trainer:
    """A network with its optimizers: Muon for the layers' matrices, AdamW for the rest."""

    def __init__(self, network: Transformer) -> None:
        self.network = network
        self.progress = Progress()
        matrices = [p for p in network.parameters() if p.ndim == 2 and p is not network.embedding]
        others = [p for p in network.parameters() if p.ndim != 2 or p is network.embedding]
        self.muon = Muon(matrices, WEIGHT_DECAY)
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01)

    def step(self, chunks: Sequence[Sequence[Example]], share_done: float) -> float:
        """Learn from the chunks together, and return the mean loss per target token."""
        tokens = sum(len(target) - 1 for chunk in chunks for _, target in chunk)
        self.network.zero_grad()
        total = 0.0
        for chunk in chunks:
            loss = self.summed_loss(chunk) / tokens
            torch.autograd.backward(loss)
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        factor = rate_factor(self.progress.step, share_done)
        self.adam.param_groups[0]["lr"] = ADAM_RATE * factor
        self.adam.step()
        self.muon.step(MUON_RATE * factor)
        self.progress.step += 1
        return total

    def summed_loss(self, chunk: Sequence[Example]) -> Tensor:
        """Teacher forcing: read the reference without its last token, predict it shifted."""
        device = self.network.embedding.device
        source, target = (pad(side).to(device) for side in zip(*chunk, strict=True))
        logits = self.network(source, target[:, :-1])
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
        metadata = {"progress": json.dumps(asdict(self.progress))}
        write_atomically(path, safetensors.torch.save(tensors, metadata))

    def restore(self, path: Path) -> None:
        weights: dict[str, Tensor] = {}
        adam = self.adam.state_dict()
        with safetensors.safe_open(path, "pt") as file:
            self.progress = Progress(**json.loads(file.metadata()["progress"]))
            for key in file.keys():  # noqa: SIM118 - not a dict, and not iterable
                tensor = file.get_tensor(key).clone()
                match key.split("/"):
                    case ["network", name]:
                        weights[name] = tensor
                    case ["muon", shape]:
                        self.muon.velocity[shape].copy_(tensor)
                    case ["adam", index, name]:
                        adam["state"].setdefault(int(index), {})[name] = tensor
        self.network.load_state_dict(weights)
        self.adam.load_state_dict(adam)
