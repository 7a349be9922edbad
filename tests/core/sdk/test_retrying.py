from datetime import UTC, datetime, timedelta

from melian.sdk import RetryLater
from melian.sdk.retrying import Backoff, Breaker, Cooldown

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
SECOND = timedelta(seconds=1)


def test_a_backoff_doubles_up_to_its_longest_wait():
    backoff = Backoff(SECOND, 5 * SECOND)
    assert [backoff.after(OSError()).seconds for _ in range(5)] == [1, 2, 4, 5, 5]
    assert Backoff(failures=10**6).wait == timedelta(minutes=10)


def test_a_backoff_waits_as_long_as_the_service_asked():
    assert Backoff().after(RetryLater("Busy.", after=3_600)) == timedelta(hours=1)


def test_a_backoff_starts_anew_after_a_try_that_lasted():
    assert Backoff(failures=7).after(OSError(), lasted=timedelta(hours=1)) == 5 * SECOND


def test_a_cooldown_ends_on_time_or_when_the_clock_is_set_back():
    cooldown = Cooldown(NOON, 60 * SECOND)
    assert cooldown.left(NOON + 20 * SECOND) == 40 * SECOND
    assert not cooldown.is_over(NOON)
    assert cooldown.is_over(NOON + 60 * SECOND)
    assert cooldown.is_over(NOON - timedelta(days=1))
    assert Cooldown().is_over(NOON)


def test_a_breaker_opens_after_failures_in_a_row():
    breaker = Breaker(threshold=2)
    breaker.failed(OSError(), NOON)
    breaker.succeeded()
    breaker.failed(OSError(), NOON)
    assert not breaker.is_open(NOON)
    breaker.failed(OSError(), NOON)
    assert breaker.is_open(NOON + 9 * SECOND)
    assert not breaker.is_open(NOON + 10 * SECOND)
