"""Decodes images. Only the worker imports this."""

import io
import re
from pathlib import Path

from PIL import Image

from melian.sdk import Folders, ToolError
from melian.sdk.files.pictures import open_image, upright
from melian_documents.blocks import Picture

_LARGEST_FILE = 100_000_000
_LONGEST_SIDE = 2_000


def decoded(path: Path) -> tuple[Image.Image, str]:
    """Upright and no larger than a page needs, with the suffix that suits the file."""
    if path.stat().st_size > _LARGEST_FILE:
        raise ToolError(f"It is over {_LARGEST_FILE // 1_000_000} MB.")
    try:
        image = upright(file := open_image(path), (_LONGEST_SIDE, _LONGEST_SIDE))
    except ToolError:
        raise
    except Exception:  # each decoder has errors of its own
        raise ToolError("It is damaged, or is not a PNG, JPEG, GIF, WebP, HEIC, AVIF, TIFF or BMP image.") from None
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return image, {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}.get(str(file.format), str(file.format).lower())


def picture(folders: Folders, name: str, caption: str) -> Picture:
    """Encoded afresh, so that where a photo was taken does not travel with the document."""
    if re.match(r"(?i)[a-z][a-z0-9+.-]+:|//", name):
        raise ToolError("Only files are used. Get it with fetch_image first.")
    try:
        if not (path := folders.resolve(name)).is_file():
            raise ToolError("There is no such file.")
        image, suffix = decoded(path)
    except OSError as error:
        raise ToolError(f"{error.strerror}.") from error
    image.info.clear()
    is_photo = image.mode == "RGB" and suffix not in ("png", "gif", "bmp")
    image.save(data := io.BytesIO(), "JPEG" if is_photo else "PNG", quality=88)
    return Picture(data.getvalue(), image.width, image.height, caption)
