"""How many cores torch may use on the calling thread."""

import os


def use_cores(count: int | None) -> None:
    """None means all, up to 8. Small models run fastest on one, as waking more costs time."""
    import torch

    torch.get_num_threads()  # settles this thread's default, which would else override ours
    torch.set_num_threads(count or max(1, min(8, os.cpu_count() or 1)))
