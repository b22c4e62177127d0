"""A step's chunks, shared among processes. On such small ones, torch's threads scale badly."""

import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection

import torch
from torch import Tensor

from model.training.batches import Chunks, target_tokens
from model.training.trainer import Trainer
from model.transformer import Transformer

_FORK = multiprocessing.get_context("fork")


class DataParallelTrainer(Trainer):
    """Each process takes the next chunk when it is free, so a busy core holds no one up."""

    def __init__(self, network: Transformer, processes: int, rate: float = 1.0) -> None:
        super().__init__(network.share_memory(), rate)
        self.processes = processes
        self.taken = _FORK.Value("i", 0)
        self.workers: list[tuple[Connection, list[Tensor]]] = []

    def step(self, chunks: Chunks, share_done: float, chances: Tensor | None = None) -> float:
        """Where bfloat16 is native, the logits, attention and Muon multiply in it."""
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        # The workers are forked inside this block and never leave it, so a cache would go stale.
        with torch.autocast("cpu", enabled=native, cache_enabled=False):
            return super().step(chunks, share_done, chances)

    def find_gradients(self, chunks: Chunks, chances: Tensor | None) -> float:
        self.taken.value = 0
        for pipe, _ in self.workers:
            pipe.send((chunks, None if chances is None else chances.numpy()))
        total = self._take_chunks(chunks, chances)
        for pipe, gradients in self.workers:
            total += pipe.recv()
            for parameter, gradient in zip(self.network.parameters(), gradients, strict=True):
                assert parameter.grad is not None
                parameter.grad += gradient
        while len(self.workers) < self.processes - 1:  # after a step, to inherit what it compiled
            self._start_worker()
        return total

    def _take_chunks(self, chunks: Chunks, chances: Tensor | None) -> float:
        self.network.zero_grad(set_to_none=False)
        total = 0.0
        while True:
            with self.taken.get_lock():
                index = self.taken.value
                self.taken.value += 1
            if index >= len(chunks):
                return total
            total += self.add_gradients(chunks[index], target_tokens(chunks), chances)

    def _start_worker(self) -> None:
        gradients = [torch.zeros_like(p).share_memory_() for p in self.network.parameters()]
        ours, theirs = _FORK.Pipe()
        self.workers.append((ours, gradients))
        _FORK.Process(target=self._work, args=(theirs,), daemon=True).start()
        theirs.close()

    def _work(self, pipe: Connection) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # A fork has none of the compiler's threads, and would wait for them for ever.
        torch.compiler.set_stance("eager_on_recompile")
        torch.manual_seed(len(self.workers))
        for parameter, gradient in zip(self.network.parameters(), self.workers[-1][1], strict=True):
            parameter.grad = gradient
        for other, _ in self.workers:  # or this process would outlive its parent
            other.close()
        with suppress(EOFError):  # the run is over
            while True:
                chunks, odds = pipe.recv()
                pipe.send(self._take_chunks(chunks, None if odds is None else torch.tensor(odds)))
