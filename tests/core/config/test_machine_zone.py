from datetime import UTC, datetime

import pytest

from melian.config.home import ConfigError
from melian.config.loading import load


@pytest.mark.parametrize(
    ("variable", "january", "july"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", "+0100", "+0200"),
        ("EST5EDT,M3.2.0,M11.1.0", "-0500", "-0400"),
        ("GMT0BST,M3.5.0/1,M10.5.0", "+0000", "+0100"),
        ("AEST-10AEDT,M10.1.0,M4.1.0/3", "+1100", "+1000"),
        ("IST-5:30", "+0530", "+0530"),
        ("<-03>3", "-0300", "-0300"),
        ("UTC+3", "-0300", "-0300"),
        (":Asia/Tokyo", "+0900", "+0900"),
    ],
)
def test_with_no_zone_in_the_settings_the_hours_are_those_of_tz(monkeypatch, tmp_path, variable, january, july):
    monkeypatch.setenv("TZ", variable)
    zone, year = load(tmp_path / "none.toml").user.zone, datetime.now(UTC).year + 1
    assert [f"{datetime(year, month, 15, tzinfo=zone):%z}" for month in (1, 7)] == [january, july]


@pytest.mark.parametrize("variable", ["XYZ-1:17", "CET-1CEST,M2.1.0,M8.1.0", "Europe/Lisbn", "é"])
def test_a_tz_that_is_no_zone_is_asked_about_unless_the_settings_name_one(monkeypatch, tmp_path, variable):
    monkeypatch.setenv("TZ", variable)
    (path := tmp_path / "config.toml").write_text('[user]\nname = "Sam"')
    with pytest.raises(ConfigError, match="name your zone"):
        load(path)
    path.write_text('[user]\ntimezone = "Asia/Tokyo"')
    assert load(path).user.timezone == "Asia/Tokyo"
