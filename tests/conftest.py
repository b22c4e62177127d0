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


@pytest.fixture(scope="session")
def model():
    return heedmap.load()


@pytest.fixture(scope="session")
def trace(model):
    return model.trace("I bought a red car yesterday.")
