"""Tiles pictures into one, each with its time written under it."""

import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from videoevolve.core.media import Frame

LONG_EDGE = 1024
"""The longer side of all the tiles together, in pixels. Their labels add a little to the height."""
LABEL_HEIGHT, FONT_SIZE, MARGIN = 20, 15, 2
JPEG_QUALITY = 85


def contact_sheet(frames: Sequence[Frame]) -> Frame:
    """The pictures in rows, from left to right, each in a tile of the first one's shape."""
    columns = math.ceil(math.sqrt(len(frames)))
    rows = math.ceil(len(frames) / columns)
    first = frames[0]
    scale = LONG_EDGE / max(columns * first.width, rows * first.height)
    # A tile is never so narrow that its label would not fit.
    width, height = max(int(first.width * scale), 5 * FONT_SIZE), max(int(first.height * scale), 2 * MARGIN + 1)
    sheet = Image.new("RGB", (columns * width, rows * (height + LABEL_HEIGHT)))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(FONT_SIZE)
    for place, frame in enumerate(frames):
        left, top = place % columns * width, place // columns * (height + LABEL_HEIGHT)
        with Image.open(io.BytesIO(frame.jpeg)) as picture:
            tile = ImageOps.pad(picture, (width - 2 * MARGIN, height - 2 * MARGIN))
        sheet.paste(tile, (left + MARGIN, top + MARGIN))
        pen.text((left + width / 2, top + height - MARGIN), f"{frame.time:.1f} s", "white", font, anchor="ma")
    jpeg = io.BytesIO()
    sheet.save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return Frame(f"sheet::{first.id}::{frames[-1].id}::{len(frames)}", first.time, *sheet.size, jpeg.getvalue())
