"""Keeping each tensor's ancestry and trail up to date, and noticing where attention happens."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage, nn

from model.backends.recorded import by_hand, fused
from model.backends.recorded import operations as ops
from model.backends.recorded.ancestry import Ancestry, Operand, merged
from model.backends.recorded.callers import Callers, Place
from model.backends.recorded.looks import FAR_BELOW, Look, is_triangle
from model.backends.recorded.operations import Operation
from model.backends.recorded.timeline import Timeline
from model.backends.recorded.trails import (
    MAX_DEPTH,
    Join,
    Pointwise,
    Projection,
    Softmax,
    Stage,
    Trail,
    whole_storage,
)
from model.support.errors import HeedmapError

THE_INPUT = "the input"
_NO_TRAIL = torch.zeros(())  # stands in for a nested tensor, which has no strides


@dataclass
class _Known:
    """What is known of one storage."""

    trail: Trail
    ancestry: Ancestry
    parameter: bool = False
    uniform: bool = False  # random numbers, drawn inside the module
    drop_rate: float | None = None  # it is a random mask; 0 if the rate is not known


class Follower:
    def __init__(self, module: nn.Module, timeline: Timeline, problems: dict[str, str]) -> None:
        self.callers, self._timeline, self._problems = Callers(module), timeline, problems
        self._known: WeakKeyDictionary[UntypedStorage, _Known] = WeakKeyDictionary()
        self._unmixed: dict[str, tuple[Operand, Place]] = {}
        self._padded_length = 0
        for tensor in self.callers.tensors():
            with contextlib.suppress(RuntimeError, ValueError):  # sparse, or not yet initialised
                self._known[tensor.untyped_storage()] = _Known(
                    Trail(tensor), Ancestry(), parameter=isinstance(tensor, nn.Parameter)
                )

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

    def _of(self, tensor: Tensor) -> _Known:
        storage = tensor.untyped_storage()
        if storage not in self._known:
            trail = Trail(_NO_TRAIL if tensor.is_nested else tensor)
            parameter = isinstance(tensor, nn.Parameter)
            constant = parameter or (tensor.numel() == 1 and tensor.is_floating_point())
            ancestry = Ancestry() if constant else Ancestry(frozenset([trail.serial]), fixed=False)
            self._known[storage] = _Known(trail, ancestry, parameter)
        return self._known[storage]

    def _operand(self, tensor: Tensor) -> Operand:
        known = self._of(tensor)
        if known.trail.depth > MAX_DEPTH and known.trail.stage == Stage.PLAIN:
            known.trail = Trail(tensor)
        return Operand(tensor.detach(), known.trail, known.ancestry, known.parameter)

    def prepare(self, operation: Operation) -> None:
        """Copy scores or weights that the operation is about to write over."""
        if operation.in_place and operation.read:
            with self._harmlessly(operation.name, attention=False):
                trail = self._of(operation.read[0]).trail
                exp = operation.name == "exp" and trail.origin.could_be_scores
                if exp or trail.stage == Stage.WEIGHTS:
                    operation.overwritten = whole_storage(operation.read[0]).clone()

    def follow(self, operation: Operation, written: list[Tensor]) -> None:
        # Sparse and other unusual tensors have no storage to follow, and hold no attention.
        with self._harmlessly(operation.name, attention=False):
            read = [self._of(tensor) for tensor in operation.read]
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
                known = _Known(self._trail(operation, tensor, read, layer), Ancestry())
                known.ancestry = self._ancestry(operation, tensor, read, known.trail, layer)
                known.parameter = operation.name in ops.COPIES and read[0].parameter
                self._follow_randomness(operation, read, known)
                self._known[tensor.untyped_storage()] = known
            if isinstance(known.trail, Softmax) and not known.trail.normaliser.by_hand:
                self._keep_unmixed(new[0], known.trail)

    def _ancestry(
        self, op: Operation, written: Tensor, read: list[_Known], trail: Trail, layer: int | None
    ) -> Ancestry:
        ancestry = merged([known.ancestry for known in read])
        if op.name == "embedding":
            table, ids = op.read[:2]
            # Code may look the same ids up once for each of q, k and v.
            lookup = hash((table.data_ptr(), ids.cpu().numpy().tobytes(), self._timeline.serial))
            ancestry = Ancestry(frozenset([lookup]), fixed=read[1].ancestry.fixed)
        elif not read:
            given = written.ndim > 1 or not written.is_floating_point()
            if (op.name == "lift_fresh" and given) or (given and not self.callers.place()):
                ancestry = Ancestry(frozenset([trail.serial]), fixed=False)
        elif layer:
            ancestry = replace(ancestry, layer=layer)
        elif not (written.is_floating_point() or written.is_complex()):
            ancestry = replace(ancestry, layer=0)  # a token that was chosen begins a new pass

        checked = written.is_floating_point() and "empty" not in op.name and not written.is_nested
        if not (checked and written.isnan().any()):
            return replace(ancestry, nan="") if ancestry.nan and not op.in_place else ancestry
        place = self.callers.place()
        origin = ancestry.nan or (place.name if place else THE_INPUT)
        if place and (layer or op.name in ops.PRODUCTS):  # past here no code can take it out again
            place.call.nan = place.call.nan or origin
        return replace(ancestry, nan=origin)

    def _trail(
        self, op: Operation, written: Tensor, read: list[_Known], layer: int | None
    ) -> Trail:
        if written.is_nested:
            return Trail(_NO_TRAIL)
        if op.name in ops.REDUCTIONS and read[0].trail.stage == Stage.WEIGHTS:
            normaliser = by_hand.softmax_of(read[0].trail).normaliser
            if normaliser.axis is None and len(axes := op.arguments.get("dim") or []) == 1:
                normaliser.axis = axes[0] % op.arguments["self"].ndim
        strided = read and not any(tensor.is_nested for tensor in op.read)
        if layer or not strided:
            return Trail(written)
        if op.name.startswith("new_") or (op.name.endswith("_like") and read[0].trail.stage):
            return Trail(written)  # it takes only a shape from what it reads
        if op.name in ops.PRODUCTS:
            return self._product(op, written)
        if op.name in ("cat", "stack"):
            axis = op.arguments.get("dim", 0) % written.ndim
            parts = [t.unsqueeze(axis) if op.name == "stack" else t for t in op.read]
            pairs = zip((self._operand(tensor).trail for tensor in op.read), parts, strict=True)
            return Join(written, [pair for pair in pairs if pair[1].ndim == written.ndim], axis)
        if op.name in ops.REDUCTIONS:
            return Trail(written, could_be_scores=read[0].trail.stage != Stage.WEIGHTS)
        if op.name == "convolution":
            return Trail(written, features=1)
        return self._step(op, written, read)

    def _step(self, op: Operation, written: Tensor, read: list[_Known]) -> Trail:
        """Any other operation is taken to work on each number by itself, if its shapes allow."""

        def likelihood(pair: tuple[Tensor, _Known]) -> tuple[int, ...]:
            tensor, trail = pair[0], pair[1].trail
            real = tensor.is_floating_point() or tensor.is_complex()
            fixed = pair[1].ancestry.fixed
            return (real, trail.stage, tensor.numel(), not fixed, trail.origin.could_be_scores)

        pairs = list(zip(op.read, read, strict=True))
        if op.in_place:
            whole = op.name == "copy" and written.numel() == len(whole_storage(written))
            main, known = pairs[1 if whole else 0]
            source = main if whole else None
        else:
            fitting = [pair for pair in pairs if ops.broadcasts(pair[0].shape, written.shape)]
            if not fitting or op.name == "embedding":
                return Trail(written)
            source, known = main, _ = max(fitting, key=likelihood)
        trail = known.trail
        if trail.stage != Stage.PLAIN and any(is_triangle(t) for t in op.read if t is not main):
            trail.origin.met_triangle = True
            if trail.stage == Stage.SCORES and op.name == "masked_fill":
                value = float(op.arguments["value"])
                trail.origin.weak_fill = value if value > FAR_BELOW else None

        def before() -> Tensor:
            return whole_storage(main) if op.overwritten is None else op.overwritten

        if op.name in ops.SOFTMAXES and trail.origin.could_be_scores:
            axis = op.arguments["dim"] % max(1, written.ndim) if "dim" in op.arguments else None
            return Softmax(written, trail, source, before(), axis)
        effect, factor = op.effect(main)
        if any(other.drop_rate is not None for other in read if other is not known):
            effect = "drop"
        kept = before() if effect == "drop" and trail.stage == Stage.WEIGHTS else None
        return Pointwise(written, trail, source, effect, factor, kept)

    def _matrices(self, op: Operation) -> tuple[Operand, Operand]:
        """A product's operands, each with three axes."""
        left, right = (self._operand(op.arguments[name]) for name in ops.PRODUCTS[op.name])
        if right.tensor.ndim == 1:
            right = right.viewed(right.tensor[:, None])
        if left.tensor.ndim == 2:
            left, right = left.viewed(left.tensor[None]), right.viewed(right.tensor[None])
        return left, right

    def _product(self, op: Operation, written: Tensor) -> Trail:
        left, right = self._matrices(op)
        written = written.view(*left.tensor.shape[:2], right.tensor.shape[2])
        if right.parameter:
            return Projection(written, left.trail, left.tensor[:, :, :1], learned_axis=2)
        if left.parameter:
            return Projection(written, right.trail, right.tensor[:, :1], learned_axis=1)
        product = by_hand.Product(written, left, right, op.arguments.get("alpha", 1))
        if len(op.read) == 3 and op.arguments.get("beta", 1):
            product.shifted, product.met_triangle = True, is_triangle(op.read[0])
        return product

    def _follow_randomness(self, op: Operation, read: list[_Known], known: _Known) -> None:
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
            place.call.dropouts[place.name] = rate

    def _find_attention(self, op: Operation, written: Tensor) -> int | None:
        """If the operation mixes values by attention, file that, and return its layer."""
        if op.is_kernel:
            q, k, v = map(self._operand, op.read[:3])
            return self._file(lambda: fused.read_kernel(q, k, v, op.arguments))
        if op.name in ops.FUSED_LAYERS:
            x = op.arguments[ops.FUSED_LAYERS[op.name]]
            ancestry, length = self._of(x).ancestry, self._padded_length
            name = self.callers.owner(op.arguments["qkv_weight"])
            return self._file(lambda: fused.read_layer(x, ancestry, op.arguments, length), name)
        if not (op.name in ops.PRODUCTS or op.name == "mul") or not written.numel():
            return None
        if sum(self._of(tensor).trail.stage == Stage.WEIGHTS for tensor in op.read) != 1:
            return None
        if op.name == "mul":
            if len(op.read) < 2:
                return None
            values, weights = sorted(map(self._operand, op.read), key=lambda o: o.trail.stage)
            shape = tuple(written.shape)
            if values.ancestry.fixed:
                return None
            return self._file(lambda: by_hand.read_weighting(weights, values, shape))
        weights, values = self._matrices(op)
        if values.trail.stage == Stage.WEIGHTS:
            weights, values = values.viewed(values.tensor.mT), weights.viewed(weights.tensor.mT)
        if weights.trail.stage != Stage.WEIGHTS or values.parameter:
            return None
        return self._file(lambda: by_hand.read_mixing(weights, values))

    def _file(self, read: Callable[[], Look | None], name: str | None = None) -> int | None:
        if not (place := self.callers.place()) or not (look := read()):
            return None
        self._problems.pop(place.name, None)
        return self._timeline.add(look, replace(place, name=name or place.name))

    def _keep_unmixed(self, weights: Tensor, softmax: Softmax) -> None:
        if softmax.parent.stage == Stage.SCORES and (place := self.callers.place()):
            self._unmixed[place.name] = (self._operand(weights), place)

    def finish(self) -> None:
        """A first exercise often stops at the weights. They count if nothing else was found."""
        if self._timeline.layers():
            return
        for weights, place in self._unmixed.values():
            with self._harmlessly("softmax", attention=False):
                look = by_hand.read_mixing(weights, None) if weights.tensor.ndim > 1 else None
                if look and look.asker.same_sequence(look.answerer):
                    self._timeline.add(look, place)
