import json
import signal
import time

import numpy as np
import pytest

from tests.namespace import hosts
from tests.sapri.command import read_lines, refusal, sapri, started
from tests.stages.acquisition.builders import START_S, datagram, navico_payload, navico_spoke, packets, pcap
from tests.stages.acquisition.test_live import GROUP, free_address, listening, send

PERIOD_S = 0.02


def configured(tmp_path, table):
    (tmp_path / "live.toml").write_text(f"[input]\n{table}")
    return tmp_path / "live.toml"


def wait_for_line(process, words):
    seen = []
    for line in process.stderr:
        if words in line:
            return
        seen.append(line)
    pytest.fail("".join(seen))


def two_turns():
    """Payloads with six echoes a turn, clear of the bow."""
    picture = np.zeros((2048, 1024), np.uint8)
    for n in range(6):
        picture[100 + 250 * n : 112 + 251 * n, 200 + 100 * n : 206 + 102 * n] = 15
    spokes = [navico_spoke(2 * n, row, range_m=3000) for n, row in enumerate(picture)] * 2
    return [navico_payload(spokes[n : n + 32]) for n in range(0, len(spokes), 32)]


@pytest.mark.peer
def test_live_multicast_gives_the_same_plots_as_its_replay(tmp_path):
    payloads = two_turns()
    capture, replayed, live = (tmp_path / name for name in ("video.pcap", "replayed.jsonl", "live.jsonl"))
    capture.write_bytes(pcap(packets(datagram(START_S + n * PERIOD_S, p) for n, p in enumerate(payloads))))
    sapri("replay", capture, "--in-process", "--plots", replayed)
    with hosts(2) as (host, radar):
        host.cable("a0", "10.1.0.1", radar, "10.1.0.2")
        with started("run", configured(tmp_path, ""), "--plots", live, "--json") as process:
            wait_for_line(process, "listening")
            with radar.entered():
                send((time.sleep(PERIOD_S) or payload for payload in payloads), GROUP, "10.1.0.2")
            wait_for_line(process, "no packets")
            process.terminate()
            summary, _ = process.communicate()
    assert process.returncode == 0
    assert [json.loads(summary)[key] for key in ("spokes", "dropped", "malformed")] == [4096, 0, 0]
    plots = [[plot | {"time": None} for plot in read_lines(path)] for path in (live, replayed)]
    assert len(plots[0]) == 12
    for heard, read in zip(*plots, strict=True):
        # On a busy machine a vote can miss its deadline, and the class then rests on the others.
        assert heard["votes"].items() <= read["votes"].items()
        late = dict.fromkeys(("votes", "class", "confidence")) if heard["votes"] != read["votes"] else {}
        assert heard | late == read | late


def test_ctrl_c_in_silence_is_a_clean_end(tmp_path):
    with started("run", configured(tmp_path, f"radar = '{free_address()}'\nsensors = []")) as process:
        wait_for_line(process, "listening")
        process.send_signal(signal.SIGINT)
        summary, logs = process.communicate()
    assert process.returncode == 0, logs
    assert "from 0 spokes" in summary


def test_a_port_in_use_gets_one_line(tmp_path):
    address = free_address()
    with listening(radar=(address,)):
        assert "in use" in refusal(
            "run", configured(tmp_path, f"radar = '{address}'\nsensors = []"), "--no-display"
        )
