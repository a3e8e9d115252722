import socket
from contextlib import closing
from http.client import HTTPConnection

from yarl import URL

from sapri.config import load_config
from sapri.recording.description import describe
from tests.sapri.display.bridge import chain, until
from tests.stages.acquisition.test_live import free_address

TOKEN = "a-token-for-this-test"


def test_the_token_is_in_no_log_or_recording(tmp_path):
    config = tmp_path / "live.toml"
    config.write_text(
        f'input = {{radar = "{free_address()}", sensors = []}}\n'
        f'display = {{token = "{TOKEN}", hosts = ["bridge.example"]}}\n'
        'recorder.directory = "recordings"'
    )
    with chain(tmp_path, "run", config, "--verbose") as live:
        address = "127.0.0.1", URL(live.url).port
        with closing(HTTPConnection(*address)) as page:
            page.request("GET", f"/?token={TOKEN}")
            assert page.getresponse().status == 303
        with socket.create_connection(address) as link, link.makefile("rb") as answer:
            link.sendall(f"GET /?token={TOKEN} and more HTTP/1.1\r\n\r\n".encode())  # a badly pasted address
            assert b" 400 " in answer.readline()
        until(lambda: live.status()["stages"])
        printed = live.stop()
    assert "listening" in printed
    assert TOKEN not in printed
    recorded = repr(describe(load_config(config)))  # all that a recording holds of the settings
    assert "bridge.example" in recorded
    assert TOKEN not in recorded
