"""A run's place on disk: DIR/training/ while it lasts, and the model in DIR when it is done."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path

import msgspec

from model.backends.checkpoint import CONFIG, TOKENIZER
from model.support.errors import HeedmapError
from model.support.files import PARTIAL, write_atomically
from model.tokenizer import Tokenizer
from model.training.plan import FORMAT, VERSION, Plan


class RunFolder:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.work = out / "training"
        self.plan_file = self.work / "run.json"
        self.state_file = self.work / "state.safetensors"
        self.lock_file = self.work / "lock"
        self.mark_file = self.work / FORMAT  # a user may have a training/ folder of their own

    @property
    def finished(self) -> bool:
        return (self.out / CONFIG).exists() and not self.state_file.exists()

    def _is_a_run(self) -> bool:
        if self.mark_file.exists():
            return True
        # The mark is optional: a run may have only its run.json.
        return self.plan_file.is_file() and f'"{FORMAT}"'.encode() in self.plan_file.read_bytes()

    def prepare(self) -> None:
        """Create the folder, unless it holds something that is not a run."""
        try:
            held = (path for each in (self.out, self.work) for path in each.glob("*"))
            if not self._is_a_run() and any(path != self.work for path in held):
                raise self.occupied("another model" if self.finished else "other files")
            self.work.mkdir(parents=True, exist_ok=True)
            self.mark_file.touch()
        except OSError as error:
            raise HeedmapError(
                f"{self.out} cannot be used ({error.strerror}). Choose another --out."
            ) from None

    def occupied(self, by: str) -> HeedmapError:
        return HeedmapError(
            f"{self.out} already holds {by}, which will not be overwritten. Choose another --out."
        )

    def damaged(self, path: Path) -> HeedmapError:
        return HeedmapError(f"{path} is damaged. Restore it, or delete {self.work} to start again.")

    def load(self) -> tuple[Plan, Tokenizer] | None:
        if not self.plan_file.exists():
            return None
        try:
            fields = msgspec.json.decode(self.plan_file.read_bytes(), type=dict[str, object])
            if (fields.get("format"), fields.get("version")) != (FORMAT, VERSION):
                raise HeedmapError(
                    f"{self.plan_file} is from a newer Heedmap. Upgrade to resume it."
                )
            plan = msgspec.convert(fields, Plan)
        except (OSError, msgspec.MsgspecError, UnicodeError):
            raise self.damaged(self.plan_file) from None
        try:
            tokenizer = Tokenizer((self.work / TOKENIZER).read_bytes())
        except (OSError, RuntimeError):
            raise self.damaged(self.work / TOKENIZER) from None
        if len(tokenizer) != plan.architecture.vocab_size:
            raise self.damaged(self.work / TOKENIZER)
        return plan, tokenizer

    def save(self, plan: Plan, tokenizer: Tokenizer) -> None:
        write_atomically(self.work / TOKENIZER, tokenizer.serialized)
        write_atomically(self.plan_file, msgspec.json.format(msgspec.json.encode(plan)) + b"\n")

    def finish(self, files: dict[str, bytes], say: Callable[[str], object]) -> None:
        """Write the model. What the user put under the same names meanwhile is moved aside."""
        for name, content in files.items():
            path = self.out / name
            if path.exists() and not (path.is_file() and path.read_bytes() == content):
                names = (path.with_stem(f"{path.stem}.{n}") for n in itertools.count(1))
                aside = path.rename(next(each for each in names if not each.exists()))
                say(f"The {name} that was in {self.out} is now {aside.name}.")
            write_atomically(path, content)
        for leftover in (self.state_file, *self.work.glob(PARTIAL.format("*"))):
            with contextlib.suppress(PermissionError):  # a virus scanner has it open
                leftover.unlink()
