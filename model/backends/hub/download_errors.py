"""Naming the true cause of a failed download, and its remedy."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import huggingface_hub as hub
from huggingface_hub import errors

from model.support.errors import HeedmapError


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _explain_status(name: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{name} is gated. Accept its terms on its Hugging Face page, run `hf auth login`, "
            "and try again."
        )
    # To a stranger, the hub answers 401 for a name that does not exist.
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return _unknown(name)
    return {
        401: "Hugging Face refuses your token (401). Run `hf auth login`, or unset HF_TOKEN.",
        403: f"Access to {name} is forbidden (403), by your token's permissions or by a proxy. "
        "Check both, or give the path of a local copy.",
        429: "Hugging Face has had too many requests from this address (429). Wait a few minutes.",
    }.get(status, f"Hugging Face is having trouble: it answered {status}. Try again later.")


def _unknown(name: str) -> str:
    return (
        f"Hugging Face has no model named {name!r}, and there is no such folder. Check the "
        "spelling; names look like google-bert/bert-base-uncased. If the model is private, run "
        "`hf auth login`."
    )


def disk_full(name: str) -> str:
    return (
        f"There is no room for {name} on the disk that holds {hub.constants.HF_HUB_CACHE}. Free "
        "some space, or set HF_HOME to a folder on another disk."
    )


def _explain(name: str, failure: Exception) -> str:
    for error in _causes(failure):
        if isinstance(error, errors.HFValidationError):
            return _unknown(name)
        if isinstance(error, errors.HfHubHTTPError):
            return _explain_status(name, error)
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if full or "No space left" in str(error):  # Xet gives only the words
            return disk_full(name)
        if isinstance(error, OSError) and error.filename:
            return f"{name} could not be saved: {error}. Check the disk."
    return (
        f"{name} is not on this machine, and Hugging Face cannot be reached. Connect to the "
        "network once to download it, or give the path of a local copy."
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the hub client's errors into ones that say what to do."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except HeedmapError:
        raise
    except Exception as error:  # the client's network errors share no base class
        raise HeedmapError(_explain(name, error)) from None
