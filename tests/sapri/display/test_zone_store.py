from dataclasses import asdict
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from pipeline.errors import InputError
from sapri.config import Config
from sapri.display.settings import DisplaySettings
from sapri.zone_store import ZoneStore
from stages.messages import Zones
from stages.tactical.alarms.settings import AlarmSettings, Zone

FIXED, SECTOR = Zone("fixed", outer_m=500), Zone("ahead", 100, 900, 320, 40)
AREA = Zone("farm", polygon=((43.0, 7.0), (43.1, 7.0), (43.1, 7.1)))


def config_of(path=None, zones=()):
    return Config(alarms=AlarmSettings(zones=zones), display=DisplaySettings(zones_file=path))


def report_of(*zones):
    tactical = SimpleNamespace(snapshot=[Zones(tuple(map(asdict, zones)))])
    return SimpleNamespace(started=True, stages={"tactical": tactical})


def at_start(config, owner=None):
    return ZoneStore(config, owner).added_to(config).alarms.zones


def test_only_drawn_zones_are_kept_and_only_for_their_owner(tmp_path):
    config, owner = config_of(zones=(FIXED,)), tmp_path / "a.toml"
    store = ZoneStore(config, owner)
    store.show(report_of(FIXED, SECTOR, AREA))
    assert at_start(config, owner) == (FIXED, SECTOR, AREA)
    assert at_start(config_of(), owner) == (SECTOR, AREA)
    assert at_start(config, tmp_path / "b.toml") == (FIXED,)
    store.show(report_of(FIXED))
    assert at_start(config, owner) == (FIXED,)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\0",
        b'{"version": 1, "zon',
        b'{"version": 2, "zones": []}',
        b'{"version": 1, "zones": [{"name": "a"}]}',
    ],
)
def test_a_damaged_file_gets_one_line_and_is_left_alone(tmp_path, content):
    path = tmp_path / "zones.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"^\S+zones.json: not a file of zones \(.+\); mend or delete it$"):
        at_start(config_of(path))
    assert path.read_bytes() == content


def test_a_file_mended_in_an_editor_that_adds_a_byte_order_mark_is_read(tmp_path):
    path = tmp_path / "zones.json"
    ZoneStore(config_of(path), None).show(report_of(SECTOR))
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert at_start(config_of(path)) == (SECTOR,)


def test_a_failed_write_is_told_once_and_tried_again(tmp_path):
    config = config_of(tmp_path / "state" / "zones.json")
    store = ZoneStore(config, None)
    (tmp_path / "state").touch()
    with capture_logs() as logs:
        store.show(report_of(SECTOR))
        store.show(report_of(SECTOR))
    assert len(logs) == 1
    (tmp_path / "state").unlink()
    store.show(report_of(SECTOR))
    assert at_start(config) == (SECTOR,)


def test_a_misspelt_key_is_named_and_does_not_change_the_zone(tmp_path):
    path = tmp_path / "zones.json"
    path.write_text('{"version": 1, "zones": [{"name": "a", "outer_m": 900, "form_deg": 320}]}')
    with pytest.raises(InputError, match=r"unknown key zones.form_deg \(did you mean zones.from_deg"):
        at_start(config_of(path))


def test_a_user_with_no_account_has_no_zones(monkeypatch):
    for name in ("HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert ZoneStore(Config(), None).added_to(Config()).alarms.zones == ()
