"""ocr_image, on the real Tesseract."""

import os
import re
import struct
import zlib

import pytest
from PIL import Image

from melian.sdk import Vision
from tests.plugins.vision.samples import WORDS, joined, locked, photo, printed, saved, scan, stamped_scan, typeset

LETTER = "\n".join([WORDS, "Please leave the side gate open for us", "Our engineer will call before arriving"] * 3)


def ocr(melian, data, **args):
    (melian.home.workspace / "file").write_bytes(data)
    return melian.call("ocr_image", path="file", **args)


def text(melian, data, **args):
    result = ocr(melian, data, **args)
    assert result["ok"], result
    return result["result"]


def error(melian, data, **args):
    result = ocr(melian, data, **args)
    assert not result["ok"], result
    return result["result"]


def sixteen_bit():
    return printed(mode="L", ink=40, ground=220).convert("I").point(lambda value: value * 256).convert("I;16")


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(photo, id="JPEG on its side"),
        pytest.param(lambda: photo("HEIF"), id="HEIC"),
        pytest.param(lambda: saved(printed(size=(260, 24), points=10, ink="#999", ground="#1e1e2e")), id="small, dark"),
        pytest.param(lambda: saved(printed(mode="RGBA", ground=(0, 0, 0, 0))), id="black on nothing"),
        pytest.param(lambda: saved(printed(mode="RGBA", ink="white", ground=(255,) * 3 + (0,))), id="white on nothing"),
        pytest.param(lambda: saved(sixteen_bit()), id="16 bits"),
        pytest.param(lambda: saved(printed(LETTER, size=(900, 560)).rotate(180), "WEBP"), id="upside down"),
        pytest.param(lambda: stamped_scan("Scanned copy"), id="scan with a stamp"),
        pytest.param(lambda: b"\xef\xbb\xbf\r\n" + typeset(WORDS), id="PDF after a BOM"),
    ],
)
def test_words_are_read_from(melian, make):
    assert WORDS in text(melian, make())


def test_pages_of_a_mixed_pdf_and_of_a_tiff(melian):
    pdf = joined(typeset("Typed Il1 O0 cover"), scan("Scanned middle page"), typeset("Typed end"))
    pages = ["[Page 1 of 3]\nTyped Il1 O0 cover", "[Page 2 of 3]\nScanned middle page", "[Page 3 of 3]\nTyped end"]
    assert text(melian, pdf) == "\n\n".join(pages)
    assert text(melian, pdf, pages="last") == pages[2]
    assert "it has 3 pages" in error(melian, pdf, pages="9")
    assert text(melian, scan("First sheet", "Second sheet", kind="TIFF"), pages=2) == "[Page 2 of 2]\nSecond sheet"


def test_other_plugins_can_read_chosen_pages_of_a_long_book(melian):
    (book := melian.home.workspace / "book.pdf").write_bytes(typeset(*(f"Leaf {n}" for n in range(1, 2_001))))
    reading = melian.run(melian.daemon.registry.service(Vision).read(book, "7,1999-"))
    assert (reading.total, reading.pages) == (2_000, {7: "Leaf 7", 1_999: "Leaf 1999", 2_000: "Leaf 2000"})


def test_a_blank_image_says_so(melian):
    assert "No text was found" in text(melian, saved(printed("")))


def test_the_language_is_a_setting(melian):
    german = saved(printed("Größere Änderungen für Straßen"))
    assert "Größere Änderungen" not in text(melian, german)
    melian.configure(plugins={"vision": {"language": "DEU, eng"}})
    assert "Größere Änderungen für Straßen" in text(melian, german)
    melian.configure(plugins={"vision": {"language": "eng+chi_tra_vert"}})
    assert re.search("brew install tesseract-lang.*apt install tesseract-ocr-chi-tra-vert", error(melian, german))


def test_without_tesseract_it_says_how_to_get_it_and_still_reads_typed_pages(melian, tmp_path):
    melian.configure(plugins={"vision": {"tesseract": str(tmp_path / "tesseract")}})
    assert re.search("brew install tesseract.*apt install tesseract-ocr", error(melian, photo()))
    assert re.search(r"page 1\..*brew install.*Typed", text(melian, joined(scan("Cover"), typeset("Typed"))), re.S)


def test_a_scan_that_outlasts_the_time_gives_what_was_read_and_how_to_go_on(melian, tmp_path):
    (stuck := tmp_path / "tesseract").write_text(
        '#!/bin/sh\n[ "$1" = --list-langs ] && printf "List\\neng\\n" || exec sleep 600\n'
    )
    stuck.chmod(0o755)
    melian.configure(plugins={"vision": {"tesseract": str(stuck)}}, router={"tool_seconds": 8})
    found = text(melian, joined(typeset("Typed cover"), scan("Two", "Three")))
    assert 'ocr_image(path="file", pages="2-3")' in found and "Typed cover" in found


def bomb():
    data = bytearray(saved(Image.new("1", (8, 8))))
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def test_bad_files_are_refused_with_the_cause(melian):
    assert "60000 by 60000, over 80 megapixels" in error(melian, bomb())
    assert "needs a password" in error(melian, locked())
    for data in (b"", photo()[:3_000], photo("HEIF")[:900], b"%PDF-1.7\nnothing", b"%!PS-Adobe-3.0 EPSF-3.0\n"):
        assert "damaged, or is not an image" in error(melian, data)


def test_a_page_the_size_of_a_field_is_drawn_small(melian):
    (pdf := melian.home.workspace / "map.pdf").write_bytes(typeset("x").replace(b"0 0 420 200", b"0 0 99999 99999"))
    melian.run(melian.daemon.registry.service(Vision).picture(pdf, target := pdf.with_suffix(".jpg")))
    assert Image.open(target).size == (1_225, 1_225)


def test_paths_stay_in_the_allowed_folders(melian, tmp_path):
    (outside := tmp_path / "secret.pdf").write_bytes(typeset(WORDS))
    (melian.home.workspace / "link.pdf").symlink_to(outside)
    os.mkfifo(melian.home.workspace / "pipe")
    assert "outside the workspace" in melian.call("ocr_image", path="link.pdf")["result"]
    assert "There is no file pipe" in melian.call("ocr_image", path="pipe")["result"]
    melian.configure(files={"read_only": [str(tmp_path)]})
    assert melian.call("ocr_image", path="link.pdf")["result"] == WORDS


def test_the_worker_imports_nothing_from_the_daemons_folder(melian, monkeypatch):
    (melian.home.workspace / "json.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(melian.home.workspace)
    assert text(melian, typeset(WORDS)) == WORDS
