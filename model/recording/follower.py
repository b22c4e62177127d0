"""Updates each tensor's ancestry and provenance, and notices where attention happens."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from torch import Tensor

from model.recording import by_hand, fused
from model.recording import operations as ops
from model.recording.ancestry import Ancestry, Operand, merged
from model.recording.attention_call import AttentionCall
from model.recording.callers import Callers, Place, Recordable
from model.recording.linking import link
from model.recording.operations import Operation
from model.recording.provenance import (
    Provenance,
    Softmax,
    Stage,
    whole_storage,
)
from model.recording.tensor_table import Known, TensorTable
from model.recording.timeline import Timeline
from model.support.errors import HeedmapError

THE_INPUT = "the input"


class Follower:
    def __init__(self, module: Recordable, timeline: Timeline, problems: dict[str, str]) -> None:
        self.callers, self._timeline, self._problems = Callers(module), timeline, problems
        self._tensors = TensorTable(self.callers.tensors())
        self._unmixed: dict[str, tuple[Operand, Place]] = {}
        self._padded_length = 0

    @contextlib.contextmanager
    def _harmlessly(self, operation: str, attention: bool) -> Iterator[None]:
        """Whatever goes wrong here, the user's code runs on as it would have."""
        try:
            yield
        except Exception as error:
            if attention and (place := self.callers.place()):
                unforeseen = f"Heedmap could not follow torch's {operation} ({error!r})."
                self._problems[place.name] = (
                    str(error) if isinstance(error, HeedmapError) else unforeseen
                )

    def prepare(self, operation: Operation) -> None:
        """Copy scores or weights that the operation is about to write over."""
        if operation.in_place and operation.read:
            with self._harmlessly(operation.name, attention=False):
                provenance = self._tensors.of(operation.read[0]).provenance
                exp = operation.name == "exp" and provenance.origin.could_be_scores
                if exp or provenance.stage == Stage.WEIGHTS:
                    operation.overwritten = whole_storage(operation.read[0]).clone()

    def follow(self, operation: Operation, written: list[Tensor]) -> None:
        # Sparse and other unusual tensors have no storage to follow, and hold no attention.
        with self._harmlessly(operation.name, attention=False):
            read = [self._tensors.of(tensor) for tensor in operation.read]
            storages = [tensor.untyped_storage() for tensor in operation.read]
            if operation.name == "_nested_tensor_from_mask":
                self._padded_length = operation.read[0].shape[1]
            if operation.name == "lift_fresh":  # torch.tensor(...)
                read, storages = [], []
            new = [t for t in written if operation.in_place or t.untyped_storage() not in storages]
            if not new or (operation.in_place and read[0].parameter):
                return  # a view, or an optimiser's step
            layer = None
            with self._harmlessly(operation.name, attention=True):
                layer = self._find_attention(operation, new[0])
            for tensor in new:
                known = Known(link(self._tensors, operation, tensor, read, layer), Ancestry())
                known.ancestry = self._ancestry(operation, tensor, read, known.provenance, layer)
                known.parameter = operation.name in ops.COPIES and read[0].parameter
                self._follow_randomness(operation, read, known)
                self._tensors.enter(tensor, known)
            if isinstance(known.provenance, Softmax) and not known.provenance.normaliser.by_hand:
                self._keep_unmixed(new[0], known.provenance)

    def _ancestry(
        self,
        op: Operation,
        written: Tensor,
        read: list[Known],
        provenance: Provenance,
        layer: int | None,
    ) -> Ancestry:
        ancestry = merged([known.ancestry for known in read])
        if op.name == "embedding":
            table, ids, fixed = op.read[0], op.read[1].cpu().numpy().copy(), read[1].ancestry.fixed
            # Code may look the same ids up once for each of q, k and v.
            lookup = hash((table.data_ptr(), ids.tobytes(), self._timeline.serial))
            ancestry = Ancestry(frozenset([lookup]), fixed=fixed, ids=None if fixed else ids)
        elif not read:
            given = written.ndim > 1 or not written.is_floating_point()
            if given and not self.callers.place():
                ancestry = Ancestry(frozenset([provenance.serial]), fixed=False)
            elif given and op.name == "lift_fresh":  # the module's own tokenizer, or a table
                ancestry = Ancestry(fixed=written.numel() == 1)
        elif layer:
            ancestry = replace(ancestry, layer=layer)
        elif not (written.is_floating_point() or written.is_complex()):
            ancestry = replace(ancestry, layer=0)  # integers, such as a sampled token, start anew
        elif op.in_place and op.name in ops.STORES and not read[-1].ancestry.fixed:
            ancestry = replace(ancestry, layer=read[-1].ancestry.layer)  # layers may share a cache

        checked = written.is_floating_point() and "empty" not in op.name and not written.is_nested
        if not (checked and written.isnan().any()):
            return replace(ancestry, nan="") if ancestry.nan and not op.in_place else ancestry
        place = self.callers.place()
        origin = ancestry.nan or (place.name if place else THE_INPUT)
        if place and (layer or op.name in ops.PRODUCTS):  # a product spreads NaN beyond any mask
            place.forward_pass.nan = place.forward_pass.nan or origin
        return replace(ancestry, nan=origin)

    def _follow_randomness(self, op: Operation, read: list[Known], known: Known) -> None:
        masks = [each.drop_rate for each in read if each.drop_rate is not None]
        others = [k for t, k in zip(op.read, read, strict=False) if t.numel() > 1]
        if op.name in ops.UNIFORM_DRAWS:
            known.uniform = self.callers.place() is not None
        elif op.name == "bernoulli" and self.callers.place():
            kept = op.arguments.get("p")
            known.drop_rate = 1 - kept if isinstance(kept, float) else 0
        elif op.name in ops.COMPARISONS and read[0].uniform:
            known.drop_rate = 0
        elif masks and all(each.drop_rate is not None for each in others):
            known.drop_rate = masks[0]
        elif masks:
            self._note_dropout(masks[0])
        elif op.name == "native_dropout" and op.arguments["train"] is not False:
            self._note_dropout(op.arguments["p"])
        elif op.is_kernel and op.arguments.get("dropout_p"):
            self._note_dropout(op.arguments["dropout_p"])

    def _note_dropout(self, rate: float) -> None:
        if place := self.callers.place():
            place.forward_pass.dropouts[place.name] = rate

    def _find_attention(self, op: Operation, written: Tensor) -> int | None:
        """If the operation mixes values by attention, record the call and return its layer."""
        if op.is_kernel:
            q, k, v = map(self._tensors.operand, op.read[:3])
            return self._file(lambda: fused.read_kernel(q, k, v, op.arguments))
        if op.name in ops.FUSED_LAYERS:
            x = op.arguments[ops.FUSED_LAYERS[op.name]]
            ancestry, length = self._tensors.of(x).ancestry, self._padded_length
            name = self.callers.owner(op.arguments["qkv_weight"])
            return self._file(lambda: fused.read_layer(x, ancestry, op.arguments, length), name)
        if not (op.name in ops.PRODUCTS or op.name == "mul") or not written.numel():
            return None
        stages = [self._tensors.of(tensor).provenance.stage for tensor in op.read]
        if stages.count(Stage.WEIGHTS) != 1:
            return None if Stage.WEIGHTS in stages else self._find_bypass(op)
        if op.name == "mul":
            if len(op.read) < 2:
                return None
            values, weights = sorted(
                map(self._tensors.operand, op.read), key=lambda o: o.provenance.stage
            )
            shape = tuple(written.shape)
            if values.ancestry.fixed:
                return None
            return self._file(lambda: by_hand.read_weighting(weights, values, shape))
        weights, values = self._tensors.matrices(op)
        if values.provenance.stage == Stage.WEIGHTS:
            weights, values = values.viewed(values.tensor.mT), weights.viewed(weights.tensor.mT)
        if weights.provenance.stage != Stage.WEIGHTS or values.parameter:
            return None
        return self._file(lambda: by_hand.read_mixing(weights, values))

    def _find_bypass(self, op: Operation) -> int | None:
        """Values may meet a softmax's scores, or its sums, where they should meet its weights."""
        known = [self._tensors.of(tensor) for tensor in op.read]
        if len(known) < 2 or any(each.ancestry.fixed for each in known):
            return None
        origins = [each.provenance.origin for each in known]
        sources = [each.sum_of for each in origins] + (origins if op.name != "mul" else [])
        weights = next(
            (w for w, _ in self._unmixed.values() if w.provenance.origin in sources), None
        )

        def read() -> AttentionCall | None:
            call = by_hand.read_mixing(weights, None) if weights else None
            return call and replace(call, unused=True)

        return self._file(read) if weights else None

    def _file(
        self, read: Callable[[], AttentionCall | None], name: str | None = None
    ) -> int | None:
        place = self.callers.place()
        if not (place and self._timeline.budget.items and (call := read())):
            return None
        self._unmixed.clear()
        self._problems.pop(place.name, None)
        return self._timeline.add(call, replace(place, name=name or place.name))

    def _keep_unmixed(self, weights: Tensor, softmax: Softmax) -> None:
        if softmax.parent.stage == Stage.SCORES and (place := self.callers.place()):
            self._unmixed[place.name] = (self._tensors.operand(weights), place)

    def finish(self) -> None:
        """If no attention was found, show softmax weights that were never multiplied by values."""
        if self._timeline.layers() or self._problems:
            return
        for weights, place in self._unmixed.values():
            with self._harmlessly("softmax", attention=False):
                call = by_hand.read_mixing(weights, None) if weights.tensor.ndim > 1 else None
                if call and self._timeline.budget.items:
                    self._timeline.add(call, place)
