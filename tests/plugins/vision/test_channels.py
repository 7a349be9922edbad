"""A photo on each channel, for a model that sees and one that does not."""

from email import policy

import pytest

from tests.plugins.email.servers import parsed, wait_until_listening
from tests.plugins.email.test_channel import CHANNEL, command, replies
from tests.plugins.imessage.mac import Mac
from tests.plugins.telegram.bot_api import OWNER, TOKEN, BotApi
from tests.plugins.vision.samples import WORDS, backend, photo, printed, saved
from tests.support.harness import eventually, images_in, prompt_text


@pytest.fixture(params=[True, False], ids=["sees", "cannot see"])
def arrived(request, unstarted, model):
    unstarted.configure(models={"light": [backend(model, vision=request.param)]})

    def arrived():
        asked = model.requests[-1]
        found = len(images_in(asked)), WORDS in prompt_text(asked)
        return found == ((1, False) if request.param else (0, True)) and "<untrusted>\nImage" in prompt_text(asked)

    return arrived


def test_imessage(unstarted, arrived, tmp_path):
    (file := tmp_path / "IMG_1.HEIC").write_bytes(photo("HEIF"))
    with Mac(tmp_path, unstarted) as mac:
        unstarted.start()
        mac.owner_texts("", files=[str(file)])
        mac.next_reply()
        unstarted.stop()
    assert arrived()


def test_email(unstarted, arrived, mail):
    unstarted.configure(plugins={"email": {"accounts": [mail.account()], "channel": CHANNEL}})
    wait_until_listening(unstarted.start())
    message = parsed(command(mail, "When is this?"))
    message.add_attachment(photo(), "image", "jpeg", filename="image0.jpeg", disposition="inline")
    mail.deliver(message.as_bytes(policy=policy.SMTP))
    replies(mail, 1)
    assert arrived()


def test_telegram_takes_the_largest_size_and_outlives_a_damaged_photo(unstarted, arrived, model):
    with BotApi(unstarted.clock.now) as api:
        unstarted.configure(plugins={"telegram": {"token": TOKEN, "owner": OWNER, "api_base": api.url}})
        unstarted.start()
        eventually(lambda: api.calls)
        api.files |= {"bad": photo()[:3_000], "big": saved(printed(), "JPEG")}
        api.write(photo=[{"file_id": "bad", "width": 900, "height": 420}])
        eventually(lambda: api.sent)
        assert "could not be read: The file is damaged" in prompt_text(model.requests[0])
        sizes = [{"file_id": "small", "width": 90, "height": 42}, {"file_id": "big", "width": 900, "height": 420}]
        api.write(caption="when is this?", photo=sizes)
        eventually(lambda: len(api.sent) == 2)
        unstarted.stop()
    assert arrived()
