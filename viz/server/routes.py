"""The HTTP routes behind the views: their files, and the answers to their questions."""

import asyncio
import gzip
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from model.support.errors import HeedmapError
from viz.answers.question import ModelQuestion, PlainQuestion
from viz.assets import STYLES, asset_paths, compressed_asset
from viz.export.animation import MOST_FRAMES, assemble_gif
from viz.server import queues, toys
from viz.server.access import is_owner
from viz.server.catalog import CATALOG, unknown_model
from viz.server.lanes import Busy
from viz.server.questions import QUESTIONS

if TYPE_CHECKING:
    from model.backends.base import Backend

T = TypeVar("T")
PREFIX = "_heedmap"
MOST_BODY_BYTES = 2**20
MOST_GIF_BYTES = 2**25
MOST_TOY_BYTES = 2**10
_GIF_SECONDS = 3.0
_LOADING_SECONDS = 1.0
_SIZES: WeakKeyDictionary["Backend", int] = WeakKeyDictionary()  # counting walks every module


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name != STYLES and name not in asset_paths():
        return PlainTextResponse("No such file.", 404)
    content, tag = compressed_asset(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
    else:
        content = gzip.decompress(content)
    return Response(
        content, headers=headers, media_type="text/css" if name == STYLES else "text/javascript"
    )


async def _body(request: Request, limit: int) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HeedmapError(f"That is over the limit of {limit >> 10:,} kB. Shorten the text.")
    return body


def _decoded(body: bytearray, expected: type[T]) -> T:
    """Decoding by type stops at the first thing out of place, and builds nothing beyond it."""
    try:
        return msgspec.json.decode(body, type=expected)
    except msgspec.ValidationError as error:
        raise HeedmapError(f"An option has a wrong value. {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise HeedmapError("The request is not valid JSON. Reload the page.") from None


def _seconds(question: ModelQuestion, backend: "Backend") -> float:
    if backend not in _SIZES:
        _SIZES[backend] = backend.size_in_bytes
    about, request = backend.description, question.request
    runs = question.extra_runs(about) + (not CATALOG.has_trace(question.model, request))
    one_run = queues.running_seconds(about, _SIZES[backend], request)
    return runs * one_run + queues.sending_seconds(about, request)


async def _queued(
    request: Request, visitor: str, work: Callable[[], bytes], seconds: float, cores: int | None = 1
) -> bytes:
    """Wait for the work in its lane, and drop it if its asker goes first."""
    lane = queues.lane_for(visitor, seconds)
    job = lane.submit(visitor, work, cores, seconds)
    # The body has been read, so the next message can only be the disconnection.
    answer, gone = asyncio.wrap_future(job), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((answer, gone), return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return answer.result()
    finally:
        gone.cancel()
        answer.cancel()
        lane.abandon(job)


async def _gif(request: Request, visitor: str) -> bytes:
    body = await _body(request, MOST_GIF_BYTES)
    if body.count(b",") >= MOST_FRAMES:  # base64 has no commas, so these part the frames
        raise HeedmapError(f"A GIF holds at most {MOST_FRAMES} steps. Use a shorter sentence.")
    frames = _decoded(body, list[str])
    return await _queued(request, visitor, lambda: assemble_gif(frames), _GIF_SECONDS)


async def _answer(request: Request, visitor: str) -> bytes:
    name = request.path_params["name"]
    if name == "gif":
        return await _gif(request, visitor)
    if name in toys.ACTIONS:
        fields = _decoded(
            await _body(request, MOST_TOY_BYTES), dict[str, str | int | float | bool | None]
        )
        return await run_in_threadpool(toys.ACTIONS[name], visitor, fields)
    if name not in QUESTIONS:
        raise HeedmapError("This server does not know that question. Reload the page.")
    question: Any = _decoded(await _body(request, MOST_BODY_BYTES), QUESTIONS[name])
    if isinstance(question, PlainQuestion):
        return await _queued(request, visitor, question.answer, question.seconds())
    key, owner = question.model, is_owner(request.headers)
    if not CATALOG.knows(key, owner):
        raise unknown_model()
    backend = CATALOG.loaded(key)
    return await _queued(
        request,
        visitor,
        lambda: question.answer(CATALOG.subject(key, visitor, owner)),
        _seconds(question, backend) if backend else _LOADING_SECONDS,
        1 if backend and backend.description.small else None,
    )


async def _ask(request: Request) -> Response:
    # Another site's page cannot send this header without a preflight, which is never granted.
    visitor = request.headers.get("x-heedmap-visitor")
    if not visitor:
        return PlainTextResponse("Only Heedmap's own pages may ask.", 403)
    try:
        content = await _answer(request, visitor[:64])
    except HeedmapError as error:
        # A refusal is an answer. As an HTTP error it would also litter the browser's console.
        reason = "busy" if isinstance(error, Busy) else "input"
        return PlainTextResponse(str(error), headers={"X-Heedmap-Refusal": reason})
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception:
        logging.getLogger("heedmap").exception("A request failed")
        message = "Heedmap failed on this input. The server's log says why."
        return PlainTextResponse(message, 500, {"X-Heedmap-Refusal": "fault"})
    # Floats do not compress, and naming an encoding stops Streamlit from trying.
    headers = {"Content-Encoding": "identity", "Cache-Control": "no-store"}
    return Response(content, headers=headers, media_type="application/octet-stream")


# `base` swallows the sub-path, if the app is served under one.
ROUTES = [
    Route(f"/{{base:path}}{PREFIX}/web/{{name:path}}", _asset),
    Route(f"/{{base:path}}{PREFIX}/ask/{{name}}", _ask, methods=["POST"]),
]
