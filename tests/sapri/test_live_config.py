import re

import pytest

from pipeline.errors import InputError
from sapri.config import load_config
from stages.acquisition.live.settings import Endpoint, InputSettings, Link, parse_sensor
from tests.sapri.test_config import EXAMPLES, load


def test_a_single_string_is_a_list_of_one(tmp_path):
    config = load(tmp_path, "[Input]\nRadar = ' 236.6.7.8:6678 '\nsensors = 'tcp://gateway'")
    assert config.input == InputSettings(radar=("236.6.7.8:6678",), sensors=("tcp://gateway",))


@pytest.mark.parametrize(
    ("url", "sensor"),
    [
        ("udp://0.0.0.0", Endpoint("0.0.0.0", 10110, "eth0")),
        ("UDP://0.0.0.0:2000?interface=wlan0", Endpoint("0.0.0.0", 2000, "wlan0")),
        ("tcp://[::1]:39150/", Link("tcp", "::1", 39150)),
        ("serial:///dev/ttyUSB0", Link("serial", "/dev/ttyUSB0", baud=4800)),
        ("serial:///dev/a%20b?baud=38400", Link("serial", "/dev/a b", baud=38400)),
        ("signalk://pi.local?token=a+b.c=", Link("signalk", "pi.local", 3000, token="a+b.c=")),
    ],
)
def test_a_url_names_its_sensor(url, sensor):
    assert parse_sensor(url, "eth0") == sensor


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("radar = '236.6.7.8'", "input.radar: .*address and port"),
        ("radar = ['236.6.7.8:6678', '236.6.7.8:70000']", "input.radar: entry 2"),
        ("radar = '236.6.7.8:0000010000000'", "input.radar"),
        ("radar = 6678", "input.radar: must be text"),
        (f"radar = {['127.0.0.1:1'] * 33}", "input.radar: more than 32"),
        ("stream = 'halo'", "input.stream"),
        ("interface = '10.0.0.256'", "input.interface"),
        ("interface = ''", "input.interface"),
        ("sensor = 'tcp://a'", "did you mean input.sensors"),
        ("sensors = '/dev/ttyUSB0'", "input.sensors: .*serial://"),
        ("sensors = 'serial://dev/ttyUSB0'", "input.sensors: .*full path"),
        ("sensors = 'serial:///dev/ttyS0?baud=fast'", "input.sensors: baud"),
        ("sensors = 'udp://gateway:10110'", "input.sensors: .*IPv4"),
        ("sensors = 'signalk://pi:port?token=SECRET'", "input.sensors: .*port"),
        ("sensors = 'signalk://SECRET@pi'", "input.sensors: .*token="),
        ("sensors = 'signalk://pi?tokn=SECRET'", "input.sensors: .*token="),
        ("sensors = 'ws://pi?token=SECRET'", "input.sensors: .*signalk://"),
    ],
    ids=range(17),
)
def test_a_bad_value_is_refused_by_key_without_its_token(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(tmp_path, f"[input]\n{line}")
    assert "SECRET" not in str(refusal.value)


def test_printing_the_settings_shows_no_token(tmp_path):
    config = load(tmp_path, "input.sensors = 'signalk://pi?token=SECRET'")
    link = parse_sensor(config.input.sensors[0])
    assert "SECRET" not in f"{config} {link} {link!r}"


@pytest.mark.parametrize("name", ["boat.toml", "shore.toml"])
def test_an_example_is_valid_also_with_its_commented_settings(tmp_path, name):
    uncommented = load(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", (EXAMPLES / name).read_text()))
    assert uncommented.input != load_config(EXAMPLES / name).input
