"""A short run of each kind of fault. `python -m benchmarks.crashes` makes the long ones."""

import pytest

from tests.system.abuse import faults, trial

SIGNS_THAT_THEY_STRUCK = {
    "kills": ["kills in a turn", "backups restored"],
    "disk": ["fillings that the owner was told of"],
    "clock": ["jumps back", "jumps forward"],
    "servers": [f"faults of {server}" for server in faults.SERVERS],
}


@pytest.mark.parametrize(
    ("kind", "count"), [("kills", 12), ("disk", 4), ("clock", 4), ("servers", len(faults.SERVERS))]
)
def test_nothing_is_lost_doubled_or_misreported(kind, count):
    ledger = trial.run(kind, count, seed=1)
    assert ledger.breaches == []
    assert ledger.counts["faults"] == count
    assert all(ledger.counts[f"messages by {channel}"] for channel in ("socket", "email", "imessage", "telegram"))
    assert [sign for sign in SIGNS_THAT_THEY_STRUCK[kind] if not ledger.counts[sign]] == []
    assert ledger.counts["deeds done"] and ledger.counts["integrity checks"]
