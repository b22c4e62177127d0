"""The Provenance that each sort of operation gives to its output."""

from torch import Tensor

from model.recording import by_hand
from model.recording import operations as ops
from model.recording.attention_call import FAR_BELOW, is_triangle
from model.recording.operations import Operation
from model.recording.provenance import (
    Join,
    Pointwise,
    Projection,
    Provenance,
    Softmax,
    Stage,
    whole_storage,
)
from model.recording.tensor_table import NO_STRIDES, Known, TensorTable


def link(
    tensors: TensorTable, op: Operation, written: Tensor, read: list[Known], layer: int | None
) -> Provenance:
    """`layer` is given when the operation mixed values by attention."""
    if written.is_nested:
        return Provenance(NO_STRIDES)
    if op.name in ops.REDUCTIONS and read[0].provenance.stage == Stage.WEIGHTS:
        normaliser = by_hand.softmax_of(read[0].provenance).normaliser
        if normaliser.axis is None and len(axes := op.arguments.get("dim") or []) == 1:
            normaliser.axis = axes[0] % op.arguments["self"].ndim
    strided = read and not any(tensor.is_nested for tensor in op.read)
    if layer or not strided:
        return Provenance(written)
    if op.name.startswith("new_") or (op.name.endswith("_like") and read[0].provenance.stage):
        return Provenance(written)  # it takes only a shape from what it reads
    if op.name in ops.PRODUCTS:
        return _product(tensors, op, written)
    if op.name in ("cat", "stack"):
        axis = op.arguments.get("dim", 0) % written.ndim
        parts = [t.unsqueeze(axis) if op.name == "stack" else t for t in op.read]
        pairs = zip((tensors.operand(tensor).provenance for tensor in op.read), parts, strict=True)
        return Join(written, [pair for pair in pairs if pair[1].ndim == written.ndim], axis)
    if op.name == "constant_pad_nd" and [*op.arguments["pad"][:-1]] == [0]:
        return Join(written, [(read[0].provenance, op.read[0])], written.ndim - 1)
    if op.name in ops.REDUCTIONS:
        weights = read[0].provenance.stage == Stage.WEIGHTS
        total = Provenance(written, could_be_scores=not weights)
        total.sum_of = read[0].provenance.origin if weights else None
        return total
    if op.name == "convolution":
        return Provenance(written, features=1)
    return _pointwise(op, written, read)


def _pointwise(op: Operation, written: Tensor, read: list[Known]) -> Provenance:
    """Any other operation is taken to be elementwise, if its shapes allow."""

    def likelihood(pair: tuple[Tensor, Known]) -> tuple[int, ...]:
        tensor, provenance = pair[0], pair[1].provenance
        real = tensor.is_floating_point() or tensor.is_complex()
        fixed = pair[1].ancestry.fixed
        return (
            real,
            provenance.stage,
            tensor.numel(),
            not fixed,
            provenance.origin.could_be_scores,
        )

    pairs = list(zip(op.read, read, strict=True))
    if op.in_place:
        whole = op.name == "copy" and written.numel() == len(whole_storage(written))
        main, known = pairs[1 if whole else 0]
        source = main if whole else None
    else:
        fitting = [pair for pair in pairs if ops.broadcasts(pair[0].shape, written.shape)]
        if not fitting or op.name == "embedding":
            return Provenance(written)
        source, known = main, _ = max(fitting, key=likelihood)
    provenance = known.provenance
    if provenance.stage != Stage.PLAIN and any(is_triangle(t) for t in op.read if t is not main):
        provenance.origin.met_triangle = True
        if provenance.stage == Stage.SCORES and op.name == "masked_fill":
            value = float(op.arguments["value"])
            provenance.origin.weak_fill = value if value > FAR_BELOW else None

    def before() -> Tensor:
        return whole_storage(main) if op.overwritten is None else op.overwritten

    if op.name in ops.SOFTMAXES and provenance.origin.could_be_scores:
        axis = op.arguments["dim"] % max(1, written.ndim) if "dim" in op.arguments else None
        return Softmax(written, provenance, source, before(), axis)
    effect, factor = op.effect(main)
    if any(other.drop_rate is not None for other in read if other is not known):
        effect = "drop"
    kept = before() if effect == "drop" and provenance.stage == Stage.WEIGHTS else None
    return Pointwise(written, provenance, source, effect, factor, kept)


def _product(tensors: TensorTable, op: Operation, written: Tensor) -> Provenance:
    left, right = tensors.matrices(op)
    written = written.view(*left.tensor.shape[:2], right.tensor.shape[2])
    if right.parameter:
        return Projection(written, left.provenance, left.tensor[:, :, :1], learned_axis=2)
    if left.parameter:
        return Projection(written, right.provenance, right.tensor[:, :1], learned_axis=1)
    product = by_hand.Product(written, left, right, op.arguments.get("alpha", 1))
    if len(op.read) == 3 and op.arguments.get("beta", 1):
        product.shifted, product.met_triangle = True, is_triangle(op.read[0])
    return product
