"""A run's place on disk: DIR/training/ while it lasts, and the model in DIR when it is done."""

from pathlib import Path

import msgspec

from model.backends.checkpoint import CONFIG, TOKENIZER
from model.support.errors import HeedmapError
from model.support.files import write_atomically
from model.tokenizer import Tokenizer
from model.training.plan import FORMAT, VERSION, Plan


class RunFolder:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.work = out / "training"
        self.plan_file = self.work / "run.json"
        self.state_file = self.work / "state.safetensors"
        self.lock_file = self.work / "lock"

    @property
    def finished(self) -> bool:
        return (self.out / CONFIG).exists()

    def prepare(self) -> None:
        """Create the folder, unless it holds something that is not a run."""
        try:
            ours = self.plan_file.exists() or not self.out.exists()
            if not ours and any(path != self.work for path in self.out.iterdir()):
                raise self.occupied("another model" if self.finished else "other files")
            self.work.mkdir(parents=True, exist_ok=True)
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
