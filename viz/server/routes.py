"""The HTTP routes behind the views: their files, and the answers to their questions."""

import asyncio
import gzip
import logging
import traceback
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from model.support.errors import HeedmapError
from viz.answers.question import PlainQuestion, decoded
from viz.assets import STYLES, asset_paths, compressed_asset
from viz.export.animation import MOST_FRAMES, assemble_gif
from viz.server import costs, toys
from viz.server.access import OWNER
from viz.server.catalog import CATALOG, unknown_model
from viz.server.lanes import Busy
from viz.server.outbox import BoundedResponse
from viz.server.questions import QUESTIONS

PREFIX = "_heedmap"
MOST_BODY_BYTES = 2**20
MOST_GIF_BYTES = 2**25
MOST_TOY_BYTES = 2**10
_GIF_SECONDS = 3.0
_LOADING_SECONDS = 1.0


def _asset(request: Request) -> Response:
    """Compressed once. With StaticFiles, Plotly would be gzipped again for every student."""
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


async def _queued(
    request: Request,
    visitor: str,
    work: Callable[[], bytes],
    seconds: float,
    cores: int | None = 1,
    on_timed: Callable[[float], None] | None = None,
) -> bytes:
    """Wait for the work in its lane, and drop it if the client disconnects first."""
    lane = costs.lane_for(visitor, seconds)
    job = lane.submit(visitor, work, cores, seconds, on_timed)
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
    if body.count(b",") >= MOST_FRAMES:  # base64 has no commas, so each one separates two frames
        raise HeedmapError(f"A GIF holds at most {MOST_FRAMES} steps. Use a shorter sentence.")
    frames = decoded(body, list[str])
    return await _queued(request, visitor, lambda: assemble_gif(frames), _GIF_SECONDS)


async def _answer(request: Request, visitor: str) -> bytes:
    name = request.path_params["name"]
    if name == "gif":
        return await _gif(request, visitor)
    if name in toys.ACTIONS:
        fields = decoded(
            await _body(request, MOST_TOY_BYTES), dict[str, str | int | float | bool | None]
        )
        return await run_in_threadpool(toys.ACTIONS[name], visitor, fields)
    if name not in QUESTIONS:
        raise HeedmapError("This server does not know that question. Reload the page.")
    question: Any = decoded(await _body(request, MOST_BODY_BYTES), QUESTIONS[name])
    if isinstance(question, PlainQuestion):
        return await _queued(request, visitor, question.answer, question.seconds())
    key, owner = question.model, OWNER.sent(request.headers)
    if not CATALOG.knows(key, owner):
        raise unknown_model()
    seconds, on_timed = _LOADING_SECONDS, None
    if backend := CATALOG.loaded(key):
        is_traced = CATALOG.has_trace(key, question.request)
        seconds, on_timed = costs.costs_of(backend).estimate(question, is_traced)
    with CATALOG.backlog.waiting((key, question.request), visitor):
        return await _queued(
            request,
            visitor,
            lambda: question.answer(CATALOG.subject(key, visitor, owner)),
            seconds,
            1 if backend and backend.description.small else None,
            on_timed,
        )


def _log_failure(error: Exception, with_message: bool) -> None:
    """An exception's message may quote the text, so a visitor's is left out."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    cause = repr(error) if with_message else type(error).__name__
    logging.getLogger("heedmap").error("A request failed. Traceback:\n%s%s", frames, cause)


async def _ask(request: Request) -> Response:
    # Another site's page cannot send this header without a preflight, which is never granted.
    visitor = request.headers.get("x-heedmap-visitor")
    if not visitor:
        return PlainTextResponse("Only Heedmap's own pages may ask.", 403)
    try:
        return BoundedResponse(await _answer(request, visitor[:64]))
    except HeedmapError as error:
        # Status 200, since the browser would log an HTTP error to its console.
        reason = "busy" if isinstance(error, Busy) else "input"
        return PlainTextResponse(str(error), headers={"X-Heedmap-Refusal": reason})
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        _log_failure(error, OWNER.sent(request.headers))
        message = "Heedmap failed on this input. The server's log says why."
        return PlainTextResponse(message, 500, {"X-Heedmap-Refusal": "fault"})


# `base` matches the sub-path, if the app is served under one.
ROUTES = [
    Route(f"/{{base:path}}{PREFIX}/web/{{name:path}}", _asset),
    Route(f"/{{base:path}}{PREFIX}/ask/{{name}}", _ask, methods=["POST"]),
]
