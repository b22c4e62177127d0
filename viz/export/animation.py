"""Joining the player's frames, which the browser draws, into a GIF."""

import base64
import io
from contextlib import closing

from PIL import Image

from model.support.errors import HeedmapError

MOST_FRAMES = 80
LONGEST_SIDE = 1600  # the browser shrinks its frames to this
FRAME_MS, LAST_FRAME_MS = 1100, 3000


def _join(frames: list[str]) -> bytes:
    # Opening reads only a file's header, so every size is checked before any pixel is decoded.
    images = [Image.open(io.BytesIO(base64.b64decode(each)), formats=["PNG"]) for each in frames]
    if any(max(image.size) > LONGEST_SIDE for image in images):
        raise HeedmapError(
            f"A GIF is at most {LONGEST_SIDE} pixels wide and high. Make the window smaller."
        )
    if len({image.size for image in images}) > 1:
        raise HeedmapError("The frames differ in size. Try the export again.")
    first, *rest = map(_with_palette, images)
    gif = io.BytesIO()
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return gif.getvalue()


def _with_palette(image: Image.Image) -> Image.Image:
    with closing(image):  # frees its full-colour pixels
        return image.convert("RGB").quantize(dither=Image.Dither.NONE)


def assemble_gif(frames: list[str]) -> bytes:
    """`frames` are PNG files in base64."""
    if not 0 < len(frames) <= MOST_FRAMES:
        raise HeedmapError(f"A GIF holds 1 to {MOST_FRAMES} steps. Use a shorter sentence.")
    try:
        return _join(frames)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise HeedmapError("A frame arrived damaged. Try the export again.") from None
