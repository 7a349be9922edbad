"""Images and PDFs as pages, and the words on them. Only the worker imports this."""

import math
from pathlib import Path

from melian.sdk import ToolError, needing_extra
from melian.sdk.processes import Json

with needing_extra("vision"):
    import pypdfium2
    from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

    from melian.sdk.files.pictures import open_image, upright
    from melian.sdk.readers.pdf import lines

_LARGEST_IMAGE = 200_000_000  # bytes
_PDF_SCALE = 300 / 72
_ONE_LINE_HEIGHT = 400  # once enlarged


class Images:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > _LARGEST_IMAGE:
            raise ToolError(f"The file is over {_LARGEST_IMAGE // 1_000_000} MB. Save a smaller copy.")
        self._file = open_image(path)
        self.total: int = getattr(self._file, "n_frames", 1) if self._file.format == "TIFF" else 1

    def own_text(self, number: int) -> tuple[str, bool]:
        return "", True

    def image(self, number: int, pixels: int) -> Image.Image:
        file = self._file
        if self.total > 1:
            file.seek(number - 1)
        shrink = min(math.sqrt(pixels / (file.width * file.height)), 1)
        return _opaque(upright(file, (math.ceil(file.width * shrink), math.ceil(file.height * shrink))))


class Pdf:
    def __init__(self, path: Path) -> None:
        try:
            self._file = pypdfium2.PdfDocument(path)
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise ToolError("The PDF needs a password. Open it, and save or print a copy without one.") from error
            raise
        self._file.init_forms()
        self.total: int = len(self._file)

    def own_text(self, number: int) -> tuple[str, bool]:
        """And whether OCR may find more, as in a scan that has only a stamp or a heading as text."""
        page = self._file[number - 1]
        text = "\n".join(line.text for line in lines(page)).replace("\ufffe", "")
        if len(text) >= 1_000 or not text:
            return text, not text
        images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
        covered = sum((right - left) * (top - low) for left, low, right, top in (each.get_bounds() for each in images))
        return text, covered > math.prod(page.get_size()) / 10

    def image(self, number: int, pixels: int) -> Image.Image:
        page = self._file[number - 1]
        scale = min(_PDF_SCALE, math.sqrt(pixels / math.prod(page.get_size())))
        image: Image.Image = page.render(scale=scale).to_pil().convert("RGB")
        return image


def opened(path: Path) -> Images | Pdf:
    """By its contents, whatever it is called."""
    with path.open("rb") as file:
        start = file.read(1_024)
    try:
        return Images(path) if not start.startswith(b"%PDF-") else Pdf(path)
    except UnidentifiedImageError:
        if b"%PDF-" in start:  # the format allows other bytes before it
            return Pdf(path)
        raise


def fitted(image: Image.Image, pixels: int, side: int, most_scale: float = 1) -> Image.Image:
    scale = min(math.sqrt(pixels / (image.width * image.height)), side / max(image.size), most_scale)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def ocr(image: Image.Image, job: Json) -> str:
    if all(low == high for low, high in ImageStat.Stat(image).extrema):
        return ""
    if job["unable"]:
        raise ToolError(job["unable"])
    with needing_extra("vision"):
        from pytesseract import pytesseract

    pytesseract.tesseract_cmd = job["tesseract"]
    grey = _for_ocr(image)
    grey.format = "PPM"  # of the file that Tesseract is handed; a PNG takes far longer to write
    # Mode 1 finds columns and which way is up, but may pass over a lone word, which mode 6 reads.
    for mode in (1, 6) if grey.height <= _ONE_LINE_HEIGHT else (1,):
        try:
            text: str = pytesseract.image_to_string(grey, job["language"], f"--psm {mode} --dpi 300")
        except pytesseract.TesseractError as error:
            raise ToolError(f"Tesseract failed: {' '.join(error.message.split())[-200:]}") from error
        if text.strip():
            return text.strip()
    return ""


def _for_ocr(image: Image.Image) -> Image.Image:
    """Tesseract wants dark letters on a light ground, a margin, and larger letters than a screen's."""
    grey = ImageOps.autocontrast(image.convert("L"))
    if ImageStat.Stat(grey).median[0] < 110:
        grey = ImageOps.invert(grey)
    pixels = min(max(grey.width * grey.height, 8_000_000), 20_000_000)
    return ImageOps.expand(fitted(grey, pixels, 32_000, most_scale=3), 12, ImageStat.Stat(grey).median[0])


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode == "RGB":
        return image
    alpha = image.getchannel("A")
    ink = ImageStat.Stat(image.convert("L"), alpha)
    ground = Image.new("RGB", image.size, "black" if ink.count[0] and ink.extrema[0][0] > 160 else "white")
    ground.paste(image, mask=alpha)
    return ground
