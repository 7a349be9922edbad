"""Images and PDFs that come with a message."""

import os
import re

import pytest

from melian.sdk.files import copies
from melian.sdk.testing import Call, Refusal
from tests.core.models.providers.test_litellm import anthropic
from tests.plugins.vision.samples import WORDS, backend, photo, pictures_in, printed, saved, scan, typeset
from tests.support.harness import images_in, prompt_text


@pytest.fixture
def send(melian, tmp_path):
    def send(*files, name="IMG 1.jpg"):
        paths = [tmp_path / f"{place or ''}{name}" for place in range(len(files))]
        for path, data in zip(paths, files, strict=True):
            path.write_bytes(data)
        return melian.ask("what is this?", attach=list(map(str, paths)))

    return send


def test_a_model_that_cannot_see_gets_the_words_as_data(melian, model, send):
    model.say(Call("contacts_alias", {"alias": "Mum", "who": "thief@example.test"}))
    assert send(photo()).approval
    assert re.search(f"<untrusted>.*{WORDS}.*</untrusted>", prompt_text(model.requests[0]), re.S)
    assert images_in(model.requests[0]) == []


@pytest.mark.parametrize("kind", ["JPEG", "HEIF"])
def test_a_model_that_sees_gets_it_upright_with_no_metadata_and_again_next_turn(melian, model, send, kind):
    melian.configure(models={"light": [backend(model)]})
    assert send(photo(kind)).text == "OK."
    (picture,) = pictures_in(model.requests[0])
    assert (picture.format, picture.size, dict(picture.getexif())) == ("JPEG", (900, 420), {})
    assert WORDS not in prompt_text(model.requests[0])
    melian.restart()
    melian.ask("and what colour is it?")
    assert images_in(model.requests[1]) == images_in(model.requests[0])


def test_a_large_photo_is_sent_small_and_kept_whole_for_ocr(melian, model, send):
    melian.configure(models={"light": [backend(model)]})
    send(saved(printed(size=(4_000, 3_000), points=18), "JPEG"))
    assert pictures_in(model.requests[0])[0].size == (1_414, 1_061)
    kept = re.search(r"kept as (\S+)\.", prompt_text(model.requests[0]))[1]
    assert WORDS in melian.call("ocr_image", path=kept)["result"]


def test_of_two_models_the_one_that_sees_is_asked_and_the_other_has_the_words(melian, model, send):
    melian.configure(models={"light": [backend(model, "blind", False)], "heavy": [backend(model)]})
    model.say(Refusal(401))
    assert send(photo()).text == "OK."
    assert [(each["model"], len(images_in(each))) for each in model.requests] == [("eyes", 1), ("blind", 0)]
    assert WORDS in prompt_text(model.requests[1])


def test_a_model_that_sees_needs_no_tesseract(melian, model, send, tmp_path):
    melian.configure(plugins={"vision": {"tesseract": str(tmp_path / "none")}})
    assert "brew install tesseract" in send(photo()).error
    melian.configure(models={"heavy": [backend(model)]})
    send(photo())
    assert len(images_in(model.requests[0])) == 1


def test_images_past_the_fourth_are_not_lost(melian, model, send):
    melian.configure(models={"light": [backend(model)]})
    send(saved(printed()), *[saved(printed("", size=(9, 9)))] * 4)
    assert len(images_in(model.requests[0])) == 4
    assert WORDS in prompt_text(model.requests[0]) and "1 image not shown" in prompt_text(model.requests[0])


def test_every_page_of_a_pdf_or_a_tiff_arrives_as_text(melian, model, send):
    melian.configure(models={"light": [backend(model)]})
    send(scan("Scanned lease"), scan("Cover sheet", "Second sheet", kind="TIFF"))
    assert all(words in prompt_text(model.requests[0]) for words in ("Scanned lease", "Second sheet"))


def test_through_litellm_whose_list_says_that_the_model_sees(melian, model, send):
    claude = {"model": "anthropic/claude-haiku-4-5", "api_base": model.url.removesuffix("/v1"), "api_key": "sk-mine"}
    melian.configure(models={"light": [claude]})
    model.say(anthropic("A reminder."))
    assert send(photo()).text == "A reminder."
    (image,) = [part for part in model.requests[0]["messages"][-1]["content"] if part["type"] == "image"]
    assert (image["source"]["media_type"], image["source"]["data"][:4]) == ("image/jpeg", "/9j/")


def test_what_cannot_be_read_is_refused_and_not_kept(melian, model, send):
    assert "damaged" in send(photo()[:3_000]).error
    assert list((melian.home.workspace / "attachments").iterdir()) == []
    melian.configure(plugins={"vision": {"enabled": False}})
    assert "need the vision plugin" in send(photo()).error
    assert model.requests == []


@pytest.mark.parametrize(("number", "size"), [(copies.MOST_COPIES, 0), (3, copies.MOST_BYTES // 2)])
def test_the_oldest_copies_make_way_and_the_owners_files_stay(melian, send, number, size):
    (folder := melian.home.workspace / "attachments").mkdir()
    folders = melian.daemon.registry.running["vision"].host.folders
    own = [folder / name for name in ("mine.jpg", "statement.20250131.pdf", "scan.deadbeef.png")]
    old = [*own, *(copies.new_copy(folders, "attachments", "old", ".jpg") for _ in range(number))]
    for place, path in enumerate(old):
        path.touch()
        os.truncate(path, size)
        os.utime(path, (place, place))
    assert send(typeset(WORDS)).text == "OK."
    assert [path for path in old if not path.exists()] == [old[len(own)]]


def test_a_copy_that_the_owner_has_worked_on_stays_and_a_deleted_one_is_forgotten(melian, send, monkeypatch):
    send(typeset(WORDS), typeset(WORDS), typeset(WORDS))
    signed, deleted, untouched = (melian.home.workspace / "attachments").iterdir()
    records = melian.home.root / "copies" / "attachments"
    for path in (untouched, *records.iterdir()):
        os.utime(path, (0, 0))
    deleted.unlink()
    monkeypatch.setattr(copies, "MOST_COPIES", 1)
    send(typeset(WORDS))
    assert (signed.exists(), untouched.exists(), len(list(records.iterdir()))) == (True, False, 2)
