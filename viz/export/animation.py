"""Joining the player's frames, which the browser draws, into a GIF."""

import base64
import io

from PIL import Image

from model.support.errors import HeedmapError

MOST_FRAMES = 80
MOST_PIXELS = 1600 * 1600
FRAME_MS, LAST_FRAME_MS = 1100, 3000


def _frame(encoded: str) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"])
        if image.width * image.height > MOST_PIXELS:
            raise HeedmapError("The picture is too large for a GIF. Make the window smaller.")
        return image.convert("RGB").quantize(dither=Image.Dither.NONE)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise HeedmapError("A frame arrived damaged. Try the export again.") from None


def assemble_gif(frames: list[str]) -> bytes:
    """`frames` are PNG files in base64."""
    if not 0 < len(frames) <= MOST_FRAMES:
        raise HeedmapError(f"A GIF holds 1 to {MOST_FRAMES} steps. Use a shorter sentence.")
    first, *rest = map(_frame, frames)
    gif = io.BytesIO()
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return gif.getvalue()
