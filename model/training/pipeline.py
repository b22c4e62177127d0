"""From sentence pairs to a model folder. The bundled checkpoints are made this way too."""

import random
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import filelock
import safetensors
import torch
from tqdm import tqdm

from model.backends.checkpoint import Checkpoint, Config
from model.backends.doubts import common_words
from model.support.errors import HeedmapError
from model.support.wording import counted
from model.tokenizer import Tokenizer
from model.training.augment import augmented_epoch
from model.training.batches import encode_pairs
from model.training.card import model_card
from model.training.corpus.pairs import Pair
from model.training.examples import built_in_example, check_examples
from model.training.folder import RunFolder
from model.training.loop import train
from model.training.names import Names
from model.training.plan import Plan, fit_plan, is_run_on, learn_tokenizer, usual_minutes
from model.training.scoring import score_pairs, translate_all
from model.training.trainer import Trainer
from model.transformer import Transformer

REPORT_EVERY_SECONDS = 20
SAMPLES_PER_RUN = 8
_BAR = "{l_bar}{bar}| {remaining} left{postfix}"


@dataclass(frozen=True)
class Job:
    train: Sequence[Pair]
    dev: Sequence[Pair]
    out: Path
    minutes: float | None = None
    device: str | None = None
    title: str = ""
    credit: str = ""
    examples: tuple[str, ...] = ()
    known_words: frozenset[str] = frozenset()  # common in the earlier runs of these weights
    on_milestone: Callable[[Trainer, Tokenizer], object] | None = None  # after each eighth
    trainer: Callable[[Transformer], Trainer] = Trainer


def choose_device(wanted: str | None) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [name for name, found in present.items() if found]
    usable += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if wanted and wanted not in usable:
        raise HeedmapError(
            f"There is no device {wanted!r} here. For --device, choose from {', '.join(usable)}."
        )
    return torch.device(wanted or usable[0])


def run_job(job: Job, say: Callable[[str], object]) -> bool:
    """Train, or resume. Return False if a signal stopped it; the work so far is then saved."""
    device, folder = choose_device(job.device), RunFolder(job.out)
    folder.prepare()
    try:
        with filelock.FileLock(folder.lock_file, blocking=False):
            return _run_locked(job, folder, device, say)
    except filelock.Timeout:
        raise HeedmapError(
            f"Another run is using {job.out}. Stop it, or choose another --out."
        ) from None


def _run_locked(
    job: Job,
    folder: RunFolder,
    device: torch.device,
    say: Callable[[str], object],
) -> bool:
    if saved := folder.load():
        plan, tokenizer = saved
        if not is_run_on(plan, job.train, job.dev):
            raise folder.occupied("a run on other sentence pairs")
        if folder.finished:
            say(f"{job.out} is already trained. To train again, choose another --out.")
            return True
        if job.minutes:
            plan = replace(plan, schedule=replace(plan.schedule, seconds=60 * job.minutes))
    else:
        tokenizer = learn_tokenizer(job.train)
        plan = fit_plan(job.train, job.dev, tokenizer, job.minutes or usual_minutes(len(job.train)))
    config, words = _describe(job, plan, tokenizer, say)
    dev = [pair for pair in job.dev if len(tokenizer.encode(pair[0])) <= config.max_tokens]
    if not dev:
        raise HeedmapError(
            f"Every dev sentence is over {config.max_tokens} tokens. Give shorter ones with --dev."
        )
    torch.manual_seed(plan.schedule.seed)
    network = Transformer(plan.architecture, plan.dropout)
    Checkpoint(config, network, tokenizer, words).files()  # refuses one that would not open
    folder.save(plan, tokenizer)

    trainer = job.trainer(network.to(device))
    if folder.state_file.exists():
        try:
            trainer.restore(folder.state_file)
        except (safetensors.SafetensorError, RuntimeError, ValueError, KeyError, TypeError):
            raise folder.damaged(folder.state_file) from None
        say(f"Resuming at step {trainer.progress.step}.")
    say(
        f"Training {plan.architecture.parameters:,} parameters on {device}, "
        f"for up to {counted(round(plan.schedule.seconds / 60, 4), 'minute')} "
        f"or {counted(plan.schedule.most_steps, 'step')}."
    )
    done = plan.schedule.share_done(trainer.progress)
    bar = tqdm(total=1.0, initial=min(1, done), bar_format=_BAR, disable=None, leave=False)
    with bar, _signals_deferred() as stop:
        if not _train(job, plan, trainer, tokenizer, say, bar, stop):
            return False

    network = trainer.network.eval().cpu().half().float()  # score exactly what will be saved
    scores = score_pairs(network, tokenizer, dev)
    card = model_card(
        config, plan, trainer.progress, len(job.train), scores, job.credit, device.type.upper()
    )
    files = Checkpoint(config, network, tokenizer, words).files()
    folder.finish({"README.md": card.encode()} | files, say)
    scored = counted(scores.sentences, "sentence")
    say(f"Dev BLEU {scores.bleu:.1f}, chrF {scores.chrf:.1f}, on {scored}.")
    return True


