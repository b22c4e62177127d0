"""What the frame says of particular models: their names in the list, and when to offer another."""

TITLES = {
    "en-fr": "English → French",
    "zh-en": "Chinese → English",
    "distilbert-squad": "Question answering",
}
# What to offer when a small translator doubts its own output. It must read the same language.
STRONGER = {"en-fr": {"model": "t5-small", "prefix": "translate English to French: "}}
# What to offer for text in the other bundled model's script. `pattern` is JavaScript's.
OTHER_SCRIPT = {
    "en-fr": {
        "model": "zh-en",
        "pattern": r"^(?!.*[\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}]).*\p{sc=Han}",
        "note": "这个模型只懂英语。This model reads English.",
        "button": "改用中译英 Chinese → English",
    },
    "zh-en": {
        "model": "en-fr",
        "pattern": r"^(?!.*\p{sc=Han}).*\p{sc=Latn}{2}",
        "note": "This model reads Chinese.",
        "button": "Use English → French",
    },
}
