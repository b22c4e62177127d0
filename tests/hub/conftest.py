import functools

import pytest
import transformers

import heedmap


@pytest.fixture(scope="session")
def hub_model():
    return functools.cache(heedmap.load)


@pytest.fixture(scope="session")
def tokenizer_of():
    return functools.cache(transformers.AutoTokenizer.from_pretrained)
