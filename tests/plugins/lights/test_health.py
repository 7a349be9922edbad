import pytest

from tests.plugins.lights.govee_fake import KEY
from tests.plugins.lights.owner import done, reconfigure, refused, register
from tests.support.health import reaches


@pytest.mark.parametrize("api", ["current", "legacy"])
def test_a_wrong_key_shows_before_any_use(melian, api):
    reconfigure(melian, govee={"api": api, "api_key": "wrong"})
    assert "melian setup govee" in reaches(melian, "govee", "needs login")
    reconfigure(melian, govee={"api_key": KEY})
    reaches(melian, "govee", "running")


def test_the_clouds_fault_is_govees_whoever_meets_it_and_one_lights_is_not(melian, cloud):
    strip = cloud.light("Strip")
    done(melian, "govee_register_device", device="strip")
    cloud.faults.append((401, {"message": "Invalid API Key"}, {}))
    refused(melian, "lights_status")
    assert "refused the API key" in reaches(melian, "govee", "needs login")
    done(melian, "lights_status")
    strip.online = False
    refused(melian, "lights_status")
    assert [melian.data("status")["plugins"][name]["state"] for name in ("govee", "lights")] == ["running"] * 2


def test_a_bulb_that_refuses_the_signing_key_and_a_key_that_is_none(melian, network):
    bulb = register(melian, network.add(), "Lamp")
    bulb.wants_signature = True
    refused(melian, "wiz_control", target="lamp", power="on")
    assert "melian setup wiz" in reaches(melian, "wiz", "needs login")
    bulb.wants_signature = False
    done(melian, "wiz_control", target="lamp", power="on")
    reaches(melian, "wiz", "running")
    reconfigure(melian, wiz={"signing_key": "hunter2"})
    assert "32 hex digits" in reaches(melian, "wiz", "failed")
