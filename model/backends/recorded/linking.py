"""The link that each operation adds to the trail of what it writes."""

from torch import Tensor

from model.backends.recorded import by_hand
from model.backends.recorded import operations as ops
from model.backends.recorded.ledger import NO_STRIDES, Known, Ledger
from model.backends.recorded.looks import FAR_BELOW, is_triangle
from model.backends.recorded.operations import Operation
from model.backends.recorded.trails import (
    Join,
    Pointwise,
    Projection,
    Softmax,
    Stage,
    Trail,
    whole_storage,
)


def link(
    ledger: Ledger, op: Operation, written: Tensor, read: list[Known], layer: int | None
) -> Trail:
    """`layer` is given when the operation mixed values by attention."""
    if written.is_nested:
        return Trail(NO_STRIDES)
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
        return _product(ledger, op, written)
    if op.name in ("cat", "stack"):
        axis = op.arguments.get("dim", 0) % written.ndim
        parts = [t.unsqueeze(axis) if op.name == "stack" else t for t in op.read]
        pairs = zip((ledger.operand(tensor).trail for tensor in op.read), parts, strict=True)
        return Join(written, [pair for pair in pairs if pair[1].ndim == written.ndim], axis)
    if op.name in ops.REDUCTIONS:
        return Trail(written, could_be_scores=read[0].trail.stage != Stage.WEIGHTS)
    if op.name == "convolution":
        return Trail(written, features=1)
    return _pointwise(op, written, read)


def _pointwise(op: Operation, written: Tensor, read: list[Known]) -> Trail:
    """Any other operation is taken to work on each number by itself, if its shapes allow."""

    def likelihood(pair: tuple[Tensor, Known]) -> tuple[int, ...]:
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


def _product(ledger: Ledger, op: Operation, written: Tensor) -> Trail:
    left, right = ledger.matrices(op)
    written = written.view(*left.tensor.shape[:2], right.tensor.shape[2])
    if right.parameter:
        return Projection(written, left.trail, left.tensor[:, :, :1], learned_axis=2)
    if left.parameter:
        return Projection(written, right.trail, right.tensor[:, :1], learned_axis=1)
    product = by_hand.Product(written, left, right, op.arguments.get("alpha", 1))
    if len(op.read) == 3 and op.arguments.get("beta", 1):
        product.shifted, product.met_triangle = True, is_triangle(op.read[0])
    return product
