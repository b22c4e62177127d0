"""The model card that training writes beside the weights."""

from model.backends.checkpoint import Config
from model.support.wording import counted
from model.training import augment, trainer
from model.training.plan import Plan
from model.training.scoring import Scores
from model.training.trainer import Progress


def model_card(
    config: Config,
    plan: Plan,
    progress: Progress,
    pairs: int,
    scores: Scores,
    credit: str,
    device: str,
) -> str:
    size, schedule = plan.architecture, plan.schedule
    joined = 1 - augment.SENTENCES_PER_INPUT[1]
    epochs = counted(progress.epoch, "full epoch")
    return f"""# {config.title}

The encoder-decoder of "Attention Is All You Need", trained with `heedmap train`.
Open it with `heedmap serve --model FOLDER` or `heedmap.load(FOLDER)`.

## Data

{pairs:,} sentence pairs. {credit or "No credit was given for them: add it here before sharing the model."}

## Scores

| Dev sentences | BLEU | chrF |
|---|---|---|
| {scores.sentences:,} | {scores.bleu:.1f} | {scores.chrf:.1f} |

No dev sentence was trained on. Decoding is greedy, with the saved weights. Every translation
of a source sentence counts as a reference, text is normalised as for training, and sacreBLEU scores it.

## Recipe

| | |
|---|---|
| Size | {size.parameters:,} parameters: {size.layers} + {size.layers} layers, width {size.d_model}, {counted(size.heads, "head")}, feed-forward {size.d_ff} |
| Tokenizer | SentencePiece BPE, {size.vocab_size:,} pieces for both languages, with byte fallback |
| Training | {counted(progress.step, "step")} of about {schedule.chunk_tokens * schedule.chunks_per_step:,} target tokens; {epochs}; {counted(round(progress.seconds / 60), "minute")} on {device} |
| Optimizer | Muon at {trainer.MUON_RATE} on the layers' matrices, AdamW at {trainer.ADAM_RATE} on the rest; {trainer.WARM_UP_STEPS} warm-up steps, then linear decay over the last {trainer.DECAY_SHARE:.0%} |
| Regularisation | Dropout {plan.dropout}, label smoothing {trainer.LABEL_SMOOTHING}, weight decay {trainer.WEIGHT_DECAY} |
| Augmentation | {joined:.0%} of inputs join several pairs; {augment.LOWER_CASE_RATE:.0%} are lower-cased and {augment.UNPUNCTUATED_RATE:.0%} lose their final punctuation; {augment.TITLE_CASE_RATE:.0%} are put in title case; names and numbers that both sides share are swapped for made-up ones |

## Limits

- It is made for studying attention. Do not rely on its translations.
- It takes up to {config.max_tokens} tokens, but nearly all of its training inputs had {config.trained_tokens} or fewer.
- Nobody has screened the data for a classroom. The model can repeat its biases and its rude words.
"""
