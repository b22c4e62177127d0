"""The models that the picker offers, and example sentences for any hub model."""

import re
from urllib.parse import unquote

_PAGE = "(?:tree|blob|resolve|raw|commits?)"
HUB_ADDRESS = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/"
    rf"(?P<repository>[\w.-]+(?:/(?!{_PAGE}/(?!{_PAGE}/))[\w.-]+)?)"
    rf"(?:/(?P<page>{_PAGE})/(?P<revision>refs/\w+/[^/?#]+|[^/?#]+)(?P<path>[^?#]*))?"
)
SUGGESTED = {
    "t5-small": "google-t5/t5-small",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-multilingual-cased": "google-bert/bert-base-multilingual-cased",
    "distilbert-sst-2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "distilbert-squad": "distilbert/distilbert-base-cased-distilled-squad",
    "gpt2": "openai-community/gpt2",
    "distilgpt2": "distilbert/distilgpt2",
    "SmolLM2-135M-Instruct": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
TIRED = "The animal didn't cross the street because it was too tired."
WIDE = "The animal didn't cross the street because it was too wide."
_SENTENCE = "I bought a red car yesterday."
CHAT_EXAMPLES = (
    "What is the capital of France?",
    "What is the opposite of hot?",
    "Write a Python function that adds two numbers.",
)
PASSAGE = (
    "The town's only bridge closed on Monday after inspectors found cracks in two of its piers. "
    "Repairs will take until spring, and a free ferry will run every half hour until then."
)
_FINE_TUNED = {
    "classify": ("The plot is thin, but the acting is wonderful.", "This film is not good at all."),
    "tag": ("Priya met Okonkwo in Zagreb.", "Marie Curie taught at the University of Paris."),
    "answer": ("Why did the bridge close?", "How often will the ferry run?"),  # about PASSAGE
}


def split_revision(name: str) -> tuple[str, str | None]:
    """A name may end in a branch, tag or commit, as in EleutherAI/pythia-70m@step1000."""
    repository, _, revision = name.partition("@")
    return repository, revision or None


def full_name(name: str) -> str:
    """The hub's name for a short one, or for the address of a model's page, with its revision."""
    repository, revision = split_revision(name)
    if address := HUB_ADDRESS.match(name):
        repository, revision = address["repository"], unquote(address["revision"] or "")
    repository = SUGGESTED.get(repository, repository)
    return f"{repository}@{revision}" if revision and revision != "main" else repository


def examples_for(task: str, mask_token: str, prefixes: list[str]) -> tuple[str, ...]:
    """`prefixes` are the task prefixes that a T5 model lists in its config."""
    if prefixes:
        translations = sorted(
            (p for p in prefixes if "translate" in p), key=lambda p: "French" not in p
        )
        others = [prefix + PASSAGE for prefix in prefixes if prefix not in translations]
        return (*(prefix + _SENTENCE for prefix in translations), *others, TIRED)
    if task in _FINE_TUNED:
        return _FINE_TUNED[task]
    if task == "continue":
        return ("The capital of France is", TIRED, "one two three four one two three")
    masked = (f"The capital of France is {mask_token}.",) if task == "fill" else ()
    return (TIRED, WIDE, *masked, _SENTENCE)
