"""Opens anyone's image. It needs Pillow, so import it within `needing_extra`, and only in a worker."""

from pathlib import Path

import pillow_heif
from PIL import Image, ImageOps

from melian.sdk.errors import ToolError

_FORMATS = ("PNG", "JPEG", "HEIF", "TIFF", "WEBP", "GIF", "BMP", "AVIF")  # not EPS, for which Pillow runs a program
_MOST_PIXELS = 80_000_000

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # checked below, where a JPEG has been shrunk first
Image.init()


def open_image(path: Path) -> Image.Image:
    """By its contents, whatever it is called. Nothing is decoded yet."""
    return Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])


def upright(file: Image.Image, enough: tuple[int, int]) -> Image.Image:
    """Decoded as RGB, or RGBA if it has transparency. A JPEG may be shrunk, but not to less than `enough`."""
    file.draft(None, enough)
    if file.width * file.height > _MOST_PIXELS:
        limit = _MOST_PIXELS // 1_000_000
        raise ToolError(f"It is {file.width} by {file.height}, over {limit} megapixels. Save a smaller copy.")
    image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I;16"):  # a plain conversion would clip it to white
        image = image.convert("I").point(lambda value: value * (1 / 256))
    return image.convert("RGBA" if image.has_transparency_data else "RGB")
