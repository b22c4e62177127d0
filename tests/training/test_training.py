import errno
import itertools
import random
import shutil
import signal
import subprocess

import pytest
import torch

import heedmap
from model.architecture import Architecture
from model.training.augment import augmented_epoch
from model.training.loop import Schedule, train
from model.training.muon import orthogonalize
from model.training.names import Names
from model.training.plan import learn_tokenizer
from model.training.scoring import score
from model.training.toy import Recipe, ToyRun
from model.training.trainer import Trainer
from model.transformer import Transformer
from tests.helpers import FIXTURES, HEEDMAP, ROOT, close, run

WORDS = {"red": "rot", "blue": "blau", "cat": "Katze", "dog": "Hund", "fish": "Fisch"}
PAIRS = [
    (" ".join(ws) + ".", " ".join(map(WORDS.get, ws)) + ".")
    for ws in itertools.product(WORDS, repeat=3)
]


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS))
    return path


def small_trainer(tokenizer):
    torch.manual_seed(0)
    return Trainer(Transformer(Architecture(len(tokenizer), 1, 16, 2, 16)))


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    tokenizer, state = learn_tokenizer(PAIRS), tmp_path / "state"
    schedule = Schedule(1e9, chunk_tokens=100, chunks_per_step=1, most_steps=20)
    straight, first, second = (small_trainer(tokenizer) for _ in range(3))
    list(train(straight, PAIRS, tokenizer, schedule, state))
    list(itertools.islice(train(first, PAIRS, tokenizer, schedule, state), 9))
    first.save(state)
    second.restore(state)
    assert len(list(train(second, PAIRS, tokenizer, schedule, state))) == 11
    for one, other in zip(straight.network.parameters(), second.network.parameters(), strict=True):
        assert torch.equal(one, other)


def test_a_full_disk_keeps_the_last_save(tmp_path, monkeypatch):
    trainer, state = small_trainer(learn_tokenizer(PAIRS)), tmp_path / "state"
    trainer.save(state)
    before, trainer.progress.step = state.read_bytes(), 5

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(heedmap.HeedmapError, match="No space left"):
        trainer.save(state)
    assert state.read_bytes() == before and list(tmp_path.iterdir()) == [state]


def test_the_command_survives_ctrl_c_and_a_kill_then_writes_a_working_model(corpus, tmp_path):
    out = tmp_path / "my model"
    words = ["train", corpus, "--out", out, "--minutes", "0.6", "--credit", "Made for this test."]
    for sent, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        with subprocess.Popen(
            [*HEEDMAP, *map(str, words)], stdout=subprocess.PIPE, text=True, cwd=ROOT
        ) as process:
            assert any("min left" in line for line in process.stdout)
            process.send_signal(sent)
            assert process.wait(60) == status
    status, output, _ = run(*words)
    assert status == 0 and "Resuming at step" in output and "Dev BLEU" in output
    assert heedmap.load(out).trace("red cat dog.").output == "rot Katze Hund."
    assert "Made for this test." in (out / "README.md").read_text()

    weights = (out / "model.safetensors").read_bytes()
    assert "already trained" in run(*words)[1]
    assert "will not be overwritten" in run(*words, "--reverse")[2]
    assert (out / "model.safetensors").read_bytes() == weights


def test_a_version_1_run_resumes(corpus, tmp_path):
    out = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    status, output, _ = run("train", corpus, "--out", out)
    assert status == 0 and "Resuming at step 5." in output
    assert heedmap.load(out).trace("red cat.").kinds == ("encoder", "decoder", "cross")


def test_another_models_folder_is_never_touched(corpus, tmp_path):
    out = shutil.copytree(FIXTURES / "checkpoint-v1", tmp_path / "model")
    status, _, error = run("train", corpus, "--out", out)
    assert status == 1 and "another model" in error and not (out / "training").exists()


def test_a_dry_run_prints_the_pairs_and_writes_nothing(corpus, tmp_path):
    status, output, _ = run("train", corpus, "--dry-run", "--out", tmp_path / "out")
    assert status == 0 and output.startswith("pairs: 125\n  red red red.  ->  rot rot rot.")
    assert not (tmp_path / "out").exists()


def test_augmentation_keeps_names_in_step_and_targets_tidy():
    pairs = [("Ask Tom about 12.", "Demande 12 à Tom.")] * 400
    varied = list(augmented_epoch(pairs, Names.find(pairs), random.Random(0)))
    assert sum(target.count(" à ") for _, target in varied) == 400
    single = [(s, t) for s, t in varied if t.count(" à ") == 1]
    assert len(single) < len(varied) and any(s.islower() and not s.endswith(".") for s, _ in single)
    for source, target in single:
        _, *name, _, number = source.rstrip(".").split()
        assert target.lower() == f"demande {number} à {' '.join(name).lower()}."
        assert target.startswith("Demande") and target.split()[3][0].isupper()
    assert len({target for _, target in single}) > 50


def test_muon_orthogonalizes_like_the_svd():
    matrix = torch.randn(24, 12, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    core = u.T @ orthogonalize(matrix[None])[0] @ v.T
    close(core, core.diag().diag(), 1e-4)  # the same singular vectors
    close(core.diag(), 1, 0.35)  # five steps bring the singular values only near 1


def test_any_reference_counts():
    outputs = ["the small cat sleeps here", "we all walk home now"]
    assert score(outputs, [["x", outputs[0]], [outputs[1]]]).bleu == pytest.approx(100)


def test_reverse_is_learned_with_positions_and_not_without():
    toy = ToyRun(Recipe("reverse"))
    first, *_, last = toy.train()
    assert first.accuracy < 0.01 and last.accuracy >= 0.99
    assert last.guesses == [*"62957413", "<end>"]
    assert set(toy.held_out).isdisjoint(s for _ in range(300) for s in toy.training_batch())
    *_, blind = ToyRun(Recipe("reverse", positions=False)).train()
    assert blind.accuracy < 0.2
