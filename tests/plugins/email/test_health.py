import pytest

from tests.plugins.email.servers import Provider
from tests.plugins.email.test_tools import NOTE, refused, said
from tests.support.harness import eventually
from tests.support.health import reaches


@pytest.mark.parametrize("settings", [{}, {"watch": {"about": "anything"}}])
def test_a_wrong_password_shows_before_any_use_and_is_tried_once(start, mail, settings):
    melian = start(accounts=[mail.refused_account()], **settings)
    detail = reaches(melian, "email", "needs login")
    assert mail.address in detail and detail.count("melian setup email") == 1
    refused(melian, "email_list_unread")
    said(melian, "email_send", **NOTE)
    assert melian.data("status")["plugins"]["email"]["state"] == "needs login"
    assert len(eventually(lambda: mail.provider.log_lines(f"({mail.address},", "Password mismatch"))) == 1
    melian.configure(plugins={"email": {"accounts": [mail.account()]}})
    reaches(melian, "email", "running")


@pytest.mark.parametrize("settings", [{}, {"watch": {"about": "anything"}}])
def test_a_server_that_is_down_shows_until_it_is_back(start, settings):
    with Provider() as provider:
        account = provider.mailbox().account()
        provider.stop_imap()
        melian = start(accounts=[account], **settings)
        assert "Cannot talk to 127.0.0.1" in reaches(melian, "email", "retrying")
        provider.start_imap()
        reaches(melian, "email", "running", seconds=1)
