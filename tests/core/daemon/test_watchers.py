from melian.daemon.watchers import Watchers


def test_an_event_is_woken_by_all_that_it_watches_until_it_leaves():
    one, other = Watchers(), Watchers()
    with one.waking() as event, other.waking(event), one.waking() as bystander:
        other.wake()
        assert (event.is_set(), bystander.is_set()) == (True, False)
        event.clear()
        one.wake()
        assert (event.is_set(), bystander.is_set()) == (True, True)
        event.clear()
    one.wake()
    other.wake()
    assert not event.is_set()
