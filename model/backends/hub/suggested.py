"""The models that the picker offers, and example sentences for any hub model."""

SUGGESTED = {
    "t5-small": "google-t5/t5-small",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-multilingual-cased": "google-bert/bert-base-multilingual-cased",
    "gpt2": "openai-community/gpt2",
    "distilgpt2": "distilbert/distilgpt2",
    "SmolLM2-135M-Instruct": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
TIRED = "The animal didn't cross the street because it was too tired."
WIDE = "The animal didn't cross the street because it was too wide."
_SENTENCE = "I bought a red car yesterday."
_NEWS = (
    "The town's only bridge closed on Monday after inspectors found cracks in two of its piers. "
    "Repairs will take until spring, and a free ferry will run every half hour until then."
)


def full_name(name: str) -> str:
    return SUGGESTED.get(name, name)


def examples_for(task: str, mask_token: str, prefixes: list[str]) -> tuple[str, ...]:
    """`prefixes` are the task prefixes that a T5 model lists in its config."""
    if prefixes:
        translations = sorted(
            (p for p in prefixes if "translate" in p), key=lambda p: "French" not in p
        )
        others = [prefix + _NEWS for prefix in prefixes if prefix not in translations]
        return (*(prefix + _SENTENCE for prefix in translations), *others, TIRED)
    if task == "continue":
        return ("The capital of France is", TIRED, "one two three four one two three")
    masked = (f"The capital of France is {mask_token}.",) if task == "fill" else ()
    return (TIRED, WIDE, *masked, _SENTENCE)
