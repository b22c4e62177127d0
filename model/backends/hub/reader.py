"""A transformers model that answers in one pass: BERT, a classifier, a tagger."""

from dataclasses import replace

import torch
from torch import Tensor

from model.backends.base import Prediction, Reader, Reading, Task
from model.backends.hub import predictions
from model.backends.hub.inspection import Findings
from model.backends.hub.network import Ids, row_of
from model.backends.hub.shared import HubBackend, HubReading
from model.backends.hub.suggested import PASSAGE
from model.backends.hub.tokenizer import Encoded, HubTokenizer
from model.probe import Probe
from model.support.errors import HeedmapError
from model.trace.assembly import top_candidates
from model.trace.naming import Names
from model.trace.records import Step
from model.trace.request import Request
from model.trace.tokens import Piece, label_tokens, output_text


class HubReader(HubBackend, Reader):
    def __init__(self, name: str, task: Task, found: Findings, tokenizer: HubTokenizer) -> None:
        super().__init__(name, task, found, tokenizer)
        config = self.runner.config
        count = config.num_labels if task in ("classify", "tag") else 0
        self.description = replace(
            self.description,
            labels=tuple(str(config.id2label[index]) for index in range(count)),
            takes_pairs=task == "answer" or tokenizer.inner.sep_token is not None,
            example_pair=PASSAGE if task == "answer" else "",
        )
        if task == "classify" and getattr(config, "pad_token_id", None) is None:
            config.pad_token_id = -1  # we never pad, but GPT-2 takes no batch without one

    def read_input(self, request: Request) -> Reading:
        encoded = self.encode(request)
        opening: tuple[Piece, ...] = ()
        if self.runner.has_both_stacks:  # the decoder reads the text too, shifted right
            self._check_closed(encoded)
            wraps = self.runner.config.model_type in ("mbart", "plbart")
            opening = (encoded.pieces[-1:] if wraps else self.decoder_start()) + encoded.pieces[:-1]
        return self.reading(encoded, opening)

    def _check_closed(self, encoded: Encoded) -> None:
        end = self.runner.config.eos_token_id
        if self.description.task == "classify" and all(p.id != end for p in encoded.pieces):
            raise HeedmapError(
                f"{self.description.name} reads its class off the end token. Add id {end} last."
            )

    def _masks(self, reading: Reading) -> list[int]:
        return [i for i, piece in enumerate(reading.source) if piece.id == self.tokenizer.mask_id]

    def answer_logits(self, reading: Reading, probe: Probe, copies: int = 1) -> Tensor | None:
        read = {"encoder": reading.source, "decoder": reading.opening}
        ids: Ids = {s: row_of([piece.id for piece in read[s]], copies) for s in self.runner.stacks}
        extra = {"token_type_ids": row_of(reading.segments, copies)} if reading.segments else {}
        task, masks = self.description.task, self._masks(reading)
        if task == "read" or (task == "fill" and not masks):
            self.runner.run(ids, probe, self.network.base_model, **extra)
            return None
        output = self.runner.run(ids, probe, **extra)
        if task == "answer":
            return torch.stack([output.start_logits, output.end_logits], dim=1)
        logits: Tensor = output[0]
        return (
            logits[:, masks]
            if task == "fill"
            else logits[:, None]
            if task == "classify"
            else logits
        )

    def prediction(self, reading: Reading, logits: Tensor) -> Prediction:
        task, labels = self.description.task, self.description.labels
        if task == "fill":
            return self._fill(reading, logits)
        if task == "classify":
            return predictions.classes(logits[0], labels, self.runner.config.problem_type)
        assert isinstance(reading, HubReading)
        if task == "tag":
            return predictions.entities(logits, labels, reading.encoded)
        return predictions.answer_spans(logits, reading.encoded)

    def _fill(self, reading: Reading, logits: Tensor) -> Prediction:
        masks = self._masks(reading)
        top = top_candidates(logits.softmax(dim=-1), Names(reading.source, self.piece), masks)
        steps = tuple(Step(at, best[0], best) for at, best in zip(masks, top, strict=True))
        filled = list(reading.source)
        for step in steps:
            piece = self.piece(step.chosen.id)  # a special one, such as [UNK], is still its answer
            filled[step.position] = Piece(piece.id, b" " * piece.special + piece.data)
        return Prediction(output_text(label_tokens(filled)).strip(), steps=steps)
