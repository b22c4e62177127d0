"""Running a user's module many times, each from the same state, and leaving no mark on it."""

import contextlib
import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from model.recording.callers import module_names
from model.recording.recording import Recording
from model.support.errors import HeedmapError

MAX_BYTES = 1e9  # of one run's activations, and of one recording
_SMALL = 2**18  # a larger matrix is strong enough at the usual 0.02, and costly to copy
_ID_TYPES = (torch.int32, torch.int64)
_COMPARISONS = ("eq", "ne", "__eq__", "__ne__", "gt", "__gt__")


@dataclass
class ModuleCall:
    """One call of a module, with copies of the tensors that went in and came out."""

    name: str
    inputs: list[Tensor]
    outputs: list[Tensor] = field(default_factory=list)  # only the first array of real numbers
    inner: list["ModuleCall"] = field(default_factory=list)

    def walk(self) -> Iterator["ModuleCall"]:
        yield self
        for call in self.inner:
            yield from call.walk()


@dataclass(frozen=True)
class Change:
    """Other values for some arguments, which are known by their numbers in `Sandbox.leaves`."""

    values: Mapping[int, Tensor] = field(default_factory=dict)
    embedded: Mapping[int, Tensor] = field(default_factory=dict)  # where ids get another vector


def noise(like: Tensor) -> Tensor:
    """The same each time, and as large as the numbers that it is added to."""
    drawn = torch.randn(like.shape, generator=torch.Generator().manual_seed(1)).to(like)
    return drawn * (float(like.detach().float().nan_to_num(0, 0, 0).square().mean().sqrt()) or 1)


def _strengthened(weights: Tensor) -> Tensor | None:
    """Weights that start at or near zero would hide a leak, or the positions, below rounding."""
    if not weights.any():
        return 0.2 * noise(weights).abs()
    if weights.ndim < 2 or weights.numel() > _SMALL:
        return None
    gain = float(weights.float().norm()) / len(weights) ** 0.5  # the length of a usual row
    return weights / gain if 0 < gain < 0.3 else None


def is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_nested


def _tensors(value: Any) -> list[Tensor]:
    """The ids and real numbers in it."""
    if dataclasses.is_dataclass(value):
        value = [getattr(value, each.name) for each in dataclasses.fields(value)]
    dense = filter(is_dense, pytree.tree_leaves(value))
    return [each for each in dense if each.is_floating_point() or each.dtype in _ID_TYPES]


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, memo)
    except Exception:  # a lock or an open file, which is shared; or a tensor with a graph
        return pytree.tree_map_only(Tensor, lambda tensor: tensor.detach().clone(), value)


class _Ids(TorchFunctionMode):
    """Sees what is done with the ids in the arguments, and can change the vectors they look up.

    Any function mode also takes nn.Transformer off its fused path. That path zeroes the padding,
    and so would hide a leak that training has.
    """

    def __init__(self, leaves: list[Any], change: Change, special: dict[int, set[int]]) -> None:
        super().__init__()
        self.change, self.special, self.changed = change, special, not change.embedded
        self._numbers = {
            leaf.untyped_storage().data_ptr(): number
            for number, leaf in reversed(list(enumerate(leaves)))
            if is_dense(leaf) and leaf.dtype in _ID_TYPES
        }

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result, embeds = func(*args, **kwargs), func is functional.embedding
        if not (embeds or getattr(func, "__name__", "") in _COMPARISONS) or len(args) < 2:
            return result
        ids = args[0]
        if not is_dense(ids):
            return result
        if (number := self._numbers.get(ids.untyped_storage().data_ptr())) is None:
            return result
        if isinstance(special := kwargs.get("padding_idx") if embeds else args[1], int):
            self.special.setdefault(number, set()).add(special)
        if embeds and (where := self.change.embedded.get(number)) is not None:
            # The module may have sliced or transposed its ids, so take the same view.
            where = where.contiguous().as_strided(ids.shape, ids.stride(), ids.storage_offset())
            result, self.changed = result + noise(result) * where[..., None], True
        return result


