"""A short-lived process that decodes one file, and reads its pages with Tesseract."""

from collections.abc import Iterator
from pathlib import Path

from melian.sdk import MelianError
from melian.sdk.processes import Json, work_on_job
from melian.sdk.services.vision import chosen_pages

_OCR_PIXELS = 12_000_000
_PICTURE_PIXELS, _PICTURE_SIDE = 1_500_000, 4_000
_DAMAGED = "The file is damaged, or is not an image or a PDF. Save it again as PNG, JPEG or PDF."


def _steps(job: Json) -> Iterator[Json]:
    from melian_vision.pages import fitted, ocr, opened

    file = opened(Path(job["path"]))
    yield {"total": file.total}
    for number in chosen_pages(job["pages"], file.total) if "pages" in job else []:
        if "target" in job:
            image = fitted(file.image(number, _PICTURE_PIXELS), _PICTURE_PIXELS, _PICTURE_SIDE)
            image.info.clear()
            image.save(job["target"], "JPEG", quality=88)
            yield {"page": number, "text": ""}
            continue
        text, problem = "", ""
        try:
            text, may_hold_more = file.own_text(number)
            if may_hold_more and len(seen := ocr(file.image(number, _OCR_PIXELS), job)) > len(text) * 1.2:
                text = seen
        except Exception as error:  # the other pages may be sound
            problem = _explained(error)
        yield {"page": number, "text": text, "problem": problem}


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The file needs too much memory. Save a smaller copy."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return str(error) if isinstance(error, MelianError) else _DAMAGED


if __name__ == "__main__":
    work_on_job(_steps, _explained)
