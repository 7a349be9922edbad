"""Reads images and PDFs. It always runs, so all but these declarations is imported at first use."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from melian.sdk import Context, Effect, Finding, MelianError, Plugin, Vision, require_extra
from melian_vision.settings import Settings

_AT_ONCE = 2

plugin = Plugin(
    "vision",
    summary="Read the text in images, photos, screenshots, scans and PDFs (OCR)",
    keywords="ocr",
    examples=["what does this screenshot say?", "transcribe the photo of that letter", "get the text out of a PDF"],
    settings=Settings,
)


@plugin.setup
async def _places(ctx: Context) -> AsyncIterator[asyncio.Semaphore]:
    yield asyncio.Semaphore(_AT_ONCE)


@plugin.provides(Vision)
def _vision(ctx: Context) -> Vision:
    from melian_vision.reader import Reader

    return Reader(ctx)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "what's the total on receipt.jpg?": {"path": "receipt.jpg"},
        "run OCR on ~/Desktop/Screenshot.png": {"path": "~/Desktop/Screenshot.png"},
        "read pages 2 to 4 of the scanned lease.pdf": {"path": "lease.pdf", "pages": "2-4"},
    },
)
async def ocr_image(ctx: Context, path: str, pages: Annotated[str, "such as 1-3,7"] = "") -> str:
    """Read the printed text in an image or PDF file."""
    text = await _vision(ctx).text_of(ctx.host.folders.resolve(path), pages)
    return text or "No text was found. Tesseract reads print only, not handwriting."


@plugin.probe(seconds=60)
async def _can_read(ctx: Context) -> None:
    from melian_vision import tesseract

    require_extra("vision", "PIL", "pillow_heif", "pypdfium2")
    await tesseract.find(ctx.settings)


@plugin.check
async def _installed(ctx: Context) -> list[Finding]:
    from melian_vision import tesseract

    try:
        require_extra("vision", "PIL", "pillow_heif", "pypdfium2")
        return [Finding(f"OCR: {await tesseract.find(ctx.settings)} reads {ctx.settings.language}")]
    except MelianError as error:
        return [Finding("OCR does not work", str(error), optional=ctx.settings == Settings())]
