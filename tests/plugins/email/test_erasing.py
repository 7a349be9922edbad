from tests.plugins.email.test_tools import NOTE, said


def test_an_erased_draft_cannot_be_sent_and_the_others_can(start, mail):
    melian = start()
    said(melian, "email_send", **NOTE | {"body": "The key is with\nJosé."})
    said(melian, "email_send", **NOTE)
    assert melian.data("memory_erase", phrase="with josé", really=True)["counts"]["mail drafts"] == 1
    assert "discarded" in melian.call("email_approve_draft", draft_id=1)["result"]
    assert "Jos" not in str(melian.sql("SELECT * FROM email_drafts"))
    said(melian, "email_approve_draft", draft_id=2)
    assert len(mail.sent()) == 1
