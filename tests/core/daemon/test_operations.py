import pytest

from melian.daemon.ops import operation


def test_a_decorated_function_is_served_under_its_name_with_its_fields_checked(unstarted, monkeypatch):
    unstarted.start().stop()  # so that the daemon's own are declared for good
    monkeypatch.setattr(operation, "_declared", dict(operation._declared))

    @operation.operation
    async def zone_times(daemon, client, times: int = 1):
        return [str(daemon.host.zone)] * times

    melian = unstarted.start()
    assert melian.data("zone_times", times=2) == [str(melian.daemon.host.zone)] * 2
    assert "Wrong arguments for zone_times" in str(melian.request("zone_times", times="many").chunks)

    async def ask(daemon, client): ...

    with pytest.raises(ValueError, match="two operations called ask"):
        operation.operation(ask)