class Sandbox:
    def __init__(self, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.modules = module, module_names(module)
        order = list(inspect.signature(module.forward).parameters)
        kwargs = {name: kwargs[name] for name in order if name in kwargs} | kwargs
        found, self._structure = pytree.tree_flatten_with_path((args, kwargs))
        self.names = [_name(path, order) for path, _ in found]
        # An argument that is passed twice stays one tensor.
        own = {id(leaf): _own(leaf) for _, leaf in found}
        self.leaves: list[Any] = [own[id(leaf)] for _, leaf in found]
        self.special: dict[int, set[int]] = {}  # ids that it compares with, or has as padding_idx
        self.draws = False  # it uses random numbers
        self._stronger = {
            id(each): nn.Parameter(stronger, each.requires_grad)
            for each in module.parameters()
            if each.is_floating_point() and (stronger := _strengthened(each.detach())) is not None
        }

    @contextlib.contextmanager
    def _borrowed(self, parameters: Mapping[int, Tensor]) -> Iterator[None]:
        """Give each submodule a copy of its attributes: its buffers, caches, hooks and mode.

        A copy of the module would not do, as a closure or a bound method may lead to the original.
        """
        own = [(module, vars(module)) for _, module in self.modules]
        memo: dict[int, Any] = {id(each): each for each in self.module.parameters()}
        for module, attributes in own:
            memo[id(module)] = module
            if attributes.get("max_norm"):  # such an embedding writes to its own weight
                memo.pop(id(module.weight), None)
        memo |= parameters
        devices = {each.get_device() for each in self.module.parameters()} - {-1}
        try:
            for module, attributes in own:
                copies = {name: _copied(value, memo) for name, value in attributes.items()}
                object.__setattr__(module, "__dict__", copies | {"training": False})
            with torch.random.fork_rng(devices), torch.compiler.set_stance("force_eager"):
                yield
        finally:
            for module, attributes in own:
                object.__setattr__(module, "__dict__", attributes)

    def _call(self, change: Change, watching: Any = None) -> Any:
        leaves = [change.values.get(number, leaf) for number, leaf in enumerate(self.leaves)]
        leaves = _copied(leaves, {})  # the module may write to them
        args, kwargs = pytree.tree_unflatten(leaves, self._structure)
        ids, state = _Ids(leaves, change, self.special), torch.get_rng_state()
        with watching or contextlib.nullcontext(), ids:
            output = self.module(*args, **kwargs)
        self.draws |= not state.equal(torch.get_rng_state())
        if not ids.changed:
            raise LookupError("its ids do not go straight to an embedding")
        return output

    def record(self, change: Change) -> Recording:
        """Its attention, on its own weights."""
        recording = Recording(self.module, MAX_BYTES)
        with self._borrowed({}), torch.no_grad():
            self._call(change, recording)
        return recording

    def run(self, change: Change) -> ModuleCall:
        stack, held = [ModuleCall("", [])], 0

        def kept(tensors: list[Tensor]) -> list[Tensor]:
            nonlocal held
            if (held := held + sum(each.nbytes for each in tensors)) > MAX_BYTES:
                raise HeedmapError(
                    f"One run of {self.modules[0][0]} makes over {MAX_BYTES / 1e6:,g} MB of "
                    "activations. Check it on a smaller input: 2 items of 8 tokens are enough."
                )
            return [each.clone() for each in tensors]

        def enter(name: str, _: nn.Module, args: Any, kwargs: Any) -> None:
            stack.append(
                ModuleCall(name, kept([t for t in _tensors((args, kwargs)) if t.numel() > 1]))
            )
            stack[-2].inner.append(stack[-1])

        def leave(_: nn.Module, args: Any, output: Any) -> None:
            arrays = [t for t in _tensors(output) if t.is_floating_point() and t.numel() > 1]
            stack.pop().outputs = kept(arrays[:1])

        with self._borrowed(self._stronger), torch.no_grad():
            for name, module in self.modules:
                module.register_forward_pre_hook(partial(enter, name), with_kwargs=True)
                module.register_forward_hook(leave)
            self._call(change)
        return stack[0].inner[0]

    def gradients(self, chosen: Callable[[Tensor], bool]) -> list[Tensor]:
        """Of the output, for each chosen parameter. They are zero where it has no effect."""
        fresh = {
            id(each): nn.Parameter(self._stronger.get(id(each), each).detach())
            for each in self.module.parameters()
            if chosen(each)
        }
        with self._borrowed(self._stronger | fresh), torch.enable_grad():
            outputs = [each for each in _tensors(self._call(Change())) if each.requires_grad]
            total = torch.stack([(each * noise(each)).sum().float() for each in outputs]).sum()
            return list(torch.autograd.grad(total, [*fresh.values()], materialize_grads=True))


def _own(leaf: Any) -> Any:
    return leaf.detach().clone(memory_format=torch.contiguous_format) if is_dense(leaf) else leaf


def _name(path: Any, parameters: list[str]) -> str:
    """`path` leads into (args, kwargs)."""
    first, rest = path[1], pytree.keystr(path[2:])
    if hasattr(first, "key"):
        return f"{first.key}{rest}"
    return f"{parameters[min(first.idx, len(parameters) - 1)]}{rest}"
