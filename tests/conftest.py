import signal

import pytest
import torch
from hypothesis import HealthCheck, settings

import heedmap

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
torch.set_num_threads(1)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that one worker is not left running it alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_walk.py")


@pytest.fixture(scope="session")
def model():
    return heedmap.load()


@pytest.fixture(scope="session")
def trace(model):
    return model.trace("I bought a red car yesterday.")
