"""Sheets of numbered cells, from which the labels were read."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from pathotyper.geometry import Box
from tools.starters.atlas import Pyramid

_COLUMNS = 6
_CROP_UM, _CROP_PX, _GAP_PX = 28, 180, 2
_TICKS_PX = (38, 50)
"""From the centre: outside a small cell, so that they hide none of its cytoplasm."""
_TICK_COLOUR = (0, 230, 0)


def draw_cell(pyramid: Pyramid, x: int, y: int) -> Image.Image:
    """Show a cell at the scan's own resolution, between four ticks."""
    pixels = pyramid.read(Box(x, y, x, y).grown(round(_CROP_UM / 2 / pyramid.case.mpp)))
    crop = Image.fromarray(pixels).resize((_CROP_PX, _CROP_PX), Image.Resampling.LANCZOS)
    pen, middle = ImageDraw.Draw(crop), _CROP_PX // 2
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        pen.line([(middle + dx * at, middle + dy * at) for at in _TICKS_PX], _TICK_COLOUR, 2)
    return crop


def draw_sheet(crops: Sequence[Image.Image]) -> Image.Image:
    """Number the crops from 1, in reading order."""
    step = _CROP_PX + _GAP_PX
    sheet = Image.new("RGB", (_COLUMNS * step, -(-len(crops) // _COLUMNS) * step), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)
    for index, crop in enumerate(crops):
        left, top = index % _COLUMNS * step, index // _COLUMNS * step
        sheet.paste(crop, (left, top))
        pen.rectangle((left, top, left + 25, top + 20), "black")
        pen.text((left + 2, top), str(index + 1), "yellow", font)
    return sheet