def _describe(
    job: Job, plan: Plan, tokenizer: Tokenizer, say: Callable[[str], object]
) -> tuple[Config, frozenset[str]]:
    """The model's config and common words, which do not depend on its weights."""
    title, limit = job.title or job.out.resolve().name, plan.schedule.max_tokens
    try:
        "".join((title, job.credit, *job.examples)).encode()
    except UnicodeEncodeError:
        raise HeedmapError(
            "The title, the credit or an example is not valid text. Set the terminal to UTF-8."
        ) from None
    check_examples(job.examples, tokenizer, limit)
    trained_tokens = _usual_length(job.train, tokenizer, plan, say)
    words = common_words(source for source, _ in job.train) | job.known_words
    examples = job.examples or (built_in_example(words),)
    return Config(title, plan.architecture, limit, trained_tokens, examples), words


def _usual_length(
    pairs: Sequence[Pair], tokenizer: Tokenizer, plan: Plan, say: Callable[[str], object]
) -> int:
    """The 99.9th percentile of the inputs' lengths. Also reports pairs that are too long."""
    limit = plan.schedule.max_tokens
    long = [pair for pair in pairs if max(len(side.encode()) for side in pair) >= limit]
    if too_long := len(long) - len(encode_pairs(long, tokenizer, limit)):
        say(f"skipped: {too_long} (over {limit} tokens)")
    rng = random.Random(0)
    sample = augmented_epoch(rng.sample(pairs, min(len(pairs), 40_000)), Names(), rng)
    lengths = sorted(len(source) - 1 for source, _ in encode_pairs(sample, tokenizer, limit))
    if 2 * too_long > len(pairs) or not lengths:
        raise HeedmapError(
            f"Most pairs are over the limit of {limit} tokens. Split them into sentences."
        )
    return lengths[int(0.999 * len(lengths))]


@contextmanager
def _signals_deferred() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that the current step can finish and be saved whole."""
    stop = threading.Event()
    before = {s: signal.signal(s, lambda *_: stop.set()) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _train(
    job: Job,
    plan: Plan,
    trainer: Trainer,
    tokenizer: Tokenizer,
    say: Callable[[str], object],
    bar: "tqdm[Any]",
    stop: threading.Event,
) -> bool:
    progress, reported = trainer.progress, 0.0
    sampled = int(plan.schedule.share_done(progress) * SAMPLES_PER_RUN)
    shown = list(dict.fromkeys(source[:200] for source, _ in job.dev[len(job.dev) // 2 :]))[:2]
    state = RunFolder(job.out).state_file
    for loss in train(trainer, job.train, tokenizer, plan.schedule, state):
        if stop.is_set():
            trainer.save(state)
            return False
        done = plan.schedule.share_done(progress)
        status = f"step {progress.step}  epoch {progress.epoch + 1}  loss {loss:.2f}"
        bar.set_postfix_str(status, refresh=False)
        bar.update(min(1, done) - bar.n)
        # Off a terminal there is no bar, so a log gets a line now and then.
        if bar.disable and (not reported or time.monotonic() - reported > REPORT_EVERY_SECONDS):
            reported, left = time.monotonic(), progress.seconds * max(0.0, 1 - done) / done
            say(f"{min(1, done):4.0%}  {status}  {left / 60:.1f} min left")
        if int(done * SAMPLES_PER_RUN) > sampled:
            sampled = int(done * SAMPLES_PER_RUN)
            for source, output in zip(
                shown, translate_all(trainer.network, tokenizer, shown), strict=True
            ):
                say(f"      {source}  ->  {output}")
            if job.on_milestone:
                job.on_milestone(trainer, tokenizer)
    return True
