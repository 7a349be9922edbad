from tests.support.harness import eventually


def test_a_first_start_with_the_clock_ahead_does_not_deafen_it(mac, melian):
    eventually(lambda: "imessage" in melian.daemon.registry.channels)
    mac.owner_texts("hello")
    assert mac.next_reply() == "OK."
    melian.clock.advance(days=-3)
    mac.owner_texts("hello again")
    assert mac.next_reply() == "OK."
