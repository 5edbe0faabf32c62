"""Draws tables as a PNG, with no browser."""

import base64
import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any

from table_evals.tables.table import Table, TableError

MAX_PIXELS = 80_000_000
_SIZE, _PADDING, _MARGIN = 16, 7, 12
_SYSTEM_FONTS = ("DejaVuSans.ttf", "NotoSans-Regular.ttf", "NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "arial.ttf")


@cache
def _load_font(name: str | None) -> Any:
    from PIL import ImageFont

    try:
        return ImageFont.truetype(name, _SIZE) if name else ImageFont.load_default(_SIZE)
    except OSError:
        return None


@cache
def _has_glyph(name: str | None, character: str) -> bool:
    font = _load_font(name)
    return font is not None and bytes(font.getmask(character)) != bytes(font.getmask("\U0010fffd"))


def _font_for(tables: Sequence[Table]) -> Any:
    """Prefer Pillow's own font, which is the same everywhere. Never draw a box in place of a letter."""
    text = "".join(table.title + "".join(map("".join, table.rows)) for table in tables)
    needed = sorted({character for character in text if not character.isspace()})
    for name in (None, *_SYSTEM_FONTS):
        if _load_font(name) and all(_has_glyph(name, character) for character in needed):
            return _load_font(name)
    installed = [name for name in (None, *_SYSTEM_FONTS) if _load_font(name)]
    gaps = ("".join(character for character in needed if not _has_glyph(name, character)) for name in installed)
    lacking = min(gaps, key=len)
    raise TableError(
        f"Table {', '.join(table.name for table in tables)}: no font here can draw {lacking[:20]!r}. "
        "Install the DejaVu or Noto fonts, or use a text format."
    )


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines()] or [""]


def _edges(needs: list[tuple[int, int, int]], count: int) -> list[int]:
    """Return the grid lines along one axis, given each cell's start, span and size."""
    sizes = [0] * count
    for start, span, size in sorted(needs, key=lambda need: need[1]):
        if (lacking := size - sum(sizes[start : start + span])) > 0:
            for index in range(start, min(start + span, count)):
                sizes[index] += -(-lacking // span)
    return list(accumulate(sizes, initial=_MARGIN))


def _check_pixels(count: int, table: Table) -> None:
    if count > MAX_PIXELS:
        raise TableError(f"Table {table.name} is too large for an image: the limit is {MAX_PIXELS:,} pixels.")


def _draw(table: Table, font: Any, borders: bool) -> Any:
    from PIL import Image, ImageDraw

    def width_of(text: str) -> int:
        return int(max(map(font.getlength, _lines(text))))

    title, line_height, cells = table.title, _SIZE + 4, list(table.cells())
    _check_pixels(len(cells) * (2 * _PADDING) * (line_height + 2 * _PADDING), table)  # before measuring
    across = [(c, width, width_of(table.rows[r][c]) + 2 * _PADDING) for r, c, _, width in cells]
    down = [(r, height, len(_lines(table.rows[r][c])) * line_height + 2 * _PADDING) for r, c, height, _ in cells]
    top = len(_lines(title)) * line_height + _PADDING if title else 0
    xs, ys = _edges(across, len(table.rows[0])), [y + top for y in _edges(down, len(table.rows))]
    size = (max(xs[-1], width_of(title) + _MARGIN) + _MARGIN, ys[-1] + _MARGIN)
    _check_pixels(size[0] * size[1], table)
    image = Image.new("L", size, 255)
    pen = ImageDraw.Draw(image)
    for number, line in enumerate(_lines(title)):
        pen.text((_MARGIN, _MARGIN + number * line_height), line, fill=0, font=font)
    for r, c, height, width in cells:
        left, upper, right, lower = (xs[c], ys[r], xs[min(c + width, len(xs) - 1)], ys[min(r + height, len(ys) - 1)])
        heading, stub = r < table.header_rows, c < table.header_columns
        # Without borders, white gaps between the shaded headers still show what each one spans.
        pen.rectangle((left, upper, right, lower), 232 if heading or stub else 255, 90 if borders else 255)
        x, anchor = (left + _PADDING, "la") if stub or not table.header_columns else (right - _PADDING, "ra")
        if heading and width > 1:
            x, anchor = (left + right) // 2, "ma"
        for number, line in enumerate(_lines(table.rows[r][c])):
            pen.text((x, upper + _PADDING + number * line_height), line, fill=0, font=font, anchor=anchor)
    return image


def render_png(tables: Sequence[Table], *, borders: bool = True) -> bytes:
    """Draw the tables one under another. Several are told apart by their names."""
    from PIL import Image

    if len(tables) > 1:
        tables = [replace(table, title=f"{table.name}\n{table.title}".strip()) for table in tables]
    font = _font_for(tables)
    parts = [_draw(table, font, borders) for table in tables]
    sheet = Image.new("L", (max(part.width for part in parts), sum(part.height for part in parts)), 255)
    for part, top in zip(parts, accumulate((part.height for part in parts), initial=0), strict=False):
        sheet.paste(part, (0, top))
    encoded = io.BytesIO()
    sheet.save(encoded, "PNG")
    return encoded.getvalue()


def media_type(picture: bytes) -> str:
    """Return the type of a PNG or JPEG file."""
    return "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"


def data_url(picture: bytes) -> str:
    """Return a PNG or JPEG file as a URL that holds it."""
    return f"data:{media_type(picture)};base64,{base64.b64encode(picture).decode()}"
