from tests.support.harness import eventually
from tests.support.health import reaches


def test_a_missing_database_shows_until_it_appears(idle_mac, unstarted, tmp_path):
    unstarted.configure(plugins={"imessage": {"database": str(link := tmp_path / "later.db")}})
    melian = unstarted.start()
    assert "There is no Messages database" in reaches(melian, "imessage", "retrying")
    link.symlink_to(idle_mac.database)
    reaches(melian, "imessage", "running", seconds=1)


def test_a_missing_osascript_shows(idle_mac, unstarted, tmp_path):
    unstarted.configure(plugins={"imessage": {"osascript": str(tmp_path / "gone")}})
    assert str(tmp_path / "gone") in reaches(unstarted.start(), "imessage", "failed")


def test_replies_that_cannot_be_sent_show_until_they_go(mac, melian):
    mac.behave(fault="not permitted")
    mac.owner_texts("hello")
    assert "Privacy & Security › Automation" in reaches(melian, "imessage", "needs login")
    mac.behave(fault=None)
    eventually(lambda: melian.clock.advance(minutes=1) or mac.replies())
    reaches(melian, "imessage", "running")
