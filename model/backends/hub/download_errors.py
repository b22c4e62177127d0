"""Naming the true cause of a failed download, and its remedy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import huggingface_hub as hub
from huggingface_hub import errors

from model.backends.hub.suggested import split_revision
from model.support.errors import HeedmapError


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def is_absent(failure: Exception) -> bool:
    """Whether the answer was that this one file does not exist. Some mirrors only say 404."""
    larger = (errors.RepositoryNotFoundError, errors.RevisionNotFoundError)
    return any(
        isinstance(error, errors.HfHubHTTPError)
        and error.response.status_code == 404
        and not isinstance(error, larger)
        for error in _causes(failure)
    )


def _explain_status(name: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{name} is gated. Accept its terms on its Hugging Face page, run `hf auth login`, "
            "and try again."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        repository, revision = split_revision(name)
        return f"{repository} has no branch, tag or commit {revision!r}. Check it on its page."
    # With no token, the hub answers 401 for a name that does not exist.
    if isinstance(error, errors.RepositoryNotFoundError):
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


def no_config(name: str) -> str:
    return (
        f"Hugging Face has no model named {name!r} that has a config.json, and there is no such "
        "folder. Check the spelling, and that it is a transformers model."
    )


def disk_full(name: str) -> str:
    return (
        f"There is no room for {name} on the disk that holds {hub.constants.HF_HUB_CACHE}. Free "
        "some space, or set HF_HOME to a folder on another disk."
    )


def _explain(name: str, failure: Exception, fetching: bool) -> str:
    for error in _causes(failure):
        if isinstance(error, errors.OfflineModeIsEnabled):
            return (
                f"{name} is not on this machine, or not all of it, and offline mode is on. Unset "
                "HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or give the path of a local copy."
            )
        if isinstance(error, errors.HFValidationError):
            return _unknown(name)
        if isinstance(error, errors.HfHubHTTPError):
            return _explain_status(name, error)
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if full or "No space left" in str(error):  # Xet sets no errno
            return disk_full(name)
        if isinstance(error, OSError) and error.filename:
            return f"{name} could not be saved: {error}. Check the disk."
    if fetching:
        return (
            f"The connection broke while {name} was downloading. Try again: the files that "
            "arrived whole are kept."
        )
    return (
        f"{name} is not on this machine, or not all of it, and Hugging Face cannot be reached. "
        "Connect to the network once to download it, or give the path of a local copy."
    )


@contextmanager
def explained(name: str, fetching: bool = False) -> Iterator[None]:
    """Turn the hub client's errors into ones that say what to do."""
    try:
        yield
    except HeedmapError:
        raise
    except Exception as error:  # the client's network errors share no base class
        raise HeedmapError(_explain(name, error, fetching)) from None
